import test from 'ava';
import { ErrorCode } from '../../../src/protocol/errors.ts';
import { CreatePartitions, DeleteRecords, DeleteTopics, Produce } from '../../../src/protocol/generated/messages.ts';
import { batchOf, createTopic, produce } from '../../support/records.ts';
import { Transactor } from '../transactions/support.ts';
import { fetchFrom, offsetsIn, partitionsOf, produceRequest, range, startWithTopic } from './support.ts';

const batch = batchOf(['a']);
const indexesOf = (reply) => partitionsOf(reply).map(({ partitionIndex }) => partitionIndex);

/** Opens a session, and gives a function that makes its next fetch. */
async function openSession(wire, offsets, common = {}) {
  const first = await fetchFrom(wire, offsets, { sessionEpoch: 0, maxWaitMs: 0, ...common });
  const { sessionId } = first;
  let epoch = 0;
  const next = (changed = {}, options = {}) =>
    fetchFrom(wire, changed, { sessionId, sessionEpoch: ++epoch, ...common, ...options });
  return { first, sessionId, next };
}

for (const version of [7, 12, 18]) {
  test(`v${version}: a fetch that lists nothing waits on its session, and hears only of changes`, async (t) => {
    const { broker, wire, topicId, parked } = await startWithTopic(t, { partitions: 3 });
    const { first, sessionId, next } = await openSession(await broker.connect(), [0, 0, 0], { version, topicId });
    t.deepEqual(indexesOf(first), [0, 1, 2]);
    t.like(await next({}, { maxWaitMs: 0 }), { errorCode: 0, sessionId });
    const reply = next();
    await parked();
    await produce(wire, 't', 1, batch);
    t.deepEqual(indexesOf(await reply), [1]);
    t.deepEqual(partitionsOf(await next()).map(offsetsIn), [[0]]);
    t.deepEqual((await next({ 1: 1 }, { maxWaitMs: 0 })).responses, []);
  });

  test(`v${version}: partitions are forgotten and added again, and an emptied session ends`, async (t) => {
    const { wire, topicId } = await startWithTopic(t, { partitions: 2 });
    await wire.call(Produce, 9, produceRequest([batch, batch]));
    const { next } = await openSession(wire, [0, 0], { version, topicId });
    const forget = (...partitions) => next({}, { forgottenTopicsData: [{ topic: 't', topicId, partitions }] });
    t.deepEqual(indexesOf(await forget(0, 7)), [1]);
    t.deepEqual(indexesOf(await next({ 0: 1 })), [1, 0]);
    t.like(await forget(0, 1), { errorCode: 0, sessionId: 0 });
    t.is((await next()).errorCode, ErrorCode.FETCH_SESSION_ID_NOT_FOUND);
  });
}

test('a wrong id, epoch or way of naming topics is refused, and the session lives until it is closed', async (t) => {
  const { wire } = await startWithTopic(t);
  const { sessionId } = await openSession(wire, [0]);
  const ask = (options) => fetchFrom(wire, {}, { sessionId, sessionEpoch: 1, maxWaitMs: 0, ...options });
  t.like(await ask({ sessionId: -5 }), { errorCode: ErrorCode.FETCH_SESSION_ID_NOT_FOUND, sessionId: 0 });
  t.is((await ask({ sessionEpoch: 2 })).errorCode, ErrorCode.INVALID_FETCH_SESSION_EPOCH);
  t.is((await ask({ version: 13 })).errorCode, ErrorCode.FETCH_SESSION_TOPIC_ID_ERROR);
  t.like(await ask({}), { errorCode: 0, sessionId });
  t.like(await ask({ sessionEpoch: -1 }), { errorCode: 0, sessionId: 0 });
  t.is((await ask({ sessionEpoch: 2 })).errorCode, ErrorCode.FETCH_SESSION_ID_NOT_FOUND);
});

test('a fetch that empties its session is still answered for the partitions that it lists', async (t) => {
  const { wire } = await startWithTopic(t);
  const { next } = await openSession(wire, [0]);
  const reply = await next([0], { maxWaitMs: 0, forgottenTopicsData: [{ topic: 't', partitions: [0] }] });
  t.deepEqual([reply.sessionId, indexesOf(reply)], [0, [0]]);
});

test('a failed partition is reported in every reply', async (t) => {
  const { wire } = await startWithTopic(t);
  const { next } = await openSession(wire, [0, 0]);
  for (const reply of [await next(), await next()]) t.deepEqual(indexesOf(reply), [1]);
});

test('partitions take turns when a reply has room for one', async (t) => {
  const { wire } = await startWithTopic(t, { partitions: 3 });
  await wire.call(Produce, 9, produceRequest([batch, batch, batch]));
  const { next } = await openSession(wire, [0, 0, 0], { maxBytes: batch.length });
  // As in Kafka, the turns start with the session's second fetch.
  for (const turn of range(0, 7)) t.deepEqual(indexesOf(await next()), [turn % 3]);
});

test('a long topic name is held once, however many partitions it lists', async (t) => {
  const { wire } = await startWithTopic(t);
  const { first, sessionId } = await openSession(wire, Array(50_000).fill(0), { topic: 'x'.repeat(32_000) });
  t.is(partitionsOf(first).length, 50_000);
  t.not(sessionId, 0);
});

test('a partition that was unknown when the session began takes its turn after the others', async (t) => {
  const { wire } = await startWithTopic(t);
  const topics = [{ topic: 't', partitions: [1, 0].map((partition) => ({ partition, partitionMaxBytes: 1 << 20 })) }];
  const { next } = await openSession(wire, {}, { topics, maxBytes: 0 });
  await wire.call(CreatePartitions, 3, { topics: [{ name: 't', count: 2, assignments: null }] });
  await wire.call(Produce, 9, produceRequest([batch, batch]));
  const reply = await next({}, { topics: [] });
  t.deepEqual(
    [indexesOf(reply), partitionsOf(reply).map(offsetsIn)],
    [
      [0, 1],
      [[0], []],
    ],
  );
});

test('under a reused topic name, only another start or end of the log is news', async (t) => {
  const { wire } = await startWithTopic(t);
  async function recreate(values: string[]) {
    await wire.call(DeleteTopics, 4, { topicNames: ['t'] });
    await createTopic(wire, 't');
    await produce(wire, 't', 0, batchOf(values));
  }
  await produce(wire, 't', 0, batch);
  await (await Transactor.start(wire)).send('open');
  const { first, next } = await openSession(wire, [2], { maxWaitMs: 0 });
  t.like(partitionsOf(first), [{ highWatermark: 2, lastStableOffset: 1 }]);
  await recreate(['a', 'b']);
  t.deepEqual(indexesOf(await next()), []);
  await wire.call(DeleteRecords, 2, { topics: [{ name: 't', partitions: [{ partitionIndex: 0, offset: 2 }] }] });
  t.like(partitionsOf(await next()), [{ logStartOffset: 2, highWatermark: 2 }]);
  await recreate(['a', 'b', 'c']);
  t.like(partitionsOf(await next({ 0: 3 })), [{ logStartOffset: 0, highWatermark: 3 }]);
});
