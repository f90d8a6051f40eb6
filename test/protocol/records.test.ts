import test from 'ava';
import fc from 'fast-check';
import { Attribute, BATCH_HEADER_BYTES, batchEndOffset, BatchField, batchSize } from '../../src/protocol/batch.ts';
import { Compression, computeBatchCrc, crcThrough, splitBatches } from '../../src/protocol/batch.ts';
import { buildBatch } from '../../src/protocol/build-batch.ts';
import { crc32c, crc32cIsNative } from '../../src/protocol/crc32c.ts';
import { ErrorCode, KafkaError } from '../../src/protocol/errors.ts';
import { RecordCursor } from '../../src/protocol/record-cursor.ts';
import { bytes, captured, errorOf, mutated, SEEDED } from './support.ts';

const IN_JAVA_BATCH = [
  {
    timestamp: 1_700_000_000_000,
    key: Buffer.from('k'),
    value: Buffer.from('silt and clay, '.repeat(8)),
    headers: [
      { key: 'h', value: Buffer.from('v') },
      { key: 'none', value: null },
    ],
  },
  { timestamp: 1_699_999_999_000, key: null, value: null, headers: [] },
  { timestamp: 1_800_000_000_000, key: Buffer.alloc(0), value: Buffer.of(0, 255, 10), headers: [] },
];

function recordsOf(batch: Buffer) {
  const records = [];
  for (const cursor = new RecordCursor(batch); cursor.next();) {
    if (cursor.offset !== records.length) throw new KafkaError(ErrorCode.INVALID_RECORD);
    records.push({ timestamp: cursor.timestamp, key: cursor.key, value: cursor.value, headers: cursor.headers });
  }
  return records;
}

/** A batch of one record, given in hex without its length. */
function batchOf(record: string): Buffer {
  const body = Buffer.from(record.replaceAll(' ', ''), 'hex');
  return Buffer.concat([
    buildBatch([{ timestamp: 0 }]).subarray(0, BATCH_HEADER_BYTES),
    Buffer.of(body.length * 2),
    body,
  ]);
}

for (const name of Object.keys(Compression)) {
  test(`a batch from the Java client is read (compression: ${name})`, (t) => {
    const batch = captured('batches', name);
    t.is(computeBatchCrc(batch), batch.readUInt32BE(BatchField.crc));
    t.deepEqual(recordsOf(batch), IN_JAVA_BATCH);
  });
}

test("a built batch equals the Java client's, byte for byte", (t) => {
  t.deepEqual(
    buildBatch(IN_JAVA_BATCH, { producerId: 42, producerEpoch: 3, baseSequence: 7 }),
    captured('batches', 'none'),
  );
});

test('any records come back from a built batch', (t) => {
  const field = fc.option(fc.oneof(bytes(70), bytes(9000)));
  const headers = fc.array(
    fc.record({ key: fc.string({ unit: 'grapheme' }), value: field }, { noNullPrototype: true }),
    { maxLength: 3 },
  );
  const record = fc.record(
    { timestamp: fc.nat(2 ** 50), key: field, value: field, headers },
    { noNullPrototype: true },
  );
  const codec = fc.constantFrom(...Object.values(Compression));
  const property = fc.property(fc.array(record, { minLength: 1, maxLength: 4 }), codec, (records, compression) => {
    const batch = buildBatch(records, { compression });
    return t.deepEqual(
      [recordsOf(batch), batchSize(batch), batchEndOffset(batch)],
      [records, batch.length, records.length],
    );
  });
  fc.assert(property, { ...SEEDED, numRuns: 50 });
});

test("with LogAppendTime every record has the batch's time", (t) => {
  const batch = buildBatch([{ timestamp: 5 }, { timestamp: 9 }], { attributes: Attribute.logAppendTime });
  t.deepEqual(
    recordsOf(batch).map(({ timestamp }) => timestamp),
    [9, 9],
  );
});

test('records that are cut short, miscounted or damaged give a KafkaError only', (t) => {
  const batch = captured('batches', 'none');
  const invalid = { code: ErrorCode.INVALID_RECORD };
  for (let size = BATCH_HEADER_BYTES; size < batch.length; size++)
    t.throws(() => recordsOf(batch.subarray(0, size)), invalid);
  for (const count of [-1, 0, 2, 4, 2 ** 31 - 1]) {
    const miscounted = Buffer.from(batch);
    miscounted.writeInt32BE(count, BatchField.recordCount);
    t.throws(() => recordsOf(miscounted), invalid);
  }
  const holds = (damaged: Buffer) => (errorOf(() => recordsOf(damaged)) ?? new KafkaError(0)) instanceof KafkaError;
  fc.assert(fc.property(mutated(batch), holds), { ...SEEDED, numRuns: 3000 });
});

test('a padded varint is read up to the five bytes that Java reads, and refused beyond', (t) => {
  t.is(recordsOf(batchOf('00 00 8080808000 01 01 00')).length, 1);
  t.throws(() => recordsOf(batchOf('00 00 808080808000 01 01 00')), { code: ErrorCode.INVALID_RECORD });
});

test('a record has headers only if their count says so, however it is padded', (t) => {
  const found = ['00', '8000', '8080808000', '02 00 01', '8200 00 01'].map((headers) => {
    const cursor = new RecordCursor(batchOf(`00 00 00 01 01 ${headers}`));
    return cursor.next() && cursor.hasHeaders;
  });
  t.deepEqual(found, [false, false, false, true, true]);
});

test('a length too large for 32 bits is refused, since Java would read another number', (t) => {
  t.throws(() => recordsOf(batchOf('00 00 00 8180808010 01 00')), { code: ErrorCode.INVALID_RECORD });
});

test('splitting leaves out a partial last batch', (t) => {
  const batch = captured('batches', 'none');
  for (const size of [0, 11, BATCH_HEADER_BYTES, batch.length - 1]) {
    t.deepEqual([...splitBatches(Buffer.concat([batch, batch, batch.subarray(0, size)]))], [batch, batch]);
  }
});

test('CRC32C is the native one and gives the standard check value', (t) => {
  t.true(crc32cIsNative);
  t.is(crc32c(Buffer.from('123456789')), 0xe3069283);
});

test('a checksum that is carried through a batch by its CRC equals one over its bytes', (t) => {
  const sizes = fc.tuple(fc.nat(70), fc.nat(70_000), fc.nat(2 ** 31 - 1));
  fc.assert(
    fc.property(sizes, ([before, valueBytes, seed]) => {
      const bytes = Buffer.concat([
        Buffer.alloc(before, 7),
        buildBatch([{ timestamp: 1, value: Buffer.alloc(valueBytes, seed) }]),
      ]);
      t.is(crcThrough(seed, bytes, 0, before), crc32c(bytes, seed));
    }),
    SEEDED,
  );
});
