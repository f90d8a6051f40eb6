import test from 'ava';
import { openSqliteCatalog } from '../../../src/catalog/sqlite.ts';
import { decodeOffset } from '../../../src/coordinator/offsets/offset-record.ts';
import { Attribute, splitBatches } from '../../../src/protocol/batch.ts';
import { ErrorCode } from '../../../src/protocol/errors.ts';
import { DeleteTopics, FindCoordinator, Metadata, Produce } from '../../../src/protocol/generated/messages.ts';
import { RecordCursor } from '../../../src/protocol/record-cursor.ts';
import { FRAME_HEADER_BYTES } from '../../../src/storage/journal/format.ts';
import { deferred } from '../../../src/system/signal.ts';
import { startTestBroker } from '../../support/broker.ts';
import { FakeClock } from '../../support/fake-clock.ts';
import { batchOf, createTopic, fetchOnce, until } from '../../support/records.ts';
import { gatedDisk, isJournalWrite, isSegmentSync } from '../../support/watched-disk.ts';
import { fetchFrom, partitionsOf, produceRequest, startWithTopic } from '../records/support.ts';
import { committedOffset, describe, ends, PROTOCOLS, readCommitted, TIMEOUT_MS, Transactor } from './support.ts';

for (const protocol of PROTOCOLS) {
  test(`records and offsets appear at a commit, and never after an abort (${protocol})`, async (t) => {
    const { broker, wire, parked } = await startWithTopic(t, { partitions: 2 });
    const producer = await Transactor.start(wire, protocol);
    t.deepEqual([await producer.send('a', [0, 1]), await producer.sendOffset(5)], ['NONE', 'NONE']);
    t.deepEqual([await readCommitted(wire), await ends(wire)], [[], [0, 1]]);
    t.deepEqual([await committedOffset(wire), await committedOffset(wire, false)], ['UNSTABLE_OFFSET_COMMIT', -1]);
    const waiting = fetchFrom(await broker.connect(), [0], { isolationLevel: 1 });
    await parked();
    t.is(await producer.end(true), 'NONE');
    t.is(partitionsOf(await waiting)[0].lastStableOffset, 2);

    await producer.send('b', [0, 1]);
    await producer.sendOffset(6);
    t.is(await producer.end(false), 'NONE');
    t.deepEqual([await readCommitted(wire, 0), await readCommitted(wire, 1)], [['a'], ['a']]);
    t.deepEqual([await ends(wire), await committedOffset(wire)], [[4, 4], 5]);
    t.deepEqual(broker.logs, []);
  });

  test(`a transaction spans seals, evictions and restarts (${protocol})`, async (t) => {
    let { broker, wire } = await startWithTopic(t);
    const kept = await Transactor.start(wire, protocol, 'kept');
    const lost = await Transactor.start(wire, protocol, 'lost');
    const restart = async (evict: boolean) => {
      await broker.offload({ evict });
      await broker.stop();
      broker = await startTestBroker(t, { dataDir: broker.dataDir });
      wire = kept.wire = lost.wire = await broker.connect();
    };
    for (const round of [0, 1]) {
      t.deepEqual([await lost.send('lost'), await kept.send(`kept ${round}`)], ['NONE', 'NONE']);
      await kept.sendOffset(round);
      await restart(round === 0);
    }
    t.deepEqual([await ends(wire), await committedOffset(wire)], [[0, 4], 'UNSTABLE_OFFSET_COMMIT']);
    await lost.end(false);
    t.deepEqual([await ends(wire), await readCommitted(wire)], [[1, 5], []]);
    await kept.end(true);
    for (const step of [() => {}, () => broker.offload({ evict: true }), () => restart(true)]) {
      await step();
      t.deepEqual(await readCommitted(wire), ['kept 0', 'kept 1']);
      t.deepEqual(await readCommitted(wire, 0, 2, 1), ['kept 1']);
      t.deepEqual([await ends(wire), await committedOffset(wire)], [[6, 6], 1]);
    }
  });

  test(`a new producer aborts its predecessor's transaction and fences it (${protocol})`, async (t) => {
    const { wire } = await startWithTopic(t);
    const zombie = await Transactor.start(wire, protocol);
    await zombie.send('zombie');
    await zombie.sendOffset(1);
    const heir = new Transactor(wire, protocol);
    t.is(await heir.init(), 'NONE');
    t.deepEqual([await ends(wire), await committedOffset(wire)], [[2, 2], -1]);
    const older = [
      zombie.produce('late'),
      zombie.commitOffset(2),
      zombie.end(true, 1),
      zombie.addOffsets(1),
      zombie.init(3),
    ];
    t.deepEqual(
      new Set([...(await Promise.all(older)), ...(await zombie.add([0], 1))]),
      new Set(['INVALID_PRODUCER_EPOCH']),
    );
    const newer = [zombie.end(true), zombie.addOffsets(2), zombie.init(4)];
    t.deepEqual(new Set([...(await Promise.all(newer)), ...(await zombie.add([0], 2))]), new Set(['PRODUCER_FENCED']));
    await heir.send('heir');
    await heir.end(true);
    t.deepEqual(await readCommitted(wire), ['heir']);
  });

  test(`a commit takes one write of the journal, and is not answered before it (${protocol})`, async (t) => {
    // A frame without entries only confirms the one before it.
    const gate = gatedDisk((step) => isJournalWrite(step) && step.bytes.subarray(FRAME_HEADER_BYTES).some(Boolean));
    const { broker, wire } = await startWithTopic(t, { partitions: 3 }, { disk: gate.disk });
    const producer = await Transactor.start(wire, protocol);
    await producer.send('a', [0, 1, 2]);
    await producer.sendOffset(1);
    const before = gate.attempts;
    gate.shut();
    let reply: string | undefined;
    const ending = producer.end(true).then((name) => (reply = name));
    await until(() => gate.waiting.length > 0);
    t.deepEqual([await ends(await broker.connect()), reply], [[0, 1], undefined]);
    gate.open();
    await ending;
    t.deepEqual([(await describe(wire)).transactionState, gate.attempts - before], ['CompleteCommit', 1]);
  });
}

