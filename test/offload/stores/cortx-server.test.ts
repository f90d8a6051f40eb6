// A store that passes on the test server proves something only if the server enforces each rule.
import { S3, type S3ClientConfig } from '@aws-sdk/client-s3';
import test, { type ExecutionContext } from 'ava';
import { Readable } from 'node:stream';
import { md5 } from '../../support/cortx/messages.ts';
import { ACCESS_KEY, SECRET_KEY } from '../../support/cortx/signature.ts';
import { MIB, startCortx, useOnlyAwsVariables } from './support.ts';

useOnlyAwsVariables({});

const object = { Bucket: 'varve', Key: 'key' };

function withDigest(Body: Buffer | string) {
  return { ...object, Body, ContentMD5: md5(Body).toString('base64') };
}

async function setUp(t: ExecutionContext, config: S3ClientConfig = {}) {
  const server = await startCortx(t);
  const s3 = new S3({
    endpoint: server.endpoint,
    forcePathStyle: true,
    region: 'anywhere',
    credentials: { accessKeyId: ACCESS_KEY, secretAccessKey: SECRET_KEY },
    maxAttempts: 1,
    expectContinueHeader: false,
    ...config,
  });
  t.teardown(() => s3.destroy());

  async function refuses(call: Promise<unknown>, status: number, name: string, violations = 1) {
    const before = server.violations.length;
    const error = await t.throwsAsync(call, { name });
    t.like(error, { $metadata: { httpStatusCode: status } });
    t.is(server.violations.length - before, violations);
    return (error as Error & { $response: { headers: Record<string, string> } }).$response.headers;
  }

  async function upload(sizesBytes: number[]) {
    const { UploadId } = await s3.createMultipartUpload(object);
    const Parts: { PartNumber: number; ETag?: string }[] = [];
    const part = async (PartNumber: number, sizeBytes: number) => {
      const { ETag } = await s3.uploadPart({ ...withDigest(Buffer.alloc(sizeBytes)), UploadId, PartNumber });
      Parts.push({ PartNumber, ETag });
    };
    for (const [index, sizeBytes] of sizesBytes.entries()) await part(index + 1, sizeBytes);
    return { part, complete: () => s3.completeMultipartUpload({ ...object, UploadId, MultipartUpload: { Parts } }) };
  }
  return { server, s3, refuses, upload };
}

test('part 1 must be a multiple of 1 MiB, even as the only part', async (t) => {
  const { refuses, upload } = await setUp(t);
  await refuses(upload([1000]), 400, 'InvalidPartSize');
});

test('part 1 must come first', async (t) => {
  const { refuses, upload } = await setUp(t);
  t.is((await refuses((await upload([])).part(2, 1), 503, 'ServiceUnavailable'))['retry-after'], '1');
});

test('unequal parts destroy the upload', async (t) => {
  const { server, refuses, upload } = await setUp(t);
  await refuses((await upload([5 * MIB, 6 * MIB, 1])).complete(), 403, 'InvalidObjectState');
  t.deepEqual(server.openUploads(), []);
});

test('a key has one open upload', async (t) => {
  const { refuses, upload } = await setUp(t);
  await upload([]);
  await refuses(upload([]), 403, 'InvalidObjectState');
});

test('only the last part may be under 5 MiB, and no number may be left out', async (t) => {
  const { refuses, upload } = await setUp(t);
  const { part, complete } = await upload([MIB, 1]);
  await refuses(complete(), 400, 'EntityTooSmall');
  await part(4, 1);
  await refuses(complete(), 400, 'InvalidPart');
});

test('Complete works once', async (t) => {
  const { server, refuses, upload } = await setUp(t);
  const { complete } = await upload([5 * MIB, 1]);
  await complete();
  t.is(server.objects.get('key')?.length, 5 * MIB + 1);
  await refuses(complete(), 403, 'InvalidObjectState');
});

test('from 30 parts a failed Complete looks like success to the SDK', async (t) => {
  const { server, upload } = await setUp(t);
  const reply = await (await upload([MIB, ...Array<number>(29).fill(1)])).complete();
  t.is(reply.ETag, undefined);
  t.false(server.objects.has('key'));
});

