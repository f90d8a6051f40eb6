import { randomBytes } from 'node:crypto';
import test, { type ExecutionContext } from 'ava';
import { TURN_MS } from '../../../src/gateway/turn.ts';
import { Attribute, BatchField, batchMaxTimestamp, Compression } from '../../../src/protocol/batch.ts';
import { ErrorCode } from '../../../src/protocol/errors.ts';
import { Produce } from '../../../src/protocol/generated/messages.ts';
import { BATCHES_BEFORE_THREAD, type StartCheckThread } from '../../../src/storage/check-ahead.ts';
import { systemClock } from '../../../src/system/clock.ts';
import { deferred } from '../../../src/system/signal.ts';
import { startTestBroker } from '../../support/broker.ts';
import { batchOf, createTopic, fetchOnce, produce, readValues, until } from '../../support/records.ts';
import { readCommitted, Transactor } from '../transactions/support.ts';
import { edited, listOffset, produceRequest, range, startWithTopic, TIME } from './support.ts';

const PADDING = randomBytes(3000).toString('base64');
const packed = (value: unknown, options = {}, time = TIME) =>
  batchOf([`${value} ${PADDING}`], { compression: Compression.lz4, ...options }, time);
const unpadded = (values: string[]) => values.map((value) => value.split(' ')[0]);

/** A broker whose checking thread has started. It stands in for that thread, and checks every `nth` offer at once. */
async function startChecking(t: ExecutionContext, nth = 1, options = {}, ports = {}) {
  const thread = { offers: 0, ended: deferred(), onOffer: () => {}, onWithdraw: () => {} };
  const startCheckThread: StartCheckThread = (board) => {
    const offer = board.offer.bind(board);
    board.offer = (...args) => {
      offer(...args);
      if (++thread.offers % nth === 0) board.checkNewest();
      thread.onOffer();
    };
    const withdraw = board.withdraw.bind(board);
    board.withdraw = (slot) => (thread.onWithdraw(), withdraw(slot));
    return { run: () => thread.ended.promise, close: async () => thread.ended.resolve() };
  };
  const started = await startWithTopic(t, options, { startCheckThread, ...ports });
  await createTopic(started.wire, 'warm');
  const batch = packed('');
  await Promise.all(range(0, BATCHES_BEFORE_THREAD + 5).map(() => produce(started.wire, 'warm', 0, batch)));
  thread.offers = 0;
  return { ...started, thread };
}

test('writes keep their order, whichever thread checks them and whatever lies between', async (t) => {
  const { wire, thread } = await startChecking(t, 3, { partitions: 30 });
  const replies = range(0, 300).map((step) => {
    const batches = range(0, 1 + Math.floor(step / 10)).map((index) => {
      const options = { producerId: 1, producerEpoch: 0, baseSequence: step - index * 10 };
      return step % 5 === 2 || (step + index) % 31 === 0 ? batchOf([`${step}`], options) : packed(step, options);
    });
    return step % 7 === 3
      ? wire.send(Produce, 9, produceRequest(batches, { acks: 0 }))
      : wire.call(Produce, 9, produceRequest(batches));
  });
  await Promise.all(replies);
  for (const index of [0, 1, 29]) {
    t.deepEqual(unpadded(await readValues(wire, 't', index)), range(index * 10, 300).map(String));
  }
  t.true(thread.offers > 1000);
});

test('acks=0 records on offer are kept when the producer leaves at once', async (t) => {
  const { broker, wire } = await startChecking(t, 2);
  const producer = await broker.connect();
  for (const step of range(0, 400)) producer.send(Produce, 7, produceRequest([packed(step)], { acks: 0 }));
  producer.socket.end();
  await until(async () => (await listOffset(wire, -1)).offset === 400);
  t.deepEqual(unpadded(await readValues(wire, 't')), range(0, 400).map(String));
});

