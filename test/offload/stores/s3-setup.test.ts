import test, { type ExecutionContext } from 'ava';
import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { createServer, type AddressInfo } from 'node:net';
import { inspect, promisify } from 'node:util';
import type { ObjectStore } from '../../../src/offload/object-store.ts';
import { loadSettings } from '../../../src/offload/stores/s3/settings.ts';
import type { FailureKind } from '../../../src/system/errors.ts';
import { refusal } from '../../support/cortx-server.ts';
import { makeCertificates } from '../../support/cortx/certificates.ts';
import { SECRET_KEY } from '../../support/cortx/signature.ts';
import { connect, fails, MIB, startCortx, temporaryFile, useOnlyAwsVariables } from './support.ts';

const NO_KEYS = { AWS_ACCESS_KEY_ID: undefined, AWS_SECRET_ACCESS_KEY: undefined };

async function explains(t: ExecutionContext, store: ObjectStore, message: RegExp, kind: FailureKind = 'usage') {
  const calls = [store.check(), store.get('key', 0, 1), store.put('key', Buffer.alloc(8 * MIB))];
  const errors = await Promise.all(calls.map((call) => fails(t, call, kind, message)));
  t.false(inspect(errors, { depth: 9 }).includes(SECRET_KEY));
}

/** A server that gives every connection the same answer. */
async function answering(t: ExecutionContext, reply: string): Promise<string> {
  const server = createServer((socket) => socket.on('error', () => {}).once('data', () => socket.end(reply)));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  t.teardown(() => void server.close());
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
}

for (const [mistake, variables, message] of [
  ['a wrong access key', { AWS_ACCESS_KEY_ID: SECRET_KEY }, /does not know the access key. Check AWS_ACCESS_KEY_ID/],
  ['a wrong secret', { AWS_SECRET_ACCESS_KEY: `${SECRET_KEY}x` }, /secret key is wrong.*AWS_SECRET_ACCESS_KEY/],
  ['a line break in a key', { AWS_ACCESS_KEY_ID: 'A\nB' }, /Remove the line break/],
  ['missing credentials', NO_KEYS, /no credentials for s3:\/\/varve. Set AWS_ACCESS_KEY_ID/],
  ['a missing profile', { ...NO_KEYS, AWS_PROFILE: 'absent' }, /no credentials .* profile 'absent'/],
  ['a wrong region', { AWS_REGION: 'us-west-2' }, /region 'us-west-2'. Set AWS_REGION to eu-north-1/],
] as const) {
  test.serial(`names ${mistake}`, async (t) => {
    await explains(t, await connect(t, await startCortx(t, { onlyRegion: 'eu-north-1' }), variables), message);
  });
}

test.serial('names a missing bucket', async (t) => {
  await explains(t, await connect(t, await startCortx(t), {}, { bucket: 'typo' }), /no bucket 'typo'. Create it/);
});

test.serial('names the permission that is lacking', async (t) => {
  const server = await startCortx(t);
  const store = await connect(t, server);
  server.failNext('ListObjectsV2', refusal(403, 'AccessDenied'));
  server.failNext('PutObject', refusal(403, 'AccessDenied'));
  await fails(t, store.check(), 'usage', /denied access .* Allow s3:ListBucket/);
  await fails(t, store.put('key', Buffer.alloc(8 * MIB)), 'usage', /s3:\/\/varve\/key. Allow s3:PutObject/);
});