test('conditions are ignored, and counted with the overwrite', async (t) => {
  const { server, s3 } = await setUp(t);
  await s3.putObject({ ...withDigest('first'), IfMatch: '"other"' });
  await s3.putObject({ ...withDigest('second'), IfNoneMatch: '*' });
  t.is(String(server.objects.get('key')), 'second');
  t.deepEqual(server.violations, [
    'a condition was relied on',
    'a condition was relied on',
    'an object was overwritten',
  ]);
});

test('Content-MD5 is checked, other checksums are ignored, and a trailing one is refused', async (t) => {
  const { server, s3, refuses } = await setUp(t);
  await refuses(s3.putObject({ ...withDigest('one'), Body: 'other' }), 400, 'BadDigest', 0);
  await s3.putObject({ ...object, Body: 'bytes', ChecksumCRC32: 'AAAAAA==' });
  t.deepEqual(server.violations, ['a body has no Content-MD5']);
  const stream = { ...object, Body: Readable.from([Buffer.from('bytes')]), ContentLength: 5 };
  await refuses(s3.putObject(stream), 411, 'MissingContentLength');
});

test('DeleteObjects needs Content-MD5, and takes 1,000 keys at most', async (t) => {
  const { s3, refuses } = await setUp(t);
  const keys = (length: number) => ({ ...object, Delete: { Objects: Array.from({ length }, () => ({ Key: 'key' })) } });
  await refuses(s3.deleteObjects(keys(1)), 400, 'BadDigest');
  await refuses(s3.deleteObjects({ ...keys(1001), ChecksumAlgorithm: 'MD5' }), 400, 'MaxMessageLengthExceeded');
  await t.notThrowsAsync(s3.deleteObjects({ ...keys(1000), ChecksumAlgorithm: 'MD5' }));
});

test('CopyObject is not implemented', async (t) => {
  const { s3, refuses } = await setUp(t);
  await refuses(s3.copyObject({ ...object, CopySource: 'varve/other' }), 501, 'NotImplemented');
});

test('a suffix range may not be longer than its object', async (t) => {
  const { s3, refuses } = await setUp(t);
  await s3.putObject(withDigest('bytes'));
  t.is(await (await s3.getObject({ ...object, Range: 'bytes=-2' })).Body?.transformToString(), 'es');
  await refuses(s3.getObject({ ...object, Range: 'bytes=-6' }), 416, 'InvalidRange');
});

test('listings come in pages of 1,000', async (t) => {
  const { server, s3 } = await setUp(t);
  for (let index = 0; index < 1001; index++) server.objects.set(`key-${index}`, Buffer.alloc(0));
  const first = await s3.listObjectsV2({ Bucket: 'varve', MaxKeys: 5000 });
  const second = await s3.listObjectsV2({ Bucket: 'varve', ContinuationToken: first.NextContinuationToken });
  t.like(
    [first, second],
    [
      { KeyCount: 1000, IsTruncated: true },
      { KeyCount: 1, IsTruncated: false },
    ],
  );
});

test('a + in a key breaks the signature', async (t) => {
  const { s3, refuses } = await setUp(t);
  await refuses(s3.putObject({ ...withDigest('bytes'), Key: 'a+b' }), 403, 'SignatureDoesNotMatch');
});

test('a bucket in the host name is not found', async (t) => {
  const { s3, refuses } = await setUp(t);
  s3.middlewareStack.add(
    (next) => (args) => {
      (args.request as { headers: Record<string, string> }).headers.host = 'varve.localhost';
      return next(args);
    },
    { step: 'build', priority: 'low' },
  );
  await refuses(s3.getObject(object), 404, 'NoSuchBucket');
});

test('a wrong secret and an unsigned request are refused', async (t) => {
  const { server, s3, refuses } = await setUp(t, { credentials: { accessKeyId: ACCESS_KEY, secretAccessKey: 'x' } });
  await refuses(s3.getObject(object), 403, 'SignatureDoesNotMatch', 0);
  t.regex(await (await fetch(`${server.endpoint}/varve/key`)).text(), /AccessDenied/);
});

test('clocks 16 minutes apart are refused, with no Date to correct by', async (t) => {
  const { server, s3, refuses } = await setUp(t);
  server.clockOffsetMs = 14 * 60_000;
  await s3.putObject(withDigest('bytes'));
  server.clockOffsetMs = 16 * 60_000;
  t.false('date' in (await refuses(s3.getObject(object), 403, 'RequestTimeTooSkewed', 0)));
});
