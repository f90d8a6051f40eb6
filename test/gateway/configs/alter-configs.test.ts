import { gzipSync } from 'node:zlib';
import test from 'ava';
import { BATCH_HEADER_BYTES, Compression } from '../../../src/protocol/batch.ts';
import { ErrorCode } from '../../../src/protocol/errors.ts';
import { AlterConfigs, IncrementalAlterConfigs } from '../../../src/protocol/generated/messages.ts';
import { batchOf, createTopic, fetchOnce, produce } from '../../support/records.ts';
import { codes, everyVersion, open } from '../topics/support.ts';
import { alter, APPEND, BROKER_LOGGER, changing, CLIENT_METRICS, DELETE, GROUP, overrides } from './support.ts';
import { SUBTRACT, TOPIC, type Change } from './support.ts';

const { NONE, INVALID_CONFIG, INVALID_REQUEST } = ErrorCode;

test('AlterConfigs replaces all configs, and IncrementalAlterConfigs only those named', async (t) => {
  const { connection: wire } = await open(t);
  await createTopic(wire, 'orders');
  for (const api of [AlterConfigs, IncrementalAlterConfigs]) {
    for (const version of everyVersion(api)) {
      await alter(wire, TOPIC, 'orders', ['segment.ms', '7']);
      const resources = [changing(TOPIC, 'orders', ['retention.ms', ` 0${version}`])];
      const { responses } = await wire.call(api, version, { resources });
      t.like(responses, [{ errorCode: NONE, resourceType: TOPIC, resourceName: 'orders' }]);
      const kept = api === AlterConfigs ? {} : { 'segment.ms': '7' };
      t.deepEqual(await overrides(wire, TOPIC, 'orders'), { 'retention.ms': String(version), ...kept });
    }
  }
});

test('a list is appended to and subtracted from, starting from its default', async (t) => {
  const { connection: wire } = await open(t);
  await createTopic(wire, 'orders');
  for (const [operation, value, expected] of [
    [APPEND, 'compact', 'delete,compact'],
    [APPEND, 'compact', 'delete,compact'],
    [SUBTRACT, 'delete,other', 'compact'],
    [DELETE, null, undefined],
    [SUBTRACT, 'delete', ''],
    [APPEND, 'compact, delete', 'compact,delete'],
  ] as const) {
    t.is(await alter(wire, TOPIC, 'orders', ['cleanup.policy', value, operation]), NONE);
    t.is((await overrides(wire, TOPIC, 'orders'))['cleanup.policy'], expected);
  }
});

test('concurrent changes to one topic all last', async (t) => {
  const { broker, connection: wire } = await open(t);
  await createTopic(wire, 'orders');
  const name = 'leader.replication.throttled.replicas';
  const wires = await Promise.all(Array.from({ length: 12 }, () => broker.connect()));
  await Promise.all(wires.map((each, index) => alter(each, TOPIC, 'orders', [name, `${index}:1`, APPEND])));
  t.is((await overrides(wire, TOPIC, 'orders'))[name]!.split(',').length, wires.length);
});

test('one bad change, or validateOnly, leaves a resource as it was', async (t) => {
  const { connection: wire } = await open(t);
  await createTopic(wire, 'orders', 1, { 'max.compaction.lag.ms': 5 });
  const good: Change = ['segment.ms', '7'];
  const cases: [number, Change][] = [
    [INVALID_CONFIG, ['no.such.config', '1']],
    [INVALID_CONFIG, ['retention.ms', 'soon']],
    [INVALID_CONFIG, ['retention.ms', '1', APPEND]],
    [INVALID_CONFIG, ['min.compaction.lag.ms', '6']],
    [INVALID_REQUEST, ['retention.ms', null]],
    [INVALID_REQUEST, ['retention.ms', '1', 4]],
    [INVALID_REQUEST, good],
  ];
  for (const [code, change] of cases) t.is(await alter(wire, TOPIC, 'orders', good, change), code, change[0]);
  const resources = [changing(TOPIC, 'orders', good)];
  t.deepEqual(codes((await wire.call(IncrementalAlterConfigs, 1, { resources, validateOnly: true })).responses), [
    NONE,
  ]);
  t.deepEqual(await overrides(wire, TOPIC, 'orders'), { 'max.compaction.lag.ms': '5' });
});

