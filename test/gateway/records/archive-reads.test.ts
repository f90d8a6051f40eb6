import test, { type ExecutionContext } from 'ava';
import { ErrorCode } from '../../../src/protocol/errors.ts';
import { DeleteRecords, DeleteTopics, Produce } from '../../../src/protocol/generated/messages.ts';
import { systemClock, type Clock } from '../../../src/system/clock.ts';
import { VarveError } from '../../../src/system/errors.ts';
import { startTestBroker } from '../../support/broker.ts';
import { batchOf, produce, readValues, until } from '../../support/records.ts';
import { batchAt, fetchFrom, FOREVER_MS, gatedStore, listOffset, offsetsIn, partitionsOf } from './support.ts';
import { produceRequest, range, startWithTopic, TIME } from './support.ts';

/** No read is too slow for it. */
const patientClock: Clock = {
  now: Date.now,
  after: (delayMs, action) => systemClock.after(delayMs < 500 ? delayMs : FOREVER_MS, action),
};

/** Partition 0 is only in the archive, with an index of its own. 1 is in a local segment, and 2 is empty. */
async function startWithArchive(t: ExecutionContext, clock = systemClock) {
  const first = await startWithTopic(t, { partitions: 3 });
  for (const index of range(0, 8)) await produce(first.wire, 't', 0, batchAt([TIME + index], {}, 100_000));
  await first.broker.offload({ evict: true });
  await produce(first.wire, 't', 1, batchOf(['local']));
  await first.broker.stop();
  const store = gatedStore();
  const broker = await startTestBroker(t, { dataDir: first.broker.dataDir }, { openStore: store.openStore, clock });
  t.teardown(() => store.open());
  store.shut();
  return { broker, store, wire: await broker.connect(), held: () => until(() => store.heldReads > 0) };
}

test('one fetch serves all its archived partitions', async (t) => {
  const { broker, wire } = await startWithTopic(t, { partitions: 200 });
  const batch = batchOf(['a']);
  await wire.call(Produce, 9, produceRequest(Array(200).fill(batch)));
  await broker.offload({ evict: true });
  const reply = await fetchFrom(wire, Array(200).fill(0), { minBytes: 200 * batch.length });
  t.deepEqual(partitionsOf(reply).map(offsetsIn), Array(200).fill([0]));
});

test('a store that hangs does not keep local segments or new records from a consumer', async (t) => {
  const { broker, wire, held } = await startWithArchive(t);
  const waiting = fetchFrom(await broker.connect(), { 0: 0, 2: 0 });
  await held();
  t.deepEqual(partitionsOf(await fetchFrom(wire, [0, 0])).map(offsetsIn), [[], [0]]);
  await produce(wire, 't', 2, batchOf(['new']));
  t.deepEqual(partitionsOf(await waiting).map(offsetsIn), [[], [0]]);
});

test('a slow read gives an empty reply when the wait is over, and the records to a fetch that waits', async (t) => {
  const { broker, store, wire } = await startWithArchive(t);
  const patient = fetchFrom(await broker.connect(), [0]);
  const [hasty] = partitionsOf(await fetchFrom(wire, [0], { maxWaitMs: 0 }));
  t.like(hasty, { errorCode: 0, highWatermark: 8, records: Buffer.alloc(0) });
  store.open();
  t.deepEqual(partitionsOf(await patient).map(offsetsIn), [range(0, 8)]);
});

test('a failing store gives an error that the client retries, for its partitions only', async (t) => {
  const { store, wire } = await startWithArchive(t);
  await readValues(wire, 't', 1);
  store.open(new VarveError('unavailable', 'The store is away.'));
  const [failed, served] = partitionsOf(await fetchFrom(wire, [0, 0]));
  t.deepEqual([failed.errorCode, offsetsIn(served)], [ErrorCode.KAFKA_STORAGE_ERROR, [0]]);
  t.is(partitionsOf(await fetchFrom(wire, [0], { version: 5 }))[0].errorCode, ErrorCode.NOT_LEADER_OR_FOLLOWER);
  t.like(await listOffset(wire, TIME), { errorCode: ErrorCode.KAFKA_STORAGE_ERROR, offset: -1 });
  store.open();
  t.is((await readValues(wire, 't')).length, 8);
});

test('a missing object is reported as damage', async (t) => {
  const { store, wire } = await startWithArchive(t);
  store.open(new VarveError('missing', 'The object is gone.'));
  t.is(partitionsOf(await fetchFrom(wire, [0]))[0].errorCode, ErrorCode.CORRUPT_MESSAGE);
});

test('a topic that is deleted during a read is unknown, not damaged', async (t) => {
  const { broker, store, wire, held } = await startWithArchive(t);
  const reply = fetchFrom(await broker.connect(), [0]);
  await held();
  await wire.call(DeleteTopics, 4, { topicNames: ['t'], timeoutMs: 10_000 });
  store.open(new VarveError('missing', 'The object is gone.'));
  t.is(partitionsOf(await reply)[0].errorCode, ErrorCode.UNKNOWN_TOPIC_OR_PARTITION);
});

test('a lookup by time in a store that hangs times out', async (t) => {
  const { wire } = await startWithArchive(t);
  t.like(await listOffset(wire, TIME, { timeoutMs: 20 }), { errorCode: ErrorCode.REQUEST_TIMED_OUT, offset: -1 });
  t.like(await listOffset(wire, -1), { errorCode: 0, offset: 8 });
});

for (const maxWaitMs of [0, FOREVER_MS]) {
  test(`records that leave the tail while a fetch plans other reads are served, with a wait of ${maxWaitMs}`, async (t) => {
    const { broker, store, wire, held } = await startWithArchive(t, patientClock);
    store.open();
    await produce(wire, 't', 2, batchOf(['new']));
    await broker.offload();
    store.shut();
    const reply = fetchFrom(wire, { 0: 7, 2: 0 }, { maxWaitMs });
    await held();
    await broker.offload({ evict: true });
    store.open();
    t.deepEqual(partitionsOf(await reply).map(offsetsIn), [[7], [0]]);
  });
}

test('a committed read whose records change under it is made again, though its wait is over', async (t) => {
  const { broker, store, wire, held } = await startWithArchive(t, patientClock);
  const reply = fetchFrom(await broker.connect(), [0, 0], { maxWaitMs: 0, isolationLevel: 1 });
  await held();
  await wire.call(DeleteRecords, 2, { topics: [{ name: 't', partitions: [{ partitionIndex: 0, offset: 1 }] }] });
  store.open();
  const [deleted, served] = partitionsOf(await reply);
  t.deepEqual([deleted.errorCode, offsetsIn(served)], [ErrorCode.OFFSET_OUT_OF_RANGE, [0]]);
});
