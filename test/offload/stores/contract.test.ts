// To try your own server: VARVE_TEST_ARCHIVE=s3://bucket/prefix VARVE_TEST_S3_ENDPOINT=https://… npx ava THIS_FILE
import test from 'ava';
import { tmpdir } from 'node:os';
import { pathToFileURL } from 'node:url';
import { startCortxServer } from '../../support/cortx-server.ts';
import { testStoreContract } from './contract.ts';
import { useOnlyAwsVariables } from './support.ts';

const { VARVE_TEST_ARCHIVE: url, VARVE_TEST_S3_ENDPOINT: endpoint } = process.env;

if (url && endpoint) {
  testStoreContract(url, { url, endpoint });
} else if (url || endpoint) {
  throw new Error('Set both VARVE_TEST_ARCHIVE and VARVE_TEST_S3_ENDPOINT, or neither.');
} else {
  const cortx = await startCortxServer();
  useOnlyAwsVariables(cortx.env);
  testStoreContract('folder', { url: pathToFileURL(tmpdir()).href });
  testStoreContract('CORTX', { url: `s3://${cortx.bucket}/some/prefix`, endpoint: cortx.endpoint });

  test.serial('CORTX: no rule was broken, and no upload left open', (t) => {
    t.deepEqual(cortx.violations, []);
    t.deepEqual(cortx.openUploads(), []);
  });
  test.serial.after.always(() => cortx.stop());
}