test('in the older protocol a write outside a transaction is refused, so that none is left hanging', async (t) => {
  const { wire } = await startWithTopic(t, { partitions: 2 });
  const producer = await Transactor.start(wire, 'older');
  await producer.send('a', [0]);
  t.deepEqual(
    [await producer.produce('b', [1], 10), await producer.commitOffset(1, 3)],
    ['INVALID_TXN_STATE', 'INVALID_TXN_STATE'],
  );
  await producer.end(true);
  t.deepEqual(
    [await producer.produce('c'), await producer.commitOffset(1)],
    ['TRANSACTION_ABORTABLE', 'TRANSACTION_ABORTABLE'],
  );
  t.deepEqual([await ends(wire, 0), await ends(wire, 1), await committedOffset(wire)], [[2, 2], [0, 0], -1]);
});

test('with KIP-890 a delayed Produce, TxnOffsetCommit or EndTxn does not reach the next transaction', async (t) => {
  const { wire } = await startWithTopic(t, { partitions: 2 });
  const producer = await Transactor.start(wire);
  await producer.send('first');
  const delayed = producer.copy();
  await producer.end(false);
  await producer.send('second', [0, 1]);
  t.deepEqual(
    [await delayed.produce('late', [1]), await delayed.commitOffset(9), await delayed.end(false)],
    ['INVALID_PRODUCER_EPOCH', 'INVALID_PRODUCER_EPOCH', 'PRODUCER_FENCED'],
  );
  await producer.end(true);
  t.deepEqual([await readCommitted(wire, 0), await readCommitted(wire, 1)], [['second'], ['second']]);
});

test('a write that waits for room in the journal does not land in the next transaction', async (t) => {
  const gate = gatedDisk(isSegmentSync);
  const { broker, wire } = await startWithTopic(t, {}, { disk: gate.disk, journalCapacityBytes: 1 << 20 });
  const producer = await Transactor.start(wire, 'older');
  gate.shut();
  const large = 'x'.repeat(220_000);
  for (let i = 0; i < 4; i++) await producer.send(large);
  const other = await broker.connect();
  const waiting = producer.copy(other).produce(large);
  // Gives the broker the turns in which to read it.
  await until(() => other.socket.writableLength === 0);
  for (let i = 0; i < 20; i++) await describe(wire);
  t.deepEqual([await producer.end(false), await producer.add([0])], ['NONE', ['NONE']]);
  gate.open();
  t.is(await waiting, 'TRANSACTION_ABORTABLE');
  await producer.end(true);
  t.deepEqual(await readCommitted(wire), []);
});

test('a transaction that is open at a restart times out with no client asking', async (t) => {
  const clock = new FakeClock();
  const { broker, wire } = await startWithTopic(t, {}, { clock });
  const producer = await Transactor.start(wire);
  await producer.send('a');
  await producer.sendOffset(1);
  await broker.stop();
  clock.advance(TIMEOUT_MS);
  const again = await (await startTestBroker(t, { dataDir: broker.dataDir }, { clock })).connect();
  await until(async () => (clock.advance(1), (await ends(again))[0] === 2));
  await until(async () => (await committedOffset(again)) === -1);
  t.deepEqual(await readCommitted(again), []);
});

test("a transaction's offset ages from its commit", async (t) => {
  const clock = new FakeClock();
  const { wire } = await startWithTopic(t, {}, { clock });
  const producer = await Transactor.start(wire);
  await producer.sendOffset(1);
  const [{ topic, partitions }] = (await describe(wire)).topics;
  const [batch] = splitBatches((await fetchOnce(wire, topic, partitions[0], 0)).records);
  const record = new RecordCursor(batch);
  record.next();
  t.like(decodeOffset(record.value), { offset: 1n, commitTimestamp: clock.now(), expireTimestamp: -1 });
});

