import test from 'ava';
import { ErrorCode } from '../../../src/protocol/errors.ts';
import { DeleteTopics, Produce } from '../../../src/protocol/generated/messages.ts';
import { batchOf, createTopic, produce, until } from '../../support/records.ts';
import { fetchFrom, offsetsIn, partitionsOf, produceRequest, range, startWithTopic } from './support.ts';

const NO_RECORDS = Buffer.alloc(0);
const batch = batchOf(['a', 'b']);

test('every version from 4 returns the records, and the older ones an error', async (t) => {
  const { wire, topicId } = await startWithTopic(t, { partitions: 2 });
  await produce(wire, 't', 0, batch);
  for (const version of range(0, 19)) {
    const [full, empty] = partitionsOf(await fetchFrom(wire, [0, 0], { version, topicId }));
    t.deepEqual(empty.records, NO_RECORDS);
    if (version < 4) t.like(full, { errorCode: ErrorCode.UNSUPPORTED_VERSION, records: NO_RECORDS });
    else t.like(full, { errorCode: 0, highWatermark: 2, lastStableOffset: 2, logStartOffset: version < 5 ? -1 : 0 });
    t.deepEqual(offsetsIn(full), version < 4 ? [] : [0, 1]);
  }
});

test('a failed partition is answered at once, with records of length 0', async (t) => {
  const { wire } = await startWithTopic(t);
  const cases = [
    ['OFFSET_OUT_OF_RANGE', [1]],
    ['OFFSET_OUT_OF_RANGE', [-1]],
    ['OFFSET_OUT_OF_RANGE', [0], { query: { lastFetchedEpoch: 3 } }],
    ['UNKNOWN_TOPIC_OR_PARTITION', { 0: 0, 9: 0 }],
    ['UNKNOWN_TOPIC_OR_PARTITION', { '-1': 0 }],
    ['UNKNOWN_TOPIC_OR_PARTITION', [0], { topic: 'absent' }],
    ['UNKNOWN_TOPIC_ID', [0], { version: 13, topicId: 'AQAAAAAAAAAAAAAAAAAAAA' }],
    ['UNKNOWN_LEADER_EPOCH', [0], { query: { currentLeaderEpoch: 5 } }],
  ] as const;
  for (const [code, offsets, options] of cases) {
    const failed = partitionsOf(await fetchFrom(wire, offsets, options)).at(-1);
    t.like(failed, { errorCode: ErrorCode[code], highWatermark: -1, records: NO_RECORDS }, code);
  }
});

test('a consumer that is ahead of the log in its epoch is told where they diverge', async (t) => {
  const { wire } = await startWithTopic(t);
  await produce(wire, 't', 0, batch);
  const [reply] = partitionsOf(await fetchFrom(wire, [9], { query: { lastFetchedEpoch: 0 } }));
  t.like(reply, { errorCode: 0, divergingEpoch: { epoch: 0, endOffset: 2 } });
});

test('only read_committed gets a list of aborted transactions', async (t) => {
  const { wire } = await startWithTopic(t);
  await produce(wire, 't', 0, batch);
  t.is(partitionsOf(await fetchFrom(wire, [0]))[0].abortedTransactions, null);
  t.deepEqual(partitionsOf(await fetchFrom(wire, [0], { isolationLevel: 1 }))[0].abortedTransactions, []);
});

test('a long poll ends when a record reaches any of its partitions', async (t) => {
  const { broker, wire, parked, waits } = await startWithTopic(t, { partitions: 2 });
  const reply = fetchFrom(await broker.connect(), [0, 0]);
  await parked();
  await produce(wire, 't', 1, batch);
  t.deepEqual(partitionsOf(await reply).map(offsetsIn), [[], [0, 1]]);
  t.is(waits.size, 0);
});

test('minBytes counts what is there and what arrives, over all partitions, up to maxBytes', async (t) => {
  const { broker, wire, parked } = await startWithTopic(t, { partitions: 2 });
  await produce(wire, 't', 0, batch);
  const replies = [{ minBytes: 3 * batch.length }, { minBytes: 1 << 20, maxBytes: 3 * batch.length }].map(
    async (limits) => partitionsOf(await fetchFrom(await broker.connect(), [0, 0], limits)).map(offsetsIn),
  );
  await parked();
  await produce(wire, 't', 1, batch);
  await produce(wire, 't', 0, batch);
  for (const reply of replies) t.deepEqual(await reply, [range(0, 4), [0, 1]]);
});

test('when the wait is over, a fetch returns what there is', async (t) => {
  const { wire } = await startWithTopic(t, { partitions: 2 });
  await produce(wire, 't', 0, batch);
  for (const maxWaitMs of [-1, 0, 20]) {
    t.deepEqual(partitionsOf(await fetchFrom(wire, [0, 0], { maxWaitMs, minBytes: 9999 })).map(offsetsIn), [
      [0, 1],
      [],
    ]);
  }
});

test('a client that leaves ends its wait', async (t) => {
  const { wire, parked, waits } = await startWithTopic(t);
  const reply = fetchFrom(wire, [0]);
  await parked();
  wire.close();
  await t.throwsAsync(reply);
  await until(() => waits.size === 0);
});

test('deleting a topic ends its fetches, and its successor has neither its id nor its records', async (t) => {
  const { broker, wire, topicId, waits } = await startWithTopic(t);
  await wire.call(Produce, 9, produceRequest([batch]));
  const byName = fetchFrom(await broker.connect(), [2]);
  const byId = fetchFrom(await broker.connect(), [2], { version: 13, topicId });
  await until(() => waits.size === 2);
  await wire.call(DeleteTopics, 4, { topicNames: ['t'], timeoutMs: 10_000 });
  t.is(partitionsOf(await byName)[0].errorCode, ErrorCode.UNKNOWN_TOPIC_OR_PARTITION);
  t.is(partitionsOf(await byId)[0].errorCode, ErrorCode.UNKNOWN_TOPIC_ID);

  await createTopic(wire, 't');
  t.is(partitionsOf(await fetchFrom(wire, [0], { version: 13, topicId }))[0].errorCode, ErrorCode.UNKNOWN_TOPIC_ID);
  t.is(partitionsOf(await fetchFrom(wire, [2]))[0].errorCode, ErrorCode.OFFSET_OUT_OF_RANGE);
  t.like(await produce(wire, 't', 0, batch), { errorCode: 0, baseOffset: 0 });
});

test('a stop answers the fetches that wait', async (t) => {
  const { broker, wire, parked } = await startWithTopic(t);
  const reply = fetchFrom(wire, [0]);
  await parked();
  await broker.stop();
  t.like(partitionsOf(await reply), [{ errorCode: 0, records: NO_RECORDS }]);
});
