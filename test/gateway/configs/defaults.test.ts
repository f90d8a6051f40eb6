import test from 'ava';
import { ErrorCode } from '../../../src/protocol/errors.ts';
import { ListConfigResources } from '../../../src/protocol/generated/messages.ts';
import { batchOf, createTopic, fetchOnce, produce, until } from '../../support/records.ts';
import { open } from '../topics/support.ts';
import { alter, BROKER, BROKER_LOGGER, DELETE, describe, GROUP, overrides, TOPIC } from './support.ts';

const { NONE, MESSAGE_TOO_LARGE, INVALID_REQUEST, INVALID_CONFIG } = ErrorCode;

test("a topic's config wins over the broker's, and that over the cluster's", async (t) => {
  const { connection: wire } = await open(t);
  await createTopic(wire, 'orders');
  const write = async () => (await produce(wire, 'orders', 0, batchOf(['x'.repeat(500)]))).errorCode;
  const described = async () => (await describe(wire, TOPIC, 'orders'))['max.message.bytes']!;

  await alter(wire, BROKER, '', ['message.max.bytes', '100']);
  t.is(await write(), MESSAGE_TOO_LARGE);
  t.like(await described(), { value: '100', configSource: 3 });
  await alter(wire, BROKER, '1', ['message.max.bytes', '1000']);
  t.is(await write(), NONE);
  await alter(wire, TOPIC, 'orders', ['max.message.bytes', '200']);
  t.is(await write(), MESSAGE_TOO_LARGE);
  t.deepEqual(
    (await described()).synonyms.map(({ name, value, source }) => `${source} ${name}=${value}`),
    ['1 max.message.bytes=200', '2 message.max.bytes=1000', '3 message.max.bytes=100', '5 message.max.bytes=1048588'],
  );
  t.like((await describe(wire, BROKER, '1'))['message.max.bytes'], { value: '1000', configSource: 2, readOnly: false });
  t.deepEqual(Object.keys(await describe(wire, BROKER, '')), ['message.max.bytes']);
});

test('a default retention expires the records of topics that set none, but not of internal topics', async (t) => {
  const { connection: wire, broker, autoCreate } = await open(t, { segmentAge: 100 });
  await autoCreate('__consumer_offsets');
  await createTopic(wire, 'kept', 1, { 'retention.ms': -1 });
  await createTopic(wire, 'plain');
  for (const name of ['kept', 'plain']) await produce(wire, name, 0, batchOf(['old']));
  await broker.offload();
  t.is(await alter(wire, BROKER, '', ['log.retention.ms', '1000']), NONE);
  await until(async () => (await fetchOnce(wire, 'plain', 0, 1)).logStartOffset === 1);
  t.is((await fetchOnce(wire, 'kept', 0, 1)).logStartOffset, 0);
  t.is((await describe(wire, TOPIC, '__consumer_offsets'))['retention.ms']!.value, '-1');
});

test('tuning that means nothing here is checked, stored, and listed only while it is set', async (t) => {
  const { connection: wire } = await open(t);
  const name = 'sasl.kerberos.min.time.before.relogin';
  t.is(await alter(wire, BROKER, '1', [name, 'soon']), INVALID_REQUEST);
  t.is(await alter(wire, BROKER, '1', [name, '58000']), NONE);
  t.like((await describe(wire, BROKER, '1'))[name], { value: '58000', configSource: 2 });
  t.is(await alter(wire, BROKER, '1', [name, null, DELETE]), NONE);
  t.false(name in (await describe(wire, BROKER, '1')));
});

test('other broker configs, bad values and other brokers are refused', async (t) => {
  const { connection: wire } = await open(t);
  t.is(await alter(wire, BROKER, '', ['max.connections', '4']), INVALID_REQUEST);
  t.is(await alter(wire, BROKER, '1', ['num.partitions', '4']), INVALID_REQUEST);
  t.is(await alter(wire, BROKER, '1', ['log.retention.ms', 'soon']), INVALID_REQUEST);
  t.is(await alter(wire, BROKER, '2', ['log.retention.ms', '5']), INVALID_REQUEST);
  // Kafka's reassignment tool clears throttles that it never set.
  t.is(await alter(wire, BROKER, '1', ['leader.replication.throttled.rate', null, DELETE]), NONE);
});

test('a group takes configs within the ranges of a stock Kafka, and is listed while one is set', async (t) => {
  const { connection: wire } = await open(t);
  const name = 'consumer.session.timeout.ms';
  const listed = async (...resourceTypes: number[]) => {
    const { errorCode, configResources } = await wire.call(ListConfigResources, 1, { resourceTypes });
    return errorCode || configResources.map(({ resourceType, resourceName }) => [resourceType, resourceName]);
  };
  t.is(await alter(wire, GROUP, 'readers', [name, '44999']), INVALID_CONFIG);
  t.is(await alter(wire, GROUP, 'readers', ['share.isolation.level', 'read_committed']), INVALID_CONFIG);
  t.is(await alter(wire, GROUP, 'readers', [name, '50000']), NONE);
  t.like((await describe(wire, GROUP, 'readers'))[name], { value: '50000', configSource: 8 });
  await createTopic(wire, 'orders');
  t.deepEqual(await listed(), [
    [TOPIC, 'orders'],
    [BROKER, '1'],
    [BROKER_LOGGER, '1'],
    [GROUP, 'readers'],
  ]);
  t.is(await listed(TOPIC, 3), ErrorCode.UNSUPPORTED_VERSION);
  t.deepEqual((await wire.call(ListConfigResources, 0, {})).configResources, []);
  await alter(wire, GROUP, 'readers', [name, null, DELETE]);
  t.deepEqual(await listed(GROUP), []);
});

test('configs of every kind last through a restart', async (t) => {
  const first = await open(t);
  await createTopic(first.connection, 'orders');
  await alter(first.connection, TOPIC, 'orders', ['segment.ms', '7']);
  await alter(first.connection, BROKER, '', ['message.max.bytes', '100']);
  await alter(first.connection, BROKER, '1', ['compression.type', 'gzip']);
  await alter(first.connection, GROUP, 'readers', ['consumer.heartbeat.interval.ms', '6000']);
  await first.broker.stop();

  const { connection: wire } = await open(t, { dataDir: first.broker.dataDir });
  t.deepEqual(await overrides(wire, TOPIC, 'orders'), {
    'segment.ms': '7',
    'max.message.bytes': '100',
    'compression.type': 'gzip',
  });
  t.deepEqual(await overrides(wire, GROUP, 'readers'), { 'consumer.heartbeat.interval.ms': '6000' });
  t.is((await produce(wire, 'orders', 0, batchOf(['x'.repeat(500)]))).errorCode, MESSAGE_TOO_LARGE);
});
