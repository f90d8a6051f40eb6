import { existsSync } from 'node:fs';
import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { promisify } from 'node:util';
import test from 'ava';
import { VARVE_MAIN } from '../../tools/services/varve.ts';
import { openSite } from '../offload/restore/support.ts';
import { startTestBroker, temporaryFolder } from '../support/broker.ts';
import { readValues } from '../support/records.ts';
import { startSignInBroker } from '../support/sign-in.ts';

const varve = (...args) => promisify(execFile)(process.execPath, [VARVE_MAIN, ...args]);
const restore = (...args) => varve('restore', ...args);

test('restore prints where each partition ends, and a dry run leaves no trace', async (t) => {
  const site = await openSite(t);
  const first = await site.begin();
  await first.store('a', 'b');
  const dataDir = join(await temporaryFolder(t), 'new');
  const flags = ['--data-dir', dataDir, '--archive', site.archive];
  const ends = /^TOPIC +PARTITION +START +END\nt +0 +0 +2\nt +1 +0 +0\n/;

  const dry = await restore(...flags, '--dry-run');
  t.regex(dry.stdout, ends);
  t.regex(dry.stdout, /needs --take-over.*\n.*nothing was changed/);
  t.false(existsSync(dataDir));
  t.like(await t.throwsAsync(restore(...flags)), { code: 1, stdout: '' });
  t.regex((await t.throwsAsync(restore('--data-dir', dataDir))).stderr, /^varve: Name the archive/);

  t.regex((await restore(...flags, '--take-over')).stdout, ends);
  t.deepEqual(await readValues((await site.start({ dataDir })).wire, 't'), ['a', 'b']);
});

test('restore and repair give a start command with the sign-in that the data had', async (t) => {
  const archive = pathToFileURL(await temporaryFolder(t)).href;
  await (await startSignInBroker(t, { archive })).stop();
  const dataDir = join(await temporaryFolder(t), 'new');
  const startCommand = `varve serve --data-dir ${dataDir} --protocol sasl_plaintext`;
  const { stdout } = await restore('--data-dir', dataDir, '--archive', archive, '--json');
  t.like(JSON.parse(stdout), { type: 'summary', isClosed: true, startCommand });

  await (await startTestBroker(t, { dataDir, protocol: 'sasl_plaintext' })).stop();
  const repaired = await varve('repair', '--data-dir', dataDir, '--rebuild');
  t.true(repaired.stdout.endsWith(`suit this machine.\nStart it with: ${startCommand}\n`));
});
