import test from 'ava';
import { Attribute, BatchField, Compression } from '../../../src/protocol/batch.ts';
import { buildBatch } from '../../../src/protocol/build-batch.ts';
import { ErrorCode } from '../../../src/protocol/errors.ts';
import { FindCoordinator, Produce } from '../../../src/protocol/generated/messages.ts';
import { batchOf, createTopic, produce, readValues } from '../../support/records.ts';
import { batchAt, edited, produceRequest, range, startWithTopic, TIME } from './support.ts';

const good = batchOf(['a', 'b']);
const withInt = (at: number, value: number) => edited((batch) => batch.writeInt32BE(value, at));
const withByte = (at: number, value: number) => edited((batch) => (batch[at] = value));
const counted = (count: number) =>
  edited((batch) => batch.writeInt32BE(count - 1, BatchField.lastOffsetDelta), withInt(BatchField.recordCount, count));
const transactional = batchOf(['a'], { attributes: Attribute.transactional, producerId: 5, baseSequence: 0 });

const cases: [string, keyof typeof ErrorCode, Buffer | null, object?][] = [
  ['null records', 'INVALID_RECORD', null],
  ['no bytes', 'INVALID_RECORD', Buffer.alloc(0)],
  ['part of a batch', 'INVALID_RECORD', good.subarray(0, 70)],
  ['two batches', 'INVALID_RECORD', Buffer.concat([good, good])],
  ['zeros after a batch', 'CORRUPT_MESSAGE', Buffer.concat([good, Buffer.alloc(30)])],
  ['a wrong CRC', 'CORRUPT_MESSAGE', Buffer.from(good).fill(1, 70, 71)],
  ['an old format', 'INVALID_RECORD', withByte(BatchField.magic, 1)],
  ['an unknown format', 'CORRUPT_MESSAGE', withByte(BatchField.magic, 3)],
  ['a base offset', 'INVALID_RECORD', withByte(7, 5)],
  ['a negative length', 'CORRUPT_MESSAGE', withInt(BatchField.length, -1)],
  ['half a header', 'CORRUPT_MESSAGE', withInt(BatchField.length, 30).subarray(0, 42)],
  ['a count at odds with the last delta', 'INVALID_RECORD', withInt(BatchField.recordCount, 3)],
  ['fewer records than counted', 'INVALID_RECORD', counted(2 ** 31 - 1)],
  ['more records than counted', 'INVALID_RECORD', counted(1)],
  ['no records', 'INVALID_RECORD', batchOf([])],
  ['a wrong offset delta', 'INVALID_RECORD', withByte(64, 4)],
  ['a control batch', 'INVALID_RECORD', batchOf(['a'], { attributes: Attribute.control })],
  ['a producer without a sequence', 'INVALID_RECORD', batchOf(['a'], { producerId: 5, producerEpoch: 0 })],
  ['a transaction without an id', 'TRANSACTIONAL_ID_AUTHORIZATION_FAILED', transactional],
  ['a transaction', 'INVALID_PRODUCER_ID_MAPPING', transactional, { transactionalId: 'x' }],
  ['an unknown codec', 'UNSUPPORTED_COMPRESSION_TYPE', withByte(22, 5)],
  ...range(1, 5).map((codec) => [`plain bytes as codec ${codec}`, 'INVALID_RECORD', withByte(22, codec)] as never),
  ['zstd in version 6', 'UNSUPPORTED_COMPRESSION_TYPE', batchOf(['a'], { compression: 4 }), { version: 6 }],
  ['a time far ahead', 'INVALID_TIMESTAMP', batchAt([3 * TIME])],
  ['too many bytes', 'MESSAGE_TOO_LARGE', batchAt([TIME], {}, 1_100_000)],
  ['acks=2', 'INVALID_REQUIRED_ACKS', good, { acks: 2 }],
  ['an unknown topic', 'UNKNOWN_TOPIC_OR_PARTITION', good, { name: 'absent' }],
  ['an internal topic', 'INVALID_TOPIC_EXCEPTION', good, { name: '__consumer_offsets' }],
];

test('each kind of bad batch gets its code and offset -1, and appends nothing', async (t) => {
  const { broker, wire } = await startWithTopic(t);
  await wire.call(FindCoordinator, 0, { key: 'creates the internal topic' });
  for (const [kind, code, batch, { version = 9, ...rest } = {} as never] of cases) {
    const { responses } = await wire.call(Produce, version, produceRequest([batch], rest));
    t.like(responses[0].partitionResponses[0], { errorCode: ErrorCode[code], baseOffset: -1 }, kind);
  }
  t.like(await produce(wire, 't', 0, good), { errorCode: 0, baseOffset: 0 });
  t.deepEqual(broker.logs, []);
});

test('a few stray bytes after a batch are dropped', async (t) => {
  const { wire } = await startWithTopic(t);
  for (const batch of [Buffer.concat([good, Buffer.alloc(5)]), good]) await produce(wire, 't', 0, batch);
  t.deepEqual(await readValues(wire, 't'), ['a', 'b', 'a', 'b']);
});

test('a refusal names the records at fault, up to a thousand', async (t) => {
  const { wire } = await startWithTopic(t, { configs: { 'message.timestamp.before.max.ms': 3_600_000 } });
  const late = await produce(wire, 't', 0, batchAt([Date.now(), TIME, -1, TIME]));
  t.like(late, { errorCode: ErrorCode.INVALID_TIMESTAMP, recordErrors: [{ batchIndex: 1 }, { batchIndex: 3 }] });
  await createTopic(wire, 'keyed', 1, { 'cleanup.policy': 'compact' });
  const keyless = await produce(wire, 'keyed', 0, batchOf(range(0, 3000).map(String)));
  t.deepEqual([keyless.errorCode, keyless.recordErrors.length], [ErrorCode.INVALID_RECORD, 1000]);
  const both = buildBatch([{ timestamp: TIME }, { key: Buffer.from('k'), timestamp: 3 * TIME }]);
  t.is((await produce(wire, 'keyed', 0, both)).errorCode, ErrorCode.INVALID_TIMESTAMP);
});

test('the size limit applies again after recompression', async (t) => {
  const { wire } = await startWithTopic(t, { configs: { 'compression.type': 'uncompressed' } });
  const reply = await produce(wire, 't', 0, batchAt([TIME], { compression: Compression.gzip }, 2_000_000));
  t.is(reply.errorCode, ErrorCode.MESSAGE_TOO_LARGE);
});
