import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import test, { type ExecutionContext } from 'ava';
import type { CheckupSettings } from '../../src/doctor/checkup.ts';
import { CLAIMS, MANIFESTS, SEGMENTS } from '../../src/offload/object-keys.ts';
import { S3Store } from '../../src/offload/stores/s3/s3-store.ts';
import { spawnVarve } from '../cli/run.ts';
import { startTestBroker, temporaryFolder } from '../support/broker.ts';
import { refusal, startCortxServer, type CortxServer } from '../support/cortx-server.ts';
import { doctor } from './support.ts';

const DENIED = refusal(403, 'AccessDenied');
const NO_KEYS = { body: '<ListBucketResult><IsTruncated>false</IsTruncated></ListBucketResult>' };

async function bucket(t: ExecutionContext) {
  const server = await startCortxServer();
  t.teardown(() => server.stop());
  Object.assign(process.env, server.env, { AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED: 'true' });
  const { endpoint } = server;
  const timeouts = { connectTimeoutMs: 60_000, idleTimeoutMs: 60_000 };
  const openStore = () => new S3Store({ endpoint, bucket: 'varve', prefix: 'prod/', region: 'US', ...timeouts });
  const options = { archive: 's3://varve/prod', s3Endpoint: endpoint };
  const examine = (settings: Partial<CheckupSettings> = {}) => doctor(t, options, { openStore }, settings);
  return { server, options, openStore, examine };
}

function isEmpty(t: ExecutionContext, server: CortxServer) {
  t.deepEqual([...server.objects.keys(), ...server.openUploads()], []);
}

test("a sound bucket passes by CORTX's rules, with probes outside the archive's folders that do not stay", async (t) => {
  const { server, examine } = await bucket(t);
  const written = new Set<string>();
  server.onRequest = ({ method, key }) => void (method === 'PUT' && written.add(key));
  const { findings } = await examine();
  t.deepEqual(
    findings.filter(({ check }) => check.startsWith('archive.')).map(({ check, status }) => `${check} ${status}`),
    ['location', 'access', 'clock', 'owner', 'write', 'ranges', 'listing', 'multipart', 'delete'].map(
      (name) => `archive.${name} ok`,
    ),
  );
  t.is(server.requests.UploadPart, 2);
  t.is(written.size, 2);
  for (const key of written) t.false([SEGMENTS, MANIFESTS, CLAIMS].some((folder) => key.startsWith(`prod/${folder}`)));
  t.deepEqual(server.violations, []);
  isEmpty(t, server);
});

test('the bucket that the catalog remembers is tried, and a probe left in it troubles no broker', async (t) => {
  const { server, options, openStore, examine } = await bucket(t);
  server.failNext('DeleteObjects', DENIED);
  (await examine()).says(
    'archive.delete',
    'failed',
    /s3:DeleteObject.*Delete s3:\/\/varve\/prod\/doctor-probe-\w+-\* by hand/,
  );
  const left = [...server.objects.keys()];
  t.is(left.length, 2);
  const { dataDir, offload, stop } = await startTestBroker(t, options, { openStore });
  await offload();
  await stop();
  const before = [...server.objects.keys()];
  const { says, failed } = await doctor(t, { dataDir }, { openStore });
  says('archive.location', 'ok', /s3:\/\/varve\/prod at http/);
  t.deepEqual(failed, []);
  t.deepEqual([...server.objects.keys()], before);
});

/** Acts before the request that follows the first write. */
function onceStored(server: CortxServer, act: (bytes: Buffer) => unknown) {
  server.onRequest = () => {
    const [bytes] = server.objects.values();
    if (!bytes) return;
    server.onRequest = undefined;
    act(bytes);
  };
}