test('appending cannot make a value too long to describe', async (t) => {
  const { connection: wire } = await open(t);
  await createTopic(wire, 'orders');
  const append = (broker: number) => {
    const replicas = Array.from({ length: 3000 }, (_, index) => `${index}:${broker}`).join();
    return alter(wire, TOPIC, 'orders', ['leader.replication.throttled.replicas', replicas, APPEND]);
  };
  t.deepEqual([await append(1), await append(2)], [NONE, INVALID_CONFIG]);
});

test('each resource gets its own answer, unless there are over 10,000', async (t) => {
  const { connection: wire } = await open(t);
  const cases = [
    [ErrorCode.UNKNOWN_TOPIC_OR_PARTITION, changing(TOPIC, 'missing')],
    [INVALID_CONFIG, changing(TOPIC, 'absent', ['no.such.config', '1'])],
    [ErrorCode.INVALID_TOPIC_EXCEPTION, changing(TOPIC, 'not legal')],
    [INVALID_REQUEST, changing(TOPIC, '')],
    [INVALID_REQUEST, changing(3, 'any')],
    [INVALID_REQUEST, changing(GROUP, 'twice')],
    [NONE, changing(GROUP, 'once')],
    [INVALID_REQUEST, changing(GROUP, 'twice')],
    [INVALID_CONFIG, changing(BROKER_LOGGER, '1', ['root', 'DEBUG'])],
    [INVALID_CONFIG, changing(CLIENT_METRICS, 'any', ['interval.ms', '1000'])],
  ] as const;
  const ask = async (resources: ReturnType<typeof changing>[]) =>
    codes((await wire.call(IncrementalAlterConfigs, 1, { resources })).responses);
  t.deepEqual(
    await ask(cases.map(([, each]) => each)),
    cases.map(([code]) => code),
  );
  const many = Array.from({ length: 10_001 }, (_, index) => changing(GROUP, `group-${index}`));
  t.deepEqual(new Set(await ask(many)), new Set([ErrorCode.POLICY_VIOLATION]));
});

test('an internal topic takes nothing that would lose its records', async (t) => {
  const { connection: wire, autoCreate } = await open(t);
  for (const { name } of await autoCreate('__consumer_offsets', '__transaction_state')) {
    const changes: Change[] = [
      ['retention.ms', '1000'],
      ['retention.bytes', '0'],
      ['cleanup.policy', 'delete', APPEND],
      ['cleanup.policy', null, DELETE],
    ];
    for (const change of changes) t.is(await alter(wire, TOPIC, name!, change), INVALID_CONFIG);
    const { responses } = await wire.call(AlterConfigs, 2, { resources: [changing(TOPIC, name!)] });
    t.deepEqual(codes(responses), [INVALID_CONFIG]);
    t.is(await alter(wire, TOPIC, name!, ['min.cleanable.dirty.ratio', '0.1']), NONE);
  }
});

test('max.decompressed.message.bytes limits each record of a compressed batch, from the next write on', async (t) => {
  const { connection: wire } = await open(t);
  await createTopic(wire, 'orders');
  const write = async (sizeBytes: number, compression: Compression) =>
    (await produce(wire, 'orders', 0, batchOf(Array(3).fill('x'.repeat(sizeBytes)), { compression }))).errorCode;
  t.is(await write(194, Compression.gzip), NONE);
  await alter(wire, TOPIC, 'orders', ['max.decompressed.message.bytes', '200']);
  // Kafka 4.4 draws the line at the same size.
  t.is(await write(194, Compression.gzip), ErrorCode.INVALID_RECORD);
  t.is(await write(193, Compression.gzip), NONE);
  t.is(await write(300, Compression.none), NONE);
});

test("a batch is recompressed at its topic's level", async (t) => {
  const { connection: wire } = await open(t);
  const values = Array.from({ length: 2000 }, (_, index) => `order ${index % 97} of customer ${index % 31}`);
  async function storedBytes(codec: string, level: number) {
    const name = codec + level;
    await createTopic(wire, name, 1, { 'compression.type': codec, [`compression.${codec}.level`]: level });
    await produce(wire, name, 0, batchOf(values));
    return (await fetchOnce(wire, name, 0, 0)).records!.length;
  }
  for (const level of [1, 9]) {
    const expected = gzipSync(batchOf(values).subarray(BATCH_HEADER_BYTES), { level });
    t.is(await storedBytes('gzip', level), BATCH_HEADER_BYTES + expected.length);
  }
  t.true((await storedBytes('zstd', 9)) < (await storedBytes('zstd', -100)));
});
