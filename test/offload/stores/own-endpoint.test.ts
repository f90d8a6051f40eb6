import test from 'ava';
import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { startCortx, useOnlyAwsVariables } from './support.ts';

test('the contract suite runs on a given endpoint with a private CA and the region US, and cleans up', async (t) => {
  const server = await startCortx(t, { tls: true, onlyRegion: 'US' });
  server.objects.set('team/precious', Buffer.from('not ours'));
  const keys = new Set<string>();
  server.onRequest = ({ key }) => void (key && keys.add(key));
  useOnlyAwsVariables(server.env);
  const env = {
    ...process.env,
    VARVE_TEST_ARCHIVE: `s3://${server.bucket}/team`,
    VARVE_TEST_S3_ENDPOINT: server.endpoint,
  };
  // The thousand objects are left to the plain run, for speed.
  const args = ['node_modules/.bin/ava', 'test/offload/stores/contract.test.ts', '--match=!*thousand*'];
  const { stdout } = await promisify(execFile)(process.execPath, args, { env });

  t.regex(stdout, /\d\d tests passed/);
  t.true(server.requests.CompleteMultipartUpload! > 0);
  t.true([...keys].every((key) => key.startsWith('team/varve-contract-')));
  t.deepEqual([...server.objects.keys()], ['team/precious']);
  t.deepEqual(server.violations, []);
});
