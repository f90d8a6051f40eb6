import test from 'ava';
import { ErrorCode } from '../../../src/protocol/errors.ts';
import * as api from '../../../src/protocol/generated/messages.ts';
import { buildBatch } from '../../../src/protocol/build-batch.ts';
import { readCommitted, Transactor } from '../../gateway/transactions/support.ts';
import { filesIn } from '../../support/data-files.ts';
import { FakeClock } from '../../support/fake-clock.ts';
import { metricsOf } from '../../support/metrics.ts';
import { createTopic, fetchOnce, produce, readValues, recordsIn, until } from '../../support/records.ts';
import { TICK_MS } from '../restore/support.ts';
import { commit, committed, setUp, topicsOf } from './support.ts';

test('a follower serves what is archived, and new records wake a waiting fetch', async (t) => {
  const { writer, follow } = await setUp(t);
  await writer.store('a');
  const follower = await follow();
  t.deepEqual(await readValues(follower.wire, 't'), ['a']);
  const topics = [{ topic: 't', partitions: [{ partition: 0, fetchOffset: 1, partitionMaxBytes: 1 << 20 }] }];
  const waiting = follower.wire.call(api.Fetch, 12, { maxWaitMs: 600_000, minBytes: 1, topics });
  await writer.store('b');
  await follower.poll();
  t.like(recordsIn((await waiting).responses[0].partitions[0].records), [{ offset: 1, value: 'b' }]);
  t.deepEqual(follower.logs, []);
});

test('an idle poll costs one listing', async (t) => {
  const { follow } = await setUp(t);
  const follower = await follow();
  follower.bucket.calls.length = 0;
  await follower.poll(65);
  t.deepEqual(follower.bucket.calls, Array(65).fill('list'));
  t.is((await metricsOf(follower)).varve_follower_lag_seconds, 0);
});

test('topics that are new, grown, reconfigured, trimmed and deleted show in what is loaded', async (t) => {
  const { writer, follow } = await setUp(t);
  await writer.store('a', 'b');
  await createTopic(writer.wire, 'u');
  await writer.send('old', 'u').then(() => writer.offload());
  const { wire, poll } = await follow();
  t.deepEqual([await readValues(wire, 't'), await readValues(wire, 'u')], [['a', 'b'], ['old']]);

  const set = (resourceType, resourceName, name) => ({
    resourceType,
    resourceName,
    configs: [{ name, value: '5000' }],
  });
  const resources = [set(2, 't', 'max.message.bytes'), set(4, '', 'log.segment.delete.delay.ms')];
  await writer.wire.call(api.AlterConfigs, 2, { resources });
  await writer.wire.call(api.CreatePartitions, 3, { topics: [{ name: 't', count: 3, assignments: null }] });
  await writer.wire.call(api.DeleteRecords, 2, {
    topics: [{ name: 't', partitions: [{ partitionIndex: 0, offset: 1 }] }],
  });
  await writer.wire.call(api.DeleteTopics, 5, { topicNames: ['u'] });
  await createTopic(writer.wire, 'u', 4);
  await writer.send('new', 'u').then(() => writer.offload());
  await poll();

  t.deepEqual(await topicsOf(wire), { t: 3, u: 4 });
  t.deepEqual(await readValues(wire, 'u'), ['new']);
  t.is((await fetchOnce(wire, 't', 0, 0)).errorCode, ErrorCode.OFFSET_OUT_OF_RANGE);
  const configurationKeys = ['max.message.bytes', 'file.delete.delay.ms'];
  const asked = [{ resourceType: 2, resourceName: 't', configurationKeys }];
  const { results } = await wire.call(api.DescribeConfigs, 4, { resources: asked });
  t.deepEqual(
    results[0].configs.map(({ value }) => value),
    ['5000', '5000'],
  );
});

test('read_committed stops at an open transaction, and passes over an aborted one', async (t) => {
  const { writer, follow } = await setUp(t);
  const { wire, poll } = await follow();
  const producer = await Transactor.start(writer.wire);
  const archive = () => writer.offload().then(() => poll());
  await writer.send('plain');
  await producer.send('aborted').then(archive);
  t.like(await fetchOnce(wire, 't', 0, 0), { highWatermark: 2, lastStableOffset: 1 });
  await producer.end(false);
  await producer.send('kept').then(archive);
  t.deepEqual(await readCommitted(wire), ['plain']);
  await producer.end(true).then(archive);
  t.deepEqual(await readCommitted(wire), ['plain', 'kept']);
  t.deepEqual(await topicsOf(wire), { t: 2 });
});

