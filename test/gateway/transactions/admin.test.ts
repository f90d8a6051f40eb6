import test from 'ava';
import { ErrorCode, errorName } from '../../../src/protocol/errors.ts';
import * as api from '../../../src/protocol/generated/messages.ts';
import { startTestBroker } from '../../support/broker.ts';
import { FakeClock } from '../../support/fake-clock.ts';
import { batchOf, produce } from '../../support/records.ts';
import { startWithTopic } from '../records/support.ts';
import { committedOffset, describe, ends, readCommitted, TIMEOUT_MS, Transactor } from './support.ts';

async function producersOf(wire, name = 't', partitionIndexes = [0]) {
  return (await wire.call(api.DescribeProducers, 0, { topics: [{ name, partitionIndexes }] })).topics[0].partitions;
}

async function mark(wire, marker, name = 't', index = 0) {
  const markers = [{ transactionResult: false, topics: [{ name, partitionIndexes: [index] }], ...marker }];
  return errorName((await wire.call(api.WriteTxnMarkers, 2, { markers })).markers[0].topics[0].partitions[0].errorCode);
}

test('an open transaction is described by its coordinator and by its partitions', async (t) => {
  const clock = new FakeClock();
  const { wire } = await startWithTopic(t, {}, { clock });
  const producer = await Transactor.start(wire);
  await producer.send('a');
  await producer.end(true);
  await producer.send('b');
  const { producerId } = producer;
  t.like(await describe(wire), {
    ...{ transactionState: 'Ongoing', producerId, producerEpoch: 1, topics: [{ topic: 't', partitions: [0] }] },
    ...{ transactionTimeoutMs: TIMEOUT_MS, transactionStartTimeMs: clock.now() },
  });
  t.like(await producersOf(wire, 't', [0, 1]), [
    { activeProducers: [{ producerId, producerEpoch: 1, lastSequence: 0, currentTxnStartOffset: 2 }] },
    { errorCode: ErrorCode.UNKNOWN_TOPIC_OR_PARTITION },
  ]);
  t.like(await producersOf(wire, 'a b'), [{ errorCode: ErrorCode.INVALID_TOPIC_EXCEPTION }]);
  t.is((await describe(wire, 'other')).errorCode, ErrorCode.TRANSACTIONAL_ID_NOT_FOUND);
});

test('transactions are listed by state, producer, age and pattern', async (t) => {
  const clock = new FakeClock();
  const { wire } = await startWithTopic(t, {}, { clock });
  const [old, young, idle] = await Promise.all(
    ['a-old', 'a-young', 'idle'].map((id) => Transactor.start(wire, 'older', id)),
  );
  await old.send('a');
  clock.advance(1000);
  await young.send('a');
  const list = (filters) => wire.call(api.ListTransactions, 2, filters);
  const ids = async (filters) => (await list(filters)).transactionStates.map((each) => each.transactionalId).sort();
  t.deepEqual(await ids({}), ['a-old', 'a-young', 'idle']);
  t.deepEqual(await ids({ stateFilters: ['Ongoing'], durationFilter: 500 }), ['a-old']);
  t.deepEqual(await ids({ producerIdFilters: [idle.producerId] }), ['idle']);
  t.deepEqual(
    [await ids({ transactionalIdPattern: 'a-.*' }), await ids({ transactionalIdPattern: 'a-' })],
    [['a-old', 'a-young'], []],
  );
  t.like(await list({ stateFilters: ['Lost'] }), { unknownStateFilters: ['Lost'], transactionStates: [] });
});

test('no pattern holds the broker up', async (t) => {
  const { wire } = await startWithTopic(t);
  await Transactor.start(wire, 'older', `${'a'.repeat(30_000)}!`);
  const list = (transactionalIdPattern) => wire.call(api.ListTransactions, 2, { transactionalIdPattern });
  t.like(await list('(a+)+'), { errorCode: 0, transactionStates: [] });
  for (const pattern of ['(', '(a?){1000}', 'a'.repeat(5000)]) {
    t.is((await list(pattern)).errorCode, ErrorCode.INVALID_REGULAR_EXPRESSION);
  }
});

