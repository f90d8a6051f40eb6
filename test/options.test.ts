import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import test, { type ExecutionContext } from 'ava';
import { resolveOptions, resolveSources, type BrokerOptionsInput } from '../src/options.ts';
import { fileSource } from '../src/options/config-file.ts';
import { environmentSource } from '../src/options/sources.ts';
import { VarveError } from '../src/system/errors.ts';
import { CONFIGURATION_PAGE, withOptionsTable } from '../tools/docs/options.ts';

function refuses(t: ExecutionContext, action: () => unknown, message: RegExp): void {
  t.is(t.throws(action, { instanceOf: VarveError, message }).kind, 'usage');
}

function configFile(t: ExecutionContext, content: string | Buffer): string {
  const folder = mkdtempSync(join(tmpdir(), 'varve-options-'));
  t.teardown(() => rmSync(folder, { recursive: true }));
  writeFileSync(join(folder, 'varve.yaml'), content);
  return join(folder, 'varve.yaml');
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
    dataDir: ['', 5, '~', '~/varve', '$HOME/varve', '${HOME}/varve'],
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

const load = (t: ExecutionContext, content: string | Buffer) => resolveSources([fileSource(configFile(t, content))]);

test("a config file's values mean what they would in a flag, whatever YAML would make of them", (t) => {
  const content = `%YAML 1.1
---
dataDir: 2024 # a folder
port: '010'
adminPort: 010000
autoCreateTopics: no
moveFromProfile: no
oauthNameClaim: 1.10
localSize: 50 GiB
archive:
catalog: ~
tlsCert: &both both.pem
tlsKey: *both
advertise: { host: kafka, port: 19092 }
listen:
  - inside=ssl://localhost:1
  - { name: other, protocol: plaintext, host: '::1', port: 2 }
`;
  const options = load(t, content);
  t.like(options, { dataDir: '2024', port: 10, adminPort: 10_000, autoCreateTopics: false, moveFromProfile: 'no' });
  t.like(options, { oauthNameClaim: '1.10', localSize: 50 * 2 ** 30, archive: undefined, catalog: undefined });
  t.like(options, { tlsKey: 'both.pem', advertise: { port: 19092 }, listen: [{ port: 1 }, { host: '::1', port: 2 }] });
  t.like(load(t, 'port:\u00a01\rlisten:\r\u00a0\u00a0-\u00a0plaintext://localhost:2'), {
    port: 1,
    listen: [{ port: 2 }],
  });
  for (const empty of ['', '# nothing yet\n', '---\n', '{}']) t.deepEqual(load(t, empty), resolveOptions());
  t.like(load(t, '{\n\t"port":1,\n\t"readOnly": true\n}'), { port: 1, readOnly: true });
});

test('an unknown key is refused with its line and the nearest option', (t) => {
  const meant = { 'data-dir': 'dataDir', segmnetSize: 'segmentSize', prot: 'port', achive: 'archive' };
  for (const [key, option] of Object.entries({
    ...meant,
    partitions: 'maxPartitions',
    VARVE_S3_ENDPOINT: 's3Endpoint',
  }))
    refuses(
      t,
      () => load(t, `\n${key}: x`),
      new RegExp(`"${key}" .*varve.yaml, line 2\\)\\. Did you mean ${option}\\?`),
    );
  refuses(t, () => load(t, '__proto__: {}'), /Unknown option "__proto__"/);
  refuses(t, () => load(t, 'zookeeper: x'), /The options are dataDir/);
});

test('a config file that cannot be right is refused with its line, and none of its secrets', (t) => {
  const bomb = Array.from({ length: 30 }, (_, i) => `k${i + 1}: &a${i + 1} [*a${i}, *a${i}, *a${i}]`).join('\n');
  const faults: [string | Buffer, RegExp][] = [
    ['host: localhost\nport: x', /"port" \(.*varve.yaml, line 2\) must be/],
    ['port: 1\n\nport: 2', /line 3: This key is given twice/],
    ['listen:\n\t- x', /line 2: YAML indents with spaces/],
    ['port: 1\n---\nport: 2', /line 2: A second document/],
    ['port:1', /line 1: .*space after the colon/],
    ['[]', /line 1: Write one option a line/],
    [`k0: &a0 [x]\n${bomb}`, /line 2: An alias may only/],
    ['catalog: *hunter2', /line 1: An alias may only/],
    ['catalog: !hunter2 x', /line 1: This is not YAML/],
    ['port: 1\ncatalog: "postgres://u:hunter2@db', /line 2: A quote/],
    ['{ postgres://u:hunter2@db }', /line 1: Write one option/],
    [`listen: ${'['.repeat(20_000)}`, /line 1: /],
    [`#${'x'.repeat(70_000)}`, /larger than 64 KiB/],
    [Buffer.from('dataDir: é', 'latin1'), /UTF-8/],
  ];
  for (const [content, message] of faults) {
    refuses(t, () => load(t, content), message);
    t.notRegex(t.throws(() => load(t, content)).message, /hunter2/);
  }
  refuses(t, () => fileSource(`${configFile(t, '')}.absent`), /ENOENT/);
});

test('the table of options in the docs is current', (t) => {
  const page = readFileSync(CONFIGURATION_PAGE, 'utf8');
  return withOptionsTable(page).then((current) => t.is(page, current, 'Run: npx tsx tools/docs/options.ts'));
});