test('a batch on offer gets the same answer as one that is not', async (t) => {
  const { wire, thread } = await startChecking(t);
  const plainWire = await (await startTestBroker(t)).connect();
  const twoRecords = (batch: Buffer) => {
    batch.writeInt32BE(2, BatchField.recordCount);
    batch.writeInt32BE(1, BatchField.lastOffsetDelta);
  };
  const cases: [ErrorCode, Buffer, object?][] = [
    [ErrorCode.CORRUPT_MESSAGE, packed('a').fill(0, BatchField.crc, BatchField.crc + 4)],
    [ErrorCode.INVALID_RECORD, edited((batch) => batch.fill(0xff, 61), packed('a'))],
    [ErrorCode.INVALID_RECORD, edited(twoRecords, packed('a'))],
    [ErrorCode.INVALID_RECORD, Buffer.concat([packed('a'), packed('b')])],
    [ErrorCode.INVALID_RECORD, packed('a'), { 'cleanup.policy': 'compact' }],
    [ErrorCode.INVALID_RECORD, packed('a'), { 'max.decompressed.message.bytes': 1000 }],
    [ErrorCode.INVALID_TIMESTAMP, packed('a'), { 'message.timestamp.before.max.ms': 1000 }],
    [ErrorCode.INVALID_TIMESTAMP, packed('a', {}, 2 * TIME)],
    [ErrorCode.MESSAGE_TOO_LARGE, packed('a'), { 'max.message.bytes': 1000 }],
    [ErrorCode.MESSAGE_TOO_LARGE, batchOf([PADDING, 'x'.repeat(65 << 20)], { compression: Compression.zstd })],
  ];
  for (const [index, [errorCode, batch, configs]] of cases.entries()) {
    const answers = [wire, plainWire].map(async (each) => {
      await createTopic(each, `t${index}`, 1, configs);
      const reply = await produce(each, `t${index}`, 0, batch);
      return [reply.errorCode, reply.recordErrors.length, reply.errorMessage.replace(/range.*/, '')];
    });
    const [offered, plain] = await Promise.all(answers);
    t.deepEqual(offered, plain);
    t.is(offered[0], errorCode, `case ${index}`);
  }
  t.is(thread.offers, cases.length);
});

test('a false highest time is mended from what the thread found', async (t) => {
  const { wire } = await startChecking(t);
  const misstate = (batch: Buffer) => batch.writeBigInt64BE(7n, BatchField.maxTimestamp);
  await produce(wire, 't', 0, edited(misstate, packed('a')));
  t.is(batchMaxTimestamp((await fetchOnce(wire, 't', 0, 0)).records), TIME);
});

test('a batch that the thread has passed is still refused if its transaction has ended', async (t) => {
  const { wire } = await startChecking(t);
  const transactor = await Transactor.start(wire);
  const { sender } = transactor;
  const send = async (baseSequence: number) => {
    const batch = packed(baseSequence, { ...sender, baseSequence, attributes: Attribute.transactional });
    return (await wire.call(Produce, 12, produceRequest([batch], sender as object))).responses[0].partitionResponses[0];
  };
  t.like(await Promise.all([send(0), send(1)]), [{ baseOffset: 0 }, { baseOffset: 1 }]);
  await transactor.end(true);
  t.like(await send(2), { errorCode: ErrorCode.INVALID_PRODUCER_EPOCH });
  t.deepEqual(unpadded(await readCommitted(wire)), ['0', '1']);
});

test('writes go on when the thread fails with batches on offer', async (t) => {
  const { broker, wire, thread } = await startChecking(t, Infinity);
  thread.onOffer = () => thread.ended.reject(new Error('out of memory'));
  await Promise.all(range(0, 20).map((step) => produce(wire, 't', 0, packed(step))));
  const { offers } = thread;
  await produce(wire, 't', 0, packed(20));
  t.deepEqual(unpadded(await readValues(wire, 't')), range(0, 21).map(String));
  t.is(thread.offers, offers);
  t.is(broker.logs.filter(({ msg }) => msg.includes('check compressed batches')).length, 1);
});

test('a stop with batches on offer keeps exactly those that it acknowledges', async (t) => {
  const { broker, wire, thread } = await startChecking(t, 2);
  thread.onOffer = () => void (thread.offers === 100 && broker.stop());
  const replies = await Promise.allSettled(range(0, 200).map((step) => produce(wire, 't', 0, packed(step))));
  await broker.stop();
  await thread.ended.promise;
  const acknowledged = replies.flatMap((reply, step) => (reply['value']?.errorCode === 0 ? [`${step}`] : []));
  const again = await startTestBroker(t, { dataDir: broker.dataDir });
  t.deepEqual(unpadded(await readValues(await again.connect(), 't')), acknowledged);
  await again.stop();
});

test('a run of offered requests gives way to other work when its turn is over', async (t) => {
  const clock = { nowMs: Date.now(), now: () => clock.nowMs, after: systemClock.after };
  const { wire, thread } = await startChecking(t, Infinity, {}, { clock });
  const turns = new Set<number>();
  let turn = 0;
  let ticker = setImmediate(function tick() {
    turn++;
    ticker = setImmediate(tick);
  });
  t.teardown(() => clearImmediate(ticker));
  thread.onWithdraw = () => {
    turns.add(turn);
    clock.nowMs += TURN_MS + 1;
  };
  await Promise.all(range(0, 20).map((step) => produce(wire, 't', 0, packed(step))));
  t.true(turns.size >= 20);
});