test("an operator's marker ends a transaction in one partition, unless it is stale", async (t) => {
  const { wire } = await startWithTopic(t);
  const producer = await Transactor.start(wire);
  await producer.send('a');
  await producer.end(true);
  await producer.send('b');
  await producer.sendOffset(1);
  const [marker] = (await producersOf(wire))[0].activeProducers;
  t.is(await mark(wire, { ...marker, producerEpoch: 0 }), 'INVALID_PRODUCER_EPOCH');
  t.is(await mark(wire, { ...marker, transactionVersion: 2 }), 'INVALID_PRODUCER_EPOCH');
  t.is(await mark(wire, { ...marker, coordinatorEpoch: -1 }), 'TRANSACTION_COORDINATOR_FENCED');
  t.is(await mark(wire, marker, 't', 1), 'UNKNOWN_TOPIC_OR_PARTITION');
  t.is(await mark(wire, { ...marker, producerEpoch: 9 }), 'NONE');
  t.deepEqual([await readCommitted(wire), await ends(wire)], [['a'], [4, 4]]);

  const { topic, partitions } = (await describe(wire)).topics.find((each) => each.topic !== 't');
  t.is(await mark(wire, { ...marker, producerEpoch: 9 }, topic, partitions[0]), 'NONE');
  t.is(await committedOffset(wire), -1);
  t.deepEqual([await producer.end(false), await producer.init()], ['NONE', 'NONE']);
});

test('AddPartitionsToTxn from v4 adds or only checks', async (t) => {
  const { wire } = await startWithTopic(t, { partitions: 2 });
  const { sender } = await Transactor.start(wire);
  const transactions = [
    { ...sender, topics: [{ name: 't', partitions: [0] }] },
    { ...sender, topics: [{ name: 't', partitions: [0, 1] }], verifyOnly: true },
  ];
  const { resultsByTransaction } = await wire.call(api.AddPartitionsToTxn, 5, { transactions });
  t.deepEqual(
    resultsByTransaction.map(({ topicResults }) =>
      topicResults[0].resultsByPartition.map((each) => each.partitionErrorCode),
    ),
    [[0], [0, ErrorCode.TRANSACTION_ABORTABLE]],
  );
});

test('OffsetDelete removes an offset, and tells of what does not exist', async (t) => {
  const { wire } = await startWithTopic(t);
  const topics = [{ name: 't', partitions: [{ partitionIndex: 0 }, { partitionIndex: 1 }] }];
  const remove = (groupId) => wire.call(api.OffsetDelete, 0, { groupId, topics });
  t.like(
    [await remove(''), await remove('g')],
    [{ errorCode: ErrorCode.INVALID_GROUP_ID }, { errorCode: ErrorCode.GROUP_ID_NOT_FOUND }],
  );
  const producer = await Transactor.start(wire);
  await producer.sendOffset(1);
  await producer.end(true);
  t.like((await remove('g')).topics[0].partitions, [
    { errorCode: 0 },
    { errorCode: ErrorCode.UNKNOWN_TOPIC_OR_PARTITION },
  ]);
  t.is(await committedOffset(wire), -1);
});

test("a producer's last time is that of its last batch, or of the marker after it", async (t) => {
  const clock = new FakeClock();
  const { wire } = await startWithTopic(t, {}, { clock });
  const topics = [{ name: 't', partitionIndexes: [0] }];
  const lastTime = async () =>
    (await wire.call(api.DescribeProducers, 0, { topics })).topics[0].partitions[0].activeProducers[0].lastTimestamp;
  await produce(wire, 't', 0, batchOf(['a'], { producerId: 7, producerEpoch: 0, baseSequence: 0 }, 1234));
  t.is(await lastTime(), 1234);
  await mark(wire, { producerId: 7, producerEpoch: 0, coordinatorEpoch: 0 });
  t.is(await lastTime(), clock.now());
});

test("a plain write after a marker gives the producer its time, and a restart changes no one's", async (t) => {
  const clock = new FakeClock();
  const { broker, wire } = await startWithTopic(t, {}, { clock });
  const write = (producerId: number, baseSequence: number) =>
    produce(wire, 't', 0, batchOf(['a'], { producerId, producerEpoch: 0, baseSequence }, 1000 + baseSequence));
  for (const producerId of [7, 8]) {
    for (const sequence of [0, 1, 2, 3, 4]) await write(producerId, sequence);
    for (const coordinatorEpoch of [0, 1]) await mark(wire, { producerId, producerEpoch: 0, coordinatorEpoch });
  }
  // The markers push none of the five batches out that a retry may repeat.
  t.like(await write(7, 0), { errorCode: 0, baseOffset: 0 });
  await write(7, 5);
  const activeProducers = [
    { producerId: 7, lastSequence: 5, lastTimestamp: 1005, coordinatorEpoch: 1 },
    { producerId: 8, lastSequence: 4, lastTimestamp: clock.now() },
  ];
  t.like(await producersOf(wire), [{ activeProducers }]);
  await broker.stop();
  const restarted = await startTestBroker(t, { dataDir: broker.dataDir }, { clock });
  t.like(await producersOf(await restarted.connect()), [{ activeProducers }]);
});
