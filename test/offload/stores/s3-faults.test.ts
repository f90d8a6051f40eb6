import test, { type ExecutionContext } from 'ava';
import { randomBytes } from 'node:crypto';
import type { S3Settings } from '../../../src/offload/stores/s3/settings.ts';
import { deferred } from '../../../src/system/signal.ts';
import { refusal } from '../../support/cortx-server.ts';
import { xml } from '../../support/cortx/messages.ts';
import { connect, fails, MIB, startCortx, temporaryFile } from './support.ts';

const SMALL = randomBytes(1000);
const LARGE = randomBytes(16 * MIB + 1);

async function setUp(t: ExecutionContext, settings?: Partial<S3Settings>) {
  const server = await startCortx(t);
  server.objects.set('stored', SMALL);
  return { server, store: await connect(t, server, {}, settings) };
}

for (const [operation, bytes] of [
  ['PutObject', SMALL],
  ['CompleteMultipartUpload', LARGE],
] as const) {
  test.serial(`a lost reply to ${operation} is settled by HEAD, not by a repeat`, async (t) => {
    const { server, store } = await setUp(t);
    server.failNext(operation, 'lost-reply');
    await store.put('key', bytes);
    t.true(bytes.equals(server.objects.get('key')!));
    t.like(server.requests, { [operation]: 1, HeadObject: 1 });
    t.deepEqual(server.violations, []);
  });

  test.serial(`${operation} is sent again when the server asks to slow down`, async (t) => {
    const { server, store } = await setUp(t);
    server.failNext(operation, refusal(503, 'SlowDown'));
    await store.put('key', bytes);
    t.is(server.requests[operation], 2);
  });
}

for (const [fault, operation, bytes] of [
  ['lost-request', 'PutObject', SMALL],
  ['corrupt-request', 'PutObject', SMALL],
  ['lost-reply', 'CreateMultipartUpload', LARGE],
  ['lost-request', 'CompleteMultipartUpload', LARGE],
  ['error-in-200', 'CompleteMultipartUpload', LARGE],
] as const) {
  test.serial(`${fault} in ${operation} fails the write, unrepeated, and leaves nothing`, async (t) => {
    const { server, store } = await setUp(t);
    server.failNext(operation, fault);
    await fails(t, store.put('key', bytes), 'unavailable', /The S3 server at/);
    t.is(server.requests[operation], 1);
    t.false(server.objects.has('key'));
    t.deepEqual([...server.openUploads(), ...server.violations], []);
  });
}

for (const fault of ['lost-reply', 'corrupt-request'] as const) {
  test.serial(`a part is sent again after ${fault}`, async (t) => {
    const { server, store } = await setUp(t);
    server.failNext('UploadPart', fault);
    await store.putFile('key', await temporaryFile(t, LARGE));
    t.true(LARGE.equals(server.objects.get('key')!));
    t.deepEqual(server.violations, []);
  });
}

test.serial('a later part that is refused ends the upload, which is aborted', async (t) => {
  const { server, store } = await setUp(t);
  server.onRequest = ({ query }) => {
    if (query.get('partNumber') === '3') server.failNext('UploadPart', refusal(507, 'XMinioStorageFull', 'Full'));
  };
  await fails(t, store.put('key', LARGE), 'unavailable', /XMinioStorageFull: Full.*free space/);
  t.is(server.requests.CompleteMultipartUpload, undefined);
  t.deepEqual(server.openUploads(), []);
});

test.serial('a completed object of the wrong size fails the write', async (t) => {
  const { server, store } = await setUp(t);
  server.onRequest = ({ operation }) => void (operation === 'HeadObject' && server.objects.set('key', SMALL));
  await fails(t, store.put('key', LARGE), 'unavailable', /does not hold all of it/);
});

test.serial('an upload that an outage left open goes with its key, and with no other', async (t) => {
  const { server, store } = await setUp(t);
  server.onRequest = ({ operation }) => void (server.down ||= operation === 'UploadPart');
  await fails(t, store.put('key', LARGE), 'unavailable', /closed the connection/);
  server.down = false;
  await store.delete(['ke']);
  t.deepEqual(server.openUploads(), ['key']);
  await store.delete(['key']);
  t.deepEqual(server.openUploads(), []);
});

