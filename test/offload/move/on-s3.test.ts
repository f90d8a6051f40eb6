// Real processes and two servers that keep to the rules of CORTX.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import test from 'ava';
import { Connection } from '../../../src/client/connection.ts';
import { startVarve } from '../../../tools/services/varve.ts';
import { varve } from '../../cli/run.ts';
import { temporaryFolder } from '../../support/broker.ts';
import { startCortxServer } from '../../support/cortx-server.ts';
import { batchOf, createTopic, produce, readValues, until } from '../../support/records.ts';

async function startBucket(t) {
  const cortx = await startCortxServer();
  t.teardown(() => cortx.stop());
  return Object.assign(cortx, { flags: ['--archive', `s3://${cortx.bucket}/x`, '--s3-endpoint', cortx.endpoint] });
}

async function serve(t, dataDir, args, env) {
  const broker = await startVarve({ dataDir, args, env });
  t.teardown(() => broker.stop());
  const wire = await Connection.open(broker.address);
  t.teardown(() => wire.close());
  return { ...broker, wire };
}

test('a trial moves to S3 through a kill, on to another server and to a folder; a follower only lists and reads', async (t) => {
  const [first, second] = [await startBucket(t), await startBucket(t)];
  const [dataDir, folder, followerDir] = await Promise.all([0, 1, 2].map(() => temporaryFolder(t)));
  const { env } = first;
  const values = Array.from({ length: 10 }, (_, index) => String(index).repeat(900_000));
  const offload = (broker) => varve(t, 'offload', '--evict', '--admin', broker.adminUrl);
  const trial = await serve(t, dataDir, [], env);
  await createTopic(trial.wire, 't');
  for (const value of values) await produce(trial.wire, 't', 0, batchOf([value]));
  await offload(trial).then(() => trial.stop());

  first.onRequest = ({ operation }) => (operation === 'UploadPart' ? new Promise(() => {}) : undefined);
  const killed = await serve(t, dataDir, [...first.flags, '--move-archive'], env);
  await until(() => first.openUploads().length > 0);
  await killed.stop('SIGKILL');
  first.onRequest = undefined;
  const resumed = await serve(t, dataDir, [], env);
  t.is((await offload(resumed)).code, 0);
  await resumed.stop();
  t.deepEqual(first.openUploads(), []);

  const keys = `aws_access_key_id=${env.AWS_ACCESS_KEY_ID}\naws_secret_access_key=${env.AWS_SECRET_ACCESS_KEY}`;
  const profiles = join(await temporaryFolder(t), 'credentials');
  writeFileSync(profiles, `[old]\n${keys}\nregion=old-region\n`);
  const regions = new Set();
  first.onRequest = ({ headers }) => void regions.add(headers.authorization.split('/')[2]);
  const args = [...second.flags, '--move-archive', '--move-from-profile', 'old'];
  const onward = await serve(t, dataDir, args, { ...env, AWS_SHARED_CREDENTIALS_FILE: profiles });
  await offload(onward).then(() => onward.stop());
  t.deepEqual([...regions], ['old-region']);

  const operations = new Set();
  second.onRequest = ({ operation }) => void operations.add(operation);
  const follower = await serve(t, followerDir, [...second.flags, '--read-only'], env);
  const admin = ['--admin', follower.adminUrl];
  const [replayed, listed, verified, refused] = await Promise.all([
    varve(t, 'replay', 't', '--from', '9', '--broker', follower.address),
    varve(t, 'segments', 't', ...admin),
    varve(t, 'verify', '--deep', ...admin),
    varve(t, 'offload', ...admin),
  ]);
  await follower.stop();
  t.true(replayed.stdout === `${values[9]}\n`);
  t.regex(listed.stdout, /archive +segments\//);
  t.is(verified.code, 0, verified.stdout + verified.stderr);
  t.regex(refused.stderr, /read-only/);
  t.deepEqual([...operations].sort(), ['GetObject', 'ListObjectsV2']);

  const last = await serve(t, dataDir, ['--archive', pathToFileURL(folder).href, '--move-archive'], env);
  await offload(last);
  second.down = true;
  t.true(String(await readValues(last.wire, 't')) === String(values));
  t.deepEqual([...first.violations, ...second.violations], []);
});
