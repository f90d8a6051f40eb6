import test from 'ava';
import { Attribute, batchAttributes, BatchField, batchLeaderEpoch } from '../../../src/protocol/batch.ts';
import { batchMaxTimestamp, Compression, computeBatchCrc } from '../../../src/protocol/batch.ts';
import { deflate } from '../../../src/protocol/compression.ts';
import { ErrorCode } from '../../../src/protocol/errors.ts';
import { ApiVersions, Produce } from '../../../src/protocol/generated/messages.ts';
import { systemClock } from '../../../src/system/clock.ts';
import { batchOf, createTopic, fetchOnce, produce, readValues, until } from '../../support/records.ts';
import { gatedDisk, isJournalWrite } from '../../support/watched-disk.ts';
import { batchAt, edited, listOffset, produceRequest, range, startWithTopic, TIME } from './support.ts';

const written = ({ responses }) => responses[0].partitionResponses;

test('every version from 3 appends, with acks 1 and all, and the older ones are refused', async (t) => {
  const { wire, topicId } = await startWithTopic(t);
  const values = [];
  for (const version of range(0, 14)) {
    for (const acks of [1, -1]) {
      const value = `${version} ${acks}`;
      const [reply] = written(await wire.call(Produce, version, produceRequest([batchOf([value])], { topicId, acks })));
      if (version < 3) t.like(reply, { errorCode: ErrorCode.UNSUPPORTED_VERSION, baseOffset: -1 });
      else t.like(reply, { errorCode: 0, baseOffset: values.push(value) - 1, logAppendTimeMs: -1 });
    }
  }
  t.deepEqual(await readValues(wire, 't'), values);
});

test('acks=0 gets no reply, and its records are kept even if the producer leaves at once', async (t) => {
  const { broker, wire } = await startWithTopic(t);
  const producer = await broker.connect();
  const values = range(0, 2000).map((index) => String(index).padEnd(200));
  for (const value of values) producer.send(Produce, 7, produceRequest([batchOf([value])], { acks: 0 }));
  producer.socket.end();
  await until(async () => (await listOffset(wire, -1)).offset === values.length);
  t.deepEqual(await readValues(wire, 't'), values);
  t.is(producer.socket.bytesRead, 0);
});

test('a failed write with acks=0 closes its connection', async (t) => {
  const { broker, wire } = await startWithTopic(t);
  wire.send(Produce, 7, produceRequest([batchOf(['a'])], { acks: 0, name: 'absent' }));
  await t.throwsAsync(wire.call(ApiVersions, 0, {}));
  t.is(broker.logs.filter(({ msg }) => msg.includes('UNKNOWN_TOPIC_OR_PARTITION')).length, 1);
});

test('pipelined writes keep their order across other APIs, acks=0 and partitions that must be loaded', async (t) => {
  const { wire } = await startWithTopic(t, { partitions: 40 });
  const checks = range(0, 400).map(async (step) => {
    const batches = range(0, 1 + Math.floor(step / 10)).map((index) => batchOf([`${step} ${index}`.padEnd(300)]));
    if (step % 7 === 3) return void wire.send(Produce, 9, produceRequest(batches, { acks: 0 }));
    const reply = wire.call(Produce, 9, produceRequest(batches));
    const end = step % 5 === 0 ? listOffset(wire, -1) : undefined;
    const offsets = written(await reply).map(({ baseOffset }) => baseOffset);
    t.deepEqual(
      offsets,
      batches.map((_, index) => step - 10 * index),
    );
    if (end) t.is((await end).offset, step + 1);
  });
  await Promise.all(checks);
  const expected = range(200, 400).map((step) => `${step} 20`.padEnd(300));
  t.deepEqual(await readValues(wire, 't', 20), expected);
});

test('later writes are taken in during a sync, and none is answered or shown before it', async (t) => {
  const gate = gatedDisk(isJournalWrite);
  const { broker, wire } = await startWithTopic(t, {}, { disk: gate.disk });
  await produce(wire, 't', 0, batchOf(['first']));
  gate.shut();
  const readBefore = wire.socket.bytesRead;
  const replies = range(0, 1500).map((index) => produce(wire, 't', 0, batchOf([String(index)])));
  await until(() => gate.waiting.length > 0);
  t.like(await fetchOnce(await broker.connect(), 't', 0, 1), { highWatermark: 1, records: Buffer.alloc(0) });
  t.is(wire.socket.bytesRead, readBefore);
  const attemptsBefore = gate.attempts;
  gate.open();
  const offsets = (await Promise.all(replies)).map(({ baseOffset }) => baseOffset);
  t.deepEqual(offsets, range(1, 1501));
  t.true(gate.attempts - attemptsBefore < 750);
});

test('a request that takes long to check is spread over turns of the event loop', async (t) => {
  let nowMs = TIME;
  let turn = 0;
  let isCounting = false;
  // Time runs only while it is looked at, as if each batch were slow.
  function now() {
    if (!isCounting) setImmediate(() => ((isCounting = false), turn++));
    isCounting = true;
    return (nowMs += 20);
  }
  const { wire } = await startWithTopic(t, { partitions: 200 }, { clock: { ...systemClock, now } });
  const request = produceRequest(Array(200).fill(batchOf(['a'])));
  for (const baseOffset of [0, 1]) {
    turn = 0;
    t.like(written(await wire.call(Produce, 9, request)), Array(200).fill({ errorCode: 0, baseOffset }));
    t.true(turn > 50);
  }
});