test.serial('files that upload together keep their bytes apart, with at most four parts in memory', async (t) => {
  const { server, store } = await setUp(t);
  const contents = Array.from({ length: 6 }, (_, index) => Buffer.alloc(8 * MIB + 1 + index, index));
  const paths = await Promise.all(contents.map((bytes) => temporaryFile(t, bytes)));
  const [fourHeld, release] = [deferred(), deferred()];
  server.onRequest = async ({ operation }) => {
    if (operation !== 'UploadPart') return;
    if (server.requests.UploadPart === 4) fourHeld.resolve();
    await release.promise;
  };
  const uploads = Promise.all(paths.map((path, index) => store.putFile(`file-${index}`, path)));
  await fourHeld.promise;
  await store.put('manifest', SMALL);
  t.is(server.requests.UploadPart, 4);
  release.resolve();
  await uploads;
  t.true(contents.every((bytes, index) => bytes.equals(server.objects.get(`file-${index}`)!)));
  t.deepEqual(server.violations, []);
});

test.serial('reads go on while writes fill their connections, and closing ends those writes', async (t) => {
  const { server, store } = await setUp(t);
  const allHeld = deferred();
  server.onRequest = ({ operation }) => {
    if (server.requests.PutObject === 16) allHeld.resolve();
    return operation === 'PutObject' ? deferred().promise : undefined;
  };
  const writes = Array.from({ length: 40 }, (_, index) =>
    fails(t, store.put(`key-${index}`, SMALL), 'unavailable', /has been closed/),
  );
  await allHeld.promise;
  t.true(SMALL.equals(await store.get('stored', 0, SMALL.length)));
  t.is(server.requests.PutObject, 16);
  await store.close();
  await Promise.all(writes);
});

const ENDS_EARLY = { status: 206, headers: { 'content-range': 'bytes 0-999/1000' }, body: SMALL.subarray(0, 500) };

for (const [name, fault, message] of [
  ['is cut off', 'short-body', /closed the connection/],
  ['falls silent', 'stalled-body', /did not answer in time/],
  ['ends early without a fault', ENDS_EARLY, /ended early/],
  ['meets a server error', refusal(500, 'InternalError'), /InternalError/],
  ["meets a proxy's error page", { status: 502, body: '<html><hr>Bad Gateway</html>' }, /HTTP 502/],
] as const) {
  test.serial(`a read that ${name} is tried four times`, async (t) => {
    const { server, store } = await setUp(t, fault === 'stalled-body' ? { idleTimeoutMs: 1000 } : {});
    server.failNext('GetObject', fault, 5);
    const into = new Uint8Array(new SharedArrayBuffer(SMALL.length));
    await fails(t, store.get('stored', 0, SMALL.length, into), 'unavailable', message);
    t.is(server.requests.GetObject, 4);
    t.true(SMALL.equals(await store.get('stored', 0, SMALL.length, into)));
  });
}

test.serial('a body is read into place over TLS too, on a connection that is used again', async (t) => {
  const server = await startCortx(t, { tls: true });
  server.objects.set('large', LARGE);
  const store = await connect(t, server);
  for (const position of [0, 5, MIB]) {
    const bytes = await store.get('large', position, MIB, new ArrayBuffer(MIB));
    t.true(LARGE.subarray(position, position + MIB).equals(bytes));
  }
});

test.serial('a listing that falls silent is asked for again', async (t) => {
  const { server, store } = await setUp(t, { idleTimeoutMs: 1000 });
  server.failNext('ListObjectsV2', 'stalled-body');
  t.deepEqual(await store.list(''), [{ key: 'stored', sizeBytes: SMALL.length }]);
});

test.serial('a reply that ignores the range is not taken for it', async (t) => {
  const { server, store } = await setUp(t);
  server.failNext('GetObject', { headers: { etag: '"x"' }, body: SMALL });
  await fails(t, store.get('stored', 10, 10), 'usage', /pass Range headers/);
});

test.serial('replies that are left unread do not use up the connections', async (t) => {
  const { store } = await setUp(t);
  for (let count = 0; count < 60; count++) await fails(t, store.get('stored', 0, 2000), 'damaged', /ends before/);
  t.true(SMALL.equals(await store.get('stored', 0, SMALL.length)));
});

test.serial('a listing that is cut off without a token is not taken for the whole', async (t) => {
  const { server, store } = await setUp(t);
  server.failNext('ListObjectsV2', { body: xml('ListBucketResult', { IsTruncated: true }) });
  await fails(t, store.list(''), 'usage', /not an S3 server/);
});

test.serial("a listing leaves out a console's folder markers", async (t) => {
  const { server, store } = await setUp(t);
  server.objects.set('folder/', Buffer.alloc(0));
  t.deepEqual(await store.list('', 1), [{ key: 'stored', sizeBytes: SMALL.length }]);
});

test.serial('a key that DeleteObjects refuses inside a 200 fails the call', async (t) => {
  const { server, store } = await setUp(t);
  server.failNext('DeleteObjects', { body: xml('DeleteResult', { Error: [{ Key: 'stored', Code: 'AccessDenied' }] }) });
  await fails(t, store.delete(['stored']), 'usage', /Allow s3:DeleteObject/);
});