test.serial('says that the clocks differ, and works once they agree', async (t) => {
  const server = await startCortx(t);
  const store = await connect(t, server);
  server.clockOffsetMs = -20 * 60_000;
  await explains(t, store, /its clock and this machine's differ.*NTP/);
  server.clockOffsetMs = 0;
  await t.notThrowsAsync(store.check());
});

test.serial('follows the clock of a server that tells its time', async (t) => {
  const server = await startCortx(t);
  server.clockOffsetMs = 60 * 60_000;
  const date = new Date(Date.now() + server.clockOffsetMs).toUTCString();
  server.failNext('ListObjectsV2', { ...refusal(403, 'RequestTimeTooSkewed'), headers: { date } });
  await t.notThrowsAsync((await connect(t, server)).check());
});

test.serial('does not repeat a session token that a server quotes', async (t) => {
  const server = await startCortx(t);
  const token = 'token'.repeat(20);
  server.failNext('ListObjectsV2', refusal(400, 'InvalidArgument', `Bad header: ${token}`));
  const store = await connect(t, server, { AWS_SESSION_TOKEN: token });
  await fails(t, store.check(), 'usage', /\(InvalidArgument: Bad header: …\)/);
});

test.serial('names an unreachable endpoint', async (t) => {
  const server = await startCortx(t);
  await server.stop();
  await explains(t, await connect(t, server), /127.0.0.1:\d+ is unreachable: it refused.*--s3-endpoint/, 'unavailable');
});

const page = (status: string, body: string) => `HTTP/1.1 ${status}\r\nconnection: close\r\n\r\n${body}`;

for (const [what, reply, message] of [
  ['a web page', page('200 OK', '<!doctype html><html><body>Hello</body></html>'), /not an S3 server/],
  ['an empty reply', page('200 OK', ''), /not an S3 server/],
  ['a JSON service', page('404 Not Found', '{"error":"no route"}'), /not an S3 server \(HTTP 404\)/],
  ['a redirect', page('302 Found', ''), /not an S3 server \(HTTP 302\)/],
  ['another protocol', '-ERR unknown command\r\n', /does not speak HTTP/],
  ['a TLS server', page('400 Bad Request', 'Client sent an HTTP request to an HTTPS server.'), /with https:/],
] as const) {
  test.serial(`does not take ${what} for S3`, async (t) => {
    await explains(t, await connect(t, { ...(await startCortx(t)), endpoint: await answering(t, reply) }), message);
  });
}

test.serial('names a mix-up of http and https', async (t) => {
  const [plain, secure] = [await startCortx(t), await startCortx(t, { tls: true })];
  const tooMuch = await connect(t, { ...plain, endpoint: plain.endpoint.replace('http', 'https') });
  await explains(t, tooMuch, /start --s3-endpoint with http:/);
  const tooLittle = await connect(t, { ...secure, endpoint: secure.endpoint.replace('https', 'http') });
  await explains(t, tooLittle, /start --s3-endpoint with https:/, 'unavailable');
});

test.serial('names an untrusted certificate, and a bundle that holds none', async (t) => {
  const server = await startCortx(t, { tls: true });
  await explains(t, await connect(t, server, { AWS_CA_BUNDLE: undefined }), /not trusted. Point AWS_CA_BUNDLE/);
  const path = await temporaryFile(t, 'no certificate');
  await fails(t, connect(t, server, { AWS_CA_BUNDLE: path }), 'usage', /holds no certificate/);
  await fails(t, connect(t, server, { AWS_CA_BUNDLE: `${path}-absent` }), 'usage', /Cannot read the CA bundle/);
});

test.serial('trusts NODE_EXTRA_CA_CERTS, with or without a bundle, and loads no SDK on the main thread', async (t) => {
  const server = await startCortx(t, { tls: true });
  const script = await temporaryFile(
    t,
    `import('${new URL('../../../src/offload/stores/open-store.ts', import.meta.url)}').then(async ({ openStore }) => {
       const store = openStore({ url: 's3://varve', endpoint: '${server.endpoint}' });
       await store.check().finally(() => store.close());
       console.log(Object.keys(require.cache).filter((path) => /@aws-sdk|@smithy/.test(path)));
     });`,
  );
  for (const AWS_CA_BUNDLE of [undefined, await temporaryFile(t, (await makeCertificates()).ca)]) {
    useOnlyAwsVariables({ ...server.env, AWS_CA_BUNDLE, AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED: undefined });
    const env = { ...process.env, NODE_EXTRA_CA_CERTS: server.env.AWS_CA_BUNDLE };
    const args = ['--import=./test/support/register.js', script];
    const { stdout, stderr } = await promisify(execFile)(process.execPath, args, { env });
    t.is(stdout, '[]\n');
    t.notRegex(stderr, /NodeVersionSupportWarning/);
  }
});

test.serial('takes keys, region and CA from a profile', async (t) => {
  const server = await startCortx(t, { tls: true, onlyRegion: 'US' });
  const { AWS_ACCESS_KEY_ID: id, AWS_SECRET_ACCESS_KEY: secret, AWS_CA_BUNDLE: ca } = server.env;
  const keys = await temporaryFile(t, `[lab]\naws_access_key_id=${id}\naws_secret_access_key=${secret}\n`);
  const config = await temporaryFile(t, `[profile lab]\nregion=US\nca_bundle=${ca}\n`);
  const env = { AWS_PROFILE: 'lab', AWS_CONFIG_FILE: config, AWS_SHARED_CREDENTIALS_FILE: keys };
  await t.notThrowsAsync((await connect(t, { ...server, env })).check());
});

test.serial('takes the region from either variable, or else uses us-east-1', async (t) => {
  const server = await startCortx(t, { onlyRegion: 'us-east-1' });
  await t.notThrowsAsync((await connect(t, server, { AWS_REGION: undefined })).check());
  const store = await connect(t, server, { AWS_REGION: '', AWS_DEFAULT_REGION: 'US' });
  await fails(t, store.check(), 'usage', /in the region 'US'/);
  await fails(t, connect(t, server, { AWS_REGION: 'US East' }), 'usage', /'US East' is not a region/);
});

test.serial('takes the endpoint from AWS_ENDPOINT_URL unless one is given', async (t) => {
  useOnlyAwsVariables({ AWS_ENDPOINT_URL: 'http://127.0.0.1:1/' });
  const target = { bucket: 'varve', prefix: '' };
  t.is((await loadSettings(target)).endpoint, 'http://127.0.0.1:1');
  t.is((await loadSettings({ ...target, endpoint: 'http://127.0.0.1:2' })).endpoint, 'http://127.0.0.1:2');
});