test("the source's merges and compaction are followed, and the follower makes none of its own", async (t) => {
  const { site, writer, follow } = await setUp(t, { deleteDelay: 0 }, { mergeLimits: { maxRuns: 4 } });
  await createTopic(writer.wire, 'k', 1, { 'cleanup.policy': 'compact', 'segment.ms': 1000 });
  for (const value of 'abcd') {
    const record = { key: Buffer.from('key'), value: Buffer.from(value), timestamp: site.clock.now() };
    await produce(writer.wire, 'k', 0, buildBatch([record]));
    await writer.store(value);
  }
  const follower = await follow();
  const keyedAt = async (offset) => recordsIn((await fetchOnce(follower.wire, 'k', 0, offset)).records);
  await follower.poll(40);
  t.deepEqual(await readValues(follower.wire, 'k'), [...'abcd']);
  const sealed = site.keys('segments');
  while (site.keys('segments').some((key) => sealed.includes(key))) await writer.elapse(TICK_MS);
  await follower.poll();
  t.deepEqual(await readValues(follower.wire, 't'), [...'abcd']);
  t.like(await keyedAt(0), [{ offset: 3, value: 'd' }]);
  t.deepEqual(filesIn(follower.dataDir, 'segments'), []);
});

test("a follower's groups are its own, and outlast a restart while the bucket is away", async (t) => {
  const { writer, follow } = await setUp(t);
  await writer.send('a');
  await commit(writer.wire, 1).then(() => writer.offload());
  const first = await follow();
  t.is(await committed(first.wire), -1);
  t.is(await commit(first.wire, 7), 'NONE');
  await first.stop();
  const openStore = () =>
    new Proxy({}, { get: (_, name) => async () => name === 'close' || Promise.reject(new Error('away')) });
  const second = await follow({ dataDir: first.dataDir, archive: undefined }, { openStore });
  t.is(await committed(second.wire), 7);
  t.deepEqual(await topicsOf(second.wire), { t: 2, __consumer_offsets: 50 });
  t.like(await fetchOnce(second.wire, 't', 0, 0), { errorCode: ErrorCode.KAFKA_STORAGE_ERROR });
  t.is(await committed(writer.wire), 1);
});

test('it catches up by itself once the bucket is back', async (t) => {
  const { writer, follow } = await setUp(t);
  const follower = await follow();
  follower.bucket.isAway = true;
  await writer.store('a');
  await follower.poll(3);
  t.is((await metricsOf(follower)).varve_follower_lag_seconds, 3);
  follower.bucket.isAway = false;
  await follower.poll(5);
  t.deepEqual(await readValues(follower.wire, 't'), ['a']);
});

test('its own segments are compacted and removed', async (t) => {
  const { follow } = await setUp(t);
  const follower = await follow({ segmentAge: 1000 });
  const files = () => filesIn(follower.dataDir, 'segments');
  for (let offset = 0; offset < 40; offset++) {
    await commit(follower.wire, offset);
    const newest = files().at(-1);
    await follower.poll();
    await until(() => files().at(-1) !== newest);
  }
  await follower.poll(3);
  t.true(files().length < 10, String(files().length));
  t.regex(files()[0], /9\d{11}\.segment$/);
  await follower.stop();
  t.is(await committed((await follow({ dataDir: follower.dataDir })).wire), 39);
});

test('a follower remembers a silent producer for as long as its --producer-expiry says', async (t) => {
  const { site, writer, follow } = await setUp(t, { producerExpiry: '7d' });
  const clock = new FakeClock(site.clock.now() + 2 * 86_400_000);
  const follower = await follow({ producerExpiry: '7d' }, { clock });
  const batch = buildBatch([{ timestamp: site.clock.now() }], { producerId: 7, producerEpoch: 0, baseSequence: 0 });
  await produce(writer.wire, 't', 0, batch);
  await writer.offload();
  clock.advance(1000);
  await follower.rewritten();
  const { topics } = await follower.wire.call(api.DescribeProducers, 0, {
    topics: [{ name: 't', partitionIndexes: [0] }],
  });
  t.like(topics[0].partitions[0].activeProducers, [{ producerId: 7 }]);
});