test('a transaction ends although one of its topics has been deleted', async (t) => {
  const { broker, wire } = await startWithTopic(t);
  await createTopic(wire, 'gone');
  const producer = await Transactor.start(wire, 'older');
  await producer.add([0], 3, 'gone');
  await producer.send('a');
  await wire.call(DeleteTopics, 5, { topicNames: ['gone'] });
  t.deepEqual([await producer.end(true), await producer.send('b')], ['NONE', 'NONE']);
  t.deepEqual([await readCommitted(wire), broker.logs], [['a'], []]);
});

test('offsets that wait for their topic to be created still get their marker', async (t) => {
  const gate = deferred();
  let isHeld = false;
  async function openCatalog(path) {
    const catalog = await openSqliteCatalog(path);
    async function createTopics(rows) {
      if (rows[0].name === '__consumer_offsets') await ((isHeld = true), gate.promise);
      return catalog.createTopics(rows);
    }
    return new Proxy(catalog, { get: (_, name) => (name === 'createTopics' ? createTopics : catalog[name]) });
  }
  const { broker, wire } = await startWithTopic(t, {}, { openCatalog });
  const producer = await Transactor.start(wire);
  const committing = producer.copy(await broker.connect()).commitOffset(1);
  await until(() => isHeld);
  await producer.end(false);
  gate.resolve();
  await committing;
  await until(async () => (await describe(wire)).transactionState === 'CompleteAbort');
  t.is(await committedOffset(wire), -1);
});

test('with KIP-890 a batch that overtakes the first in a partition is refused', async (t) => {
  const { wire } = await startWithTopic(t);
  const { sender } = await Transactor.start(wire);
  const second = batchOf(['b'], { ...sender, attributes: Attribute.transactional, baseSequence: 1 });
  const { responses } = await wire.call(Produce, 12, produceRequest([second], sender));
  t.is(responses[0].partitionResponses[0].errorCode, ErrorCode.OUT_OF_ORDER_SEQUENCE_NUMBER);
});

test('a partition that does not exist keeps the others out of the transaction', async (t) => {
  const { wire } = await startWithTopic(t);
  const producer = await Transactor.start(wire, 'older');
  t.deepEqual(await producer.add([0, 1]), ['OPERATION_NOT_ATTEMPTED', 'UNKNOWN_TOPIC_OR_PARTITION']);
  t.is((await describe(wire)).transactionState, 'Empty');
});

test('TxnOffsetCommit names a topic by its id from v6, and then tells of a missing group', async (t) => {
  const { wire, topicId } = await startWithTopic(t);
  const producer = await Transactor.start(wire);
  const member = { generationIdOrMemberEpoch: 3, memberId: 'm' };
  t.is(await producer.commitOffset(1, 5, member), 'ILLEGAL_GENERATION');
  t.is(await producer.commitOffset(1, 6, member, topicId), 'GROUP_ID_NOT_FOUND');
  t.deepEqual(
    [await producer.commitOffset(1, 6), await producer.commitOffset(2, 6, {}, topicId)],
    ['UNKNOWN_TOPIC_ID', 'NONE'],
  );
});

test('FindCoordinator names this broker for a transactional id, and creates the internal topic', async (t) => {
  const { wire } = await startWithTopic(t);
  t.like(await wire.call(FindCoordinator, 3, { key: 'x', keyType: 1 }), { errorCode: 0, nodeId: 1 });
  const { topics } = await wire.call(Metadata, 9, { topics: null });
  t.like(
    topics.find(({ name }) => name === '__transaction_state'),
    { isInternal: true },
  );
});

test('in the older protocol a batch cannot overtake a first one that was turned away', async (t) => {
  const { wire } = await startWithTopic(t);
  const producer = await Transactor.start(wire, 'older');
  const { sender } = producer;
  async function write(baseSequence: number) {
    const batch = batchOf(['a'], { ...sender, attributes: Attribute.transactional, baseSequence });
    const { responses } = await wire.call(Produce, 9, produceRequest([batch], sender));
    return responses[0].partitionResponses[0].errorCode;
  }
  t.is(await write(4), ErrorCode.INVALID_TXN_STATE);
  await producer.add([0]);
  t.deepEqual([await write(5), await write(4), await write(5)], [ErrorCode.OUT_OF_ORDER_SEQUENCE_NUMBER, 0, 0]);
});

test("a deleted topic's offset in an open transaction does not hold up a new topic of that name", async (t) => {
  const { wire } = await startWithTopic(t);
  await (await Transactor.start(wire)).sendOffset(5);
  t.is(await committedOffset(wire), 'UNSTABLE_OFFSET_COMMIT');
  await wire.call(DeleteTopics, 5, { topicNames: ['t'] });
  await createTopic(wire, 't');
  await until(async () => (await committedOffset(wire)) !== 'UNSTABLE_OFFSET_COMMIT');
  t.is(await committedOffset(wire), -1);
});
