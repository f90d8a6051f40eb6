import test from 'ava';
import { ErrorCode } from '../../../src/protocol/errors.ts';
import { InitProducerId } from '../../../src/protocol/generated/messages.ts';
import { startTestBroker } from '../../support/broker.ts';
import { batchOf, produce, readValues, until } from '../../support/records.ts';
import { gatedDisk, isJournalWrite } from '../../support/watched-disk.ts';
import { listOffset, range, startWithTopic } from './support.ts';

const OUT_OF_ORDER = { errorCode: ErrorCode.OUT_OF_ORDER_SEQUENCE_NUMBER, baseOffset: -1 };

/** Sends two records. */
const send = (wire, baseSequence: number, producerEpoch = 0, producerId = 7) =>
  produce(wire, 't', 0, batchOf(['a', 'b'], { producerId, producerEpoch, baseSequence }));

test('a retry of any of the last five batches gets its first offset, also after a restart', async (t) => {
  const { broker, wire } = await startWithTopic(t);
  for (const index of range(0, 6)) await send(wire, 2 * index);
  async function retry(connection) {
    for (const index of range(1, 6)) t.like(await send(connection, 2 * index), { errorCode: 0, baseOffset: 2 * index });
    for (const sequence of [0, 9, 13]) t.like(await send(connection, sequence), OUT_OF_ORDER);
    t.is((await listOffset(connection, -1)).offset, 12);
  }
  await retry(wire);
  await broker.stop();
  await retry(await (await startTestBroker(t, { dataDir: broker.dataDir })).connect());
});

test('a retry is answered only once the original is durable', async (t) => {
  const gate = gatedDisk(isJournalWrite);
  const { broker, wire } = await startWithTopic(t, {}, { disk: gate.disk });
  const [second, observer] = [await broker.connect(), await broker.connect()];
  gate.shut();
  const original = send(wire, 0);
  await until(() => gate.waiting.length > 0);
  const retry = send(second, 0);
  for (let turn = 0; turn < 5; turn++) await listOffset(observer, -1);
  t.is(second.socket.bytesRead, 0);
  gate.open();
  t.like(await Promise.all([original, retry]), [{ baseOffset: 0 }, { baseOffset: 0 }]);
  t.deepEqual(await readValues(wire, 't'), ['a', 'b']);
});

test('a new epoch starts at sequence 0 and fences the old one, but no other producer', async (t) => {
  const { wire } = await startWithTopic(t);
  await send(wire, 0);
  t.like(await send(wire, 2, 1), OUT_OF_ORDER);
  t.like(await send(wire, 0, 1), { errorCode: 0, baseOffset: 2 });
  t.like(await send(wire, 2, 0), { errorCode: ErrorCode.INVALID_PRODUCER_EPOCH, baseOffset: -1 });
  t.like(await send(wire, 40, 0, 8), { errorCode: 0, baseOffset: 4 });
});

test('sequences wrap to 0, also inside a batch', async (t) => {
  const { wire } = await startWithTopic(t);
  const highest = 2 ** 31 - 1;
  const replies = [];
  for (const sequence of [highest, 1, highest]) replies.push(await send(wire, sequence));
  for (const sequence of [highest - 1, 0]) replies.push(await send(wire, sequence, 0, 8));
  t.deepEqual(
    replies.map(({ baseOffset }) => baseOffset),
    [0, 2, 0, 4, 6],
  );
});

test('InitProducerId gives a new id in every version, and none twice across a restart', async (t) => {
  const ids = new Set();
  let dataDir;
  for (const round of [1, 2]) {
    const broker = await startTestBroker(t, { dataDir });
    const wire = await broker.connect();
    for (const version of range(0, 6)) {
      const reply = await wire.call(InitProducerId, version, { transactionalId: null });
      t.like(reply, { errorCode: 0, producerEpoch: 0 });
      ids.add(reply.producerId);
    }
    t.is(ids.size, 6 * round);
    dataDir = broker.dataDir;
    await broker.stop();
  }
});

test('InitProducerId refuses an empty transactional id, and an id without its epoch', async (t) => {
  const wire = await (await startTestBroker(t)).connect();
  for (const request of [{ transactionalId: '' }, { transactionalId: null, producerId: 5 }]) {
    t.like(await wire.call(InitProducerId, 4, request), { errorCode: ErrorCode.INVALID_REQUEST, producerId: -1 });
  }
  const bumped = await wire.call(InitProducerId, 4, { transactionalId: null, producerId: 5, producerEpoch: 3 });
  t.like(bumped, { errorCode: 0, producerEpoch: 0 });
});
