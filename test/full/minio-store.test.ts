import { CreateMultipartUploadCommand, ListMultipartUploadsCommand } from '@aws-sdk/client-s3';
import test from 'ava';
import { randomBytes } from 'node:crypto';
import { createClient } from '../../src/offload/stores/s3/client.ts';
import { loadSettings } from '../../src/offload/stores/s3/settings.ts';
import { startMinio } from '../../tools/services/minio.ts';
import { testStoreContract } from '../offload/stores/contract.ts';
import { connect, fails, MIB, useOnlyAwsVariables } from '../offload/stores/support.ts';

const minio = { ...(await startMinio({ MINIO_SITE_REGION: 'eu-north-1' })), bucket: 'varve' };
useOnlyAwsVariables(minio.env);
await minio.createBucket(minio.bucket);

testStoreContract('MinIO', { url: `s3://${minio.bucket}`, endpoint: minio.endpoint });

test.serial('MinIO: deleting a key aborts its unfinished upload', async (t) => {
  const store = await connect(t, minio);
  const client = createClient(await loadSettings({ ...minio, prefix: '' }));
  t.teardown(() => client.destroy());
  const list = new ListMultipartUploadsCommand({ Bucket: minio.bucket, Prefix: 'left/open' });
  await client.send(new CreateMultipartUploadCommand({ Bucket: minio.bucket, Key: 'left/open' }));
  t.is((await client.send(list)).Uploads?.length, 1);
  await store.delete(['left/open']);
  t.is((await client.send(list)).Uploads, undefined);
});

for (const [mistake, variables, settings, message] of [
  ['a wrong access key', { AWS_ACCESS_KEY_ID: 'nobody' }, {}, /does not know the access key/],
  ['a wrong secret', { AWS_SECRET_ACCESS_KEY: 'mistyped' }, {}, /secret key is wrong/],
  ['a stray session token', { AWS_SESSION_TOKEN: 'stale' }, {}, /refused the session token/],
  ['a wrong region', { AWS_REGION: 'us-west-2' }, {}, /Set AWS_REGION to eu-north-1/],
  ['a missing bucket', {}, { bucket: 'absent' }, /has no bucket 'absent'/],
  ['https for http', {}, { endpoint: minio.endpoint.replace('http', 'https') }, /start --s3-endpoint with http:/],
] as const) {
  test.serial(`MinIO: names ${mistake}`, async (t) => {
    const store = await connect(t, minio, variables, settings);
    await fails(t, store.check(), 'usage', message);
    await fails(t, store.put('key', randomBytes(8 * MIB)), 'usage', message);
  });
}

test.serial.after.always(() => minio.stop());