test('one partition of a request fails alone, with offset -1', async (t) => {
  const { wire } = await startWithTopic(t, { partitions: 3 });
  const reply = await wire.call(Produce, 9, produceRequest([batchOf(['a']), null, batchOf(['b']), batchOf(['c'])]));
  t.like(written(reply), [
    { errorCode: 0, baseOffset: 0 },
    { errorCode: ErrorCode.INVALID_RECORD, baseOffset: -1 },
    { errorCode: 0, baseOffset: 0 },
    { errorCode: ErrorCode.UNKNOWN_TOPIC_OR_PARTITION, baseOffset: -1 },
  ]);
  const byId = produceRequest([batchOf(['a'])], { topicId: 'AQAAAAAAAAAAAAAAAAAAAA' });
  t.is(written(await wire.call(Produce, 13, byId))[0].errorCode, ErrorCode.UNKNOWN_TOPIC_ID);
});

test("a batch's leader epoch is overwritten, and a misstated highest time is corrected", async (t) => {
  const { wire } = await startWithTopic(t);
  const batch = batchAt([TIME, TIME + 9, TIME + 1]);
  batch.writeInt32BE(77, BatchField.leaderEpoch);
  const misstated = edited(() => batch.writeBigInt64BE(5n, BatchField.maxTimestamp), batch);
  await produce(wire, 't', 0, misstated);
  const { records } = await fetchOnce(wire, 't', 0, 0);
  t.deepEqual([batchLeaderEpoch(records), batchMaxTimestamp(records)], [0, TIME + 9]);
  t.is(records.readUInt32BE(BatchField.crc), computeBatchCrc(records));
});

test("LogAppendTime puts the broker's time in the reply and the batch, whatever time the producer gave", async (t) => {
  const { wire } = await startWithTopic(t, { configs: { 'message.timestamp.type': 'LogAppendTime' } });
  const startMs = Date.now();
  const { logAppendTimeMs } = await produce(wire, 't', 0, batchAt([3 * TIME, 1], { compression: Compression.gzip }));
  t.true(logAppendTimeMs >= startMs && logAppendTimeMs <= Date.now());
  const { records } = await fetchOnce(wire, 't', 0, 0);
  t.is(batchAttributes(records), Attribute.logAppendTime | Compression.gzip);
  t.is(records.readUInt32BE(BatchField.crc), computeBatchCrc(records));
  t.like(await listOffset(wire, 2), { offset: 0, timestamp: logAppendTimeMs });
});

function rawSnappy(values: string[]) {
  const plain = batchOf(values);
  // One block, without the framing's header and the block's size.
  const batch = Buffer.concat([plain.subarray(0, 61), deflate(Compression.snappy, plain.subarray(61)).subarray(20)]);
  batch.writeInt32BE(batch.length - 12, BatchField.length);
  return edited(() => batch.writeInt16BE(Compression.snappy, BatchField.attributes), batch);
}

test("every codec, and Snappy in both framings, is stored as it came or in the topic's compression.type", async (t) => {
  const { wire } = await startWithTopic(t);
  const values = ['a'.repeat(500), 'b'];
  const given = [
    ...Object.values(Compression).map((compression) => batchOf(values, { compression })),
    rawSnappy(values),
  ];
  const { none, ...codecs } = Compression;
  for (const [type, wanted] of Object.entries({ producer: undefined, uncompressed: none, ...codecs })) {
    await createTopic(wire, type, given.length, { 'compression.type': type });
    await wire.call(Produce, 9, produceRequest(given, { name: type }));
    for (const [index, batch] of given.entries()) {
      const { records } = await fetchOnce(wire, type, index, 0);
      t.deepEqual(await readValues(wire, type, index), values);
      t.is(batchAttributes(records), wanted ?? batchAttributes(batch));
      t.is(records.readUInt32BE(BatchField.crc), computeBatchCrc(records));
      if (batchAttributes(records) === batchAttributes(batch)) t.deepEqual(records.subarray(16), batch.subarray(16));
    }
  }
});

test('the highest producer id and time that the format allows do not stop sealing', async (t) => {
  const configs = { 'message.timestamp.after.max.ms': '9223372036854775807' };
  const { broker, wire } = await startWithTopic(t, { configs });
  const highest = 2 ** 63;
  const batches = [
    batchOf(['id'], { producerId: highest, producerEpoch: 0, baseSequence: 0 }),
    batchOf(['id'], { producerId: 2 ** 60, producerEpoch: 0, baseSequence: 0 }),
    batchOf(['time'], {}, highest),
    batchOf(['time'], {}, 2 ** 60),
  ];
  let count = 0;
  for (const batch of batches) if ((await produce(wire, 't', 0, batch)).errorCode === 0) count++;
  await broker.offload({ evict: true });
  t.is((await readValues(wire, 't')).length, count);
});
