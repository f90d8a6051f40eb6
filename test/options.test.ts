import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import test, { type ExecutionContext } from 'ava';
import { resolveOptions, resolveSources, type BrokerOptionsInput } from '../src/options.ts';
import { environmentSource, fileSource } from '../src/options/sources.ts';
import { VarveError } from '../src/system/errors.ts';
import { COMMANDS_PAGE, withOptionsTable } from '../tools/docs/options.ts';

function refuses(t: ExecutionContext, action: () => unknown, message: RegExp): void {
  t.is(t.throws(action, { instanceOf: VarveError, message }).kind, 'usage');
}

function configFile(t: ExecutionContext, content: string | Buffer): string {
  const folder = mkdtempSync(join(tmpdir(), 'varve-options-'));
  t.teardown(() => rmSync(folder, { recursive: true }));
  writeFileSync(join(folder, 'varve.json'), content);
  return join(folder, 'varve.json');
}

test('the defaults listen on loopback and leave the archive unset', (t) => {
  t.deepEqual(resolveOptions(), {
    dataDir: './varve-data',
    moveArchive: false,
    readOnly: false,
    host: '127.0.0.1',
    port: 9092,
    adminPort: 9644,
    protocol: 'plaintext',
    tlsPrincipal: 'subject',
    allowAnonymous: false,
    oauthNameClaim: 'sub',
    segmentSize: 64 * 2 ** 20,
    segmentAge: 60_000,
    localSize: 10 * 2 ** 30,
    deleteDelay: 600_000,
    reclaimWithin: 86_400_000,
    takeOver: false,
    lease: 3000,
    maxConnections: 16_000,
    requestMemory: 256 * 1024 * 1024,
    stateMemory: 512 * 1024 * 1024,
    producerExpiry: 86_400_000,
    maxPartitions: 2_000_000,
    autoCreateTopics: true,
    defaultPartitions: 1,
    initialRebalanceDelay: 3000,
    logLevel: 'info',
  });
});

test('sizes and durations come as numbers or with units', (t) => {
  const sizes = [0, '4096', '1.5KiB', '2 mib', '3MB', ' 1GiB\r'].map(
    (localSize) => resolveOptions({ localSize }).localSize,
  );
  t.deepEqual(sizes, [0, 4096, 1536, 2_097_152, 3_000_000, 2 ** 30]);
  const ages = [250, '250', '250ms', '0.5s', '2m', '1h'].map((segmentAge) => resolveOptions({ segmentAge }).segmentAge);
  t.deepEqual(ages, [250, 250, 250, 500, 120_000, 3_600_000]);
});

test('resolved options resolve to themselves', (t) => {
  const options = resolveOptions({ advertise: '[::1]:19092', archive: 's3://bucket/prefix', autoCreateTopics: 'no' });
  t.like(options, { advertise: { host: '::1', port: 19_092 }, autoCreateTopics: false });
  t.deepEqual(resolveOptions(options), options);
});

test('a bad value is refused by the name of its option', (t) => {
  const bad: Record<keyof BrokerOptionsInput, unknown[]> = {
    dataDir: ['', 5],
    host: ['localhost:9092', 'a b'],
    port: [-1, 65_536, 1.5, '9092x', '', NaN, true],
    adminPort: ['tcp://10.0.0.1:9644'],
    adminHost: ['localhost:9644'],
    advertise: ['PLAINTEXT://a:1', 'a:0', 'a:70000', { port: 1 }],
    allowAnonymous: ['maybe', [true]],
    archive: ['bucket/prefix', 'https://bucket'],
    s3Endpoint: ['localhost:9000'],
    segmentSize: [4095, '129MiB', '64 parsecs', '64M'],
    segmentAge: [0, '1,5s', '1y'],
    localSize: ['-1GiB', Infinity],
    autoCreateTopics: [2],
    defaultPartitions: [0],
    initialRebalanceDelay: [-1],
    logLevel: ['loud'],
  };
  for (const [key, values] of Object.entries(bad)) {
    for (const value of values) refuses(t, () => resolveOptions({ [key]: value }), new RegExp(`^${key} must be`));
  }
});

test('a password in a refused URL is not repeated', (t) => {
  const { message } = t.throws(() => resolveOptions({ s3Endpoint: 'ftp://key:se/cr@et@example.com' }));
  t.notRegex(message, /key|se\/|cr|et@/);
});

test('a host beyond loopback needs allowAnonymous', (t) => {
  for (const host of ['localhost', '127.0.0.2', '::1', '[::1]', '::ffff:127.0.0.1'])
    t.notThrows(() => resolveOptions({ host }));
  for (const host of ['0.0.0.0', '::', '192.0.2.1', '127.0.0.1.example.com', '0']) {
    refuses(t, () => resolveOptions({ host, allowAnonymous: 'false' }), /--allow-anonymous/);
  }
  t.is(resolveOptions({ host: '192.0.2.1', allowAnonymous: true }).host, '192.0.2.1');
});

test('a wildcard host needs an address to advertise', (t) => {
  refuses(t, () => resolveOptions({ host: '0.0.0.0', allowAnonymous: true }), /--advertise/);
  refuses(t, () => resolveOptions({ advertise: '0.0.0.0:9092' }), /--advertise/);
  t.deepEqual(resolveOptions({ host: '::', allowAnonymous: true, advertise: 'kafka' }).advertise, { host: 'kafka' });
});

test('the two ports must differ, unless both are free ones', (t) => {
  refuses(t, () => resolveOptions({ port: 9644 }), /both 9644/);
  t.like(resolveOptions({ port: 0, adminPort: 0 }), { port: 0, adminPort: 0 });
});

test('variables win over a config file, and an empty one counts as unset', (t) => {
  const file = fileSource(configFile(t, '\ufeff{\r\n"port": 1, "adminPort": 2, "archive": null\r\n}\r\n'));
  const variables = environmentSource({
    VARVE_PORT: '3',
    VARVE_ADMIN_PORT: '',
    VARVE_S3_ENDPOINT: 'http://localhost:9000',
  });
  t.like(resolveSources([file, variables]), {
    port: 3,
    adminPort: 2,
    archive: undefined,
    s3Endpoint: 'http://localhost:9000',
  });
  refuses(t, () => resolveSources([environmentSource({ VARVE_LOCAL_SIZE: 'big' })]), /^VARVE_LOCAL_SIZE must be/);
});

test('a config file that cannot be right is refused with its path', (t) => {
  const load = (content: string | Buffer) => () => resolveSources([fileSource(configFile(t, content))]);
  refuses(t, load('{"data-dir": "x"}'), /"data-dir" in .*varve.json\. Did you mean dataDir\?/);
  refuses(t, load('{"__proto__": {}}'), /Unknown option "__proto__".*The options are dataDir/);
  refuses(t, load('{"port": "x"}'), /"port" in .*varve.json must be/);
  refuses(t, load('[]'), /one JSON object/);
  refuses(t, load('{"port": 1,}'), /varve.json as UTF-8 JSON/);
  refuses(t, load(Buffer.from('{"dataDir": "é"}', 'latin1')), /UTF-8/);
  refuses(t, () => fileSource(`${configFile(t, '')}.absent`), /ENOENT/);
});

test('the table of options in the docs is current', (t) => {
  const page = readFileSync(COMMANDS_PAGE, 'utf8');
  return withOptionsTable(page).then((current) => t.is(page, current, 'Run: npx tsx tools/docs/options.ts'));
});
