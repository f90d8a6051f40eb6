import { execFile } from 'node:child_process';
import { mkdtemp, readdir, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import test from 'ava';
import { Kafka, logLevel } from 'kafkajs';
import { startBroker, VarveError } from '../src/index.ts';

const root = await mkdtemp(join(tmpdir(), 'varve-index-'));
process.env.TMPDIR = root;
test.after.always(() => rm(root, { recursive: true }));

async function temporaryFolders(): Promise<string[]> {
  return (await readdir(root)).filter((name) => name.startsWith('varve-'));
}

test.serial('brokers run side by side, and stopping removes their folders', async (t) => {
  const both = await Promise.all([startBroker(), startBroker({ port: undefined })]);
  t.is(new Set(both.flatMap(({ brokers, adminUrl }) => [...brokers, adminUrl])).size, 4);
  t.true((await fetch(`${both[0].adminUrl}/ready`)).ok);
  t.is((await temporaryFolders()).length, 2);
  await Promise.all([...both, ...both].map(({ stop }) => stop()));
  t.deepEqual(await temporaryFolders(), []);
});

test.serial('a named folder is kept, and its records with it', async (t) => {
  const offsets = [];
  for (let run = 0; run < 2; run++) {
    const { brokers, stop } = await startBroker({ dataDir: join(root, 'kept') });
    const producer = new Kafka({ brokers, logLevel: logLevel.NOTHING }).producer();
    await producer.connect();
    offsets.push((await producer.send({ topic: 'lake', messages: [{ value: 'silt' }] }))[0].baseOffset);
    await producer.disconnect();
    await stop();
  }
  t.deepEqual(offsets, ['0', '1']);
});

test.serial('a start that fails leaves no folder', async (t) => {
  const first = await startBroker();
  const port = new URL(first.adminUrl).port;
  await t.throwsAsync(startBroker({ segmentSize: 'large' }), { instanceOf: VarveError, message: /segmentSize/ });
  await t.throwsAsync(startBroker({ adminPort: port }), { instanceOf: VarveError });
  await first.stop();
  t.deepEqual(await temporaryFolders(), []);
});

test.serial('a program prints nothing, and ends by itself once it has stopped its broker', async (t) => {
  const script = `import('${new URL('../src/index.ts', import.meta.url)}').then(async (varve) => (await varve.startBroker()).stop())`;
  const args = ['--import', new URL('support/register.js', import.meta.url).href, '--eval', script];
  t.deepEqual(await promisify(execFile)(process.execPath, args), { stdout: '', stderr: '' });
});

test.serial('the users that it is given can sign in at once', async (t) => {
  const users = [{ name: 'root', password: 'secret', isAdministrator: true }];
  const { brokers, stop } = await startBroker({ protocol: 'sasl_plaintext', users });
  t.teardown(stop);
  const sasl = { mechanism: 'scram-sha-512', username: 'root', password: 'secret' } as const;
  const admin = new Kafka({ brokers, sasl, logLevel: logLevel.NOTHING }).admin();
  t.teardown(() => admin.disconnect());
  await admin.connect();
  t.true(await admin.createTopics({ topics: [{ topic: 'lake' }] }));
  await t.throwsAsync(startBroker({ users: [{ name: 'root' }] as never }), { message: /users must be a list/ });
});