const FAULTS: [title: string, check: string, message: RegExp, plant: (server: CortxServer) => unknown][] = [
  [
    'an unknown key',
    'access',
    /AWS_ACCESS_KEY_ID/,
    (s) => s.failNext('ListObjectsV2', refusal(403, 'InvalidAccessKeyId')),
  ],
  ['a missing bucket', 'access', /Create it/, (s) => s.failNext('ListObjectsV2', refusal(404, 'NoSuchBucket'))],
  ['no right to list', 'access', /s3:ListBucket/, (s) => s.failNext('ListObjectsV2', DENIED)],
  ['a clock 20 minutes off', 'access', /clock.*NTP/, (s) => (s.clockOffsetMs = 20 * 60_000)],
  ['a server that hangs up', 'access', /Check that it is running/, (s) => (s.down = true)],
  ['no right to write', 'write', /s3:PutObject/, (s) => s.failNext('PutObject', DENIED)],
  [
    'no multipart uploads',
    'multipart',
    /NotImplemented/,
    (s) => s.failNext('CreateMultipartUpload', refusal(501, 'NotImplemented')),
  ],
  [
    'an upload that cannot be completed',
    'multipart',
    /server's health/,
    (s) => s.failNext('CompleteMultipartUpload', 'error-in-200'),
  ],
  [
    'a proxy that drops Range',
    'ranges',
    /Range headers/,
    (s) => onceStored(s, (body) => s.failNext('GetObject', { headers: { etag: '"e"' }, body }, 2)),
  ],
  ['bytes that change', 'ranges', /other bytes than were stored/, (s) => onceStored(s, (bytes) => bytes.fill(0))],
  [
    'a listing that lags',
    'listing',
    /lacks an object/,
    (s) => onceStored(s, () => s.failNext('ListObjectsV2', NO_KEYS)),
  ],
];

for (const [title, check, message, plant] of FAULTS) {
  test(`${title} fails ${check} with its cure, and no probe stays`, async (t) => {
    const { server, examine } = await bucket(t);
    plant(server);
    (await examine()).says(`archive.${check}`, 'failed', message);
    isEmpty(t, server);
  });
}

test('a deletion that is answered but not done fails', async (t) => {
  const { server, examine } = await bucket(t);
  server.failNext('DeleteObjects', { body: '<DeleteResult></DeleteResult>' });
  (await examine()).says('archive.delete', 'failed', /still listed.*by hand/);
});

test('clocks that are minutes apart are warned of', async (t) => {
  const { server, examine } = await bucket(t);
  server.failNext('Other', { status: 403, headers: { date: new Date(Date.now() - 600_000).toUTCString() } });
  (await examine()).says('archive.clock', 'warning', /\d+ min behind.*NTP/);
});

test('an interruption in the middle of an upload leaves nothing', async (t) => {
  const { server, examine } = await bucket(t);
  const stopping = new AbortController();
  server.onRequest = ({ operation }) => (operation === 'UploadPart' ? new Promise(() => stopping.abort()) : undefined);
  const { says, find } = await examine({ signal: stopping.signal });
  says('archive.multipart', 'skipped', /interrupted/);
  t.is(find('network.port'), undefined);
  isEmpty(t, server);
});

test('a silent server fails within the time limit', async (t) => {
  const { server, examine } = await bucket(t);
  server.onRequest = () => new Promise(() => {});
  (await examine({ timeoutMs: 1000 })).says('archive.access', 'failed', /did not end within.*--s3-endpoint/);
});

test('the command reads the config file, prints JSON, exits 1 and shows no secret', async (t) => {
  const { server, options } = await bucket(t);
  const folder = await temporaryFolder(t);
  const config = join(folder, 'varve.json');
  await writeFile(config, JSON.stringify({ ...options, dataDir: folder, port: 0, adminPort: 0 }));
  const variables = { ...server.env, AWS_SECRET_ACCESS_KEY: 'a-wrong-secret' };
  const { code, stdout, stderr } = await spawnVarve(
    t,
    ['doctor', '--config', config, '--json', '--timeout', '2m'],
    variables,
  ).finished;
  t.is(code, 1);
  t.regex(stderr, /^varve: 1 check failed: archive\.access\.$/m);
  const findings = stdout
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
  t.regex(findings.find(({ status }) => status === 'failed').message, /Check AWS_SECRET_ACCESS_KEY/);
  t.notRegex(stdout + stderr, /a-wrong-secret/);
});
