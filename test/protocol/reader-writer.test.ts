import test from 'ava';
import fc from 'fast-check';
import { MalformedError, Reader } from '../../src/protocol/reader.ts';
import { Writer } from '../../src/protocol/writer.ts';
import { bytes, SEEDED } from './support.ts';

function readerOf(hex: string, flexible: boolean): Reader {
  return Object.assign(new Reader(Buffer.from(hex, 'hex')), { flexible });
}

test('any run of values comes back, across slabs and by-reference chunks', (t) => {
  const values = {
    bool: fc.boolean(),
    int8: fc.integer({ min: -128, max: 127 }),
    int16: fc.integer({ min: -32_768, max: 32_767 }),
    int32: fc.integer(),
    int64: fc.maxSafeInteger(),
    bigint: fc.bigInt({ min: -(2n ** 63n), max: 2n ** 63n - 1n }),
    uuid: bytes(16, 16).map((id) => id.toString('base64url')),
    string: fc.string({ unit: 'grapheme', maxLength: 200, size: 'max' }),
    bytes: bytes(6000),
  };
  const types = Object.keys(values) as (keyof typeof values)[];
  const item = fc.oneof(...types.map((type) => fc.tuple(fc.constant(type), values[type] as fc.Arbitrary<never>)));
  const property = fc.property(fc.array(item, { maxLength: 40, size: 'max' }), fc.boolean(), (items, flexible) => {
    const writer = Object.assign(new Writer(), { flexible });
    writer.sized(() => items.forEach(([type, value]) => writer[type](value)));
    const reader = Object.assign(new Reader(writer.toBuffer()), { flexible });
    const read = [reader.int32(), ...items.map(([type]) => reader[type]()), reader.remaining];
    return t.deepEqual(read, [writer.sizeBytes - 4, ...items.map(([, value]) => value), 0]);
  });
  fc.assert(property, SEEDED);
});

test("Java's largest long survives as a number", (t) => {
  const writer = new Writer();
  writer.int64(readerOf('7fffffffffffffff', false).int64());
  t.is(writer.toBuffer().toString('hex'), '7fffffffffffffff');
});

test('false lengths are refused before anything is allocated', (t) => {
  const malformed = { instanceOf: MalformedError };
  t.throws(() => readerOf('7fffffff00', false).array((reader) => reader.int8(), 0), malformed);
  t.throws(() => readerOf('7fffffff00', false).bytes(), malformed);
  t.throws(() => readerOf('fffe', false).string(), malformed);
  t.throws(() => readerOf('00', true).string(), malformed);
  t.throws(() => readerOf('ffffffffff01', true).bytes(), malformed);
  t.throws(() => readerOf('ffffffff0f', true).tags(), malformed);
});

test('a message may hold only so many array elements', (t) => {
  const reader = Object.assign(readerOf('030102030102', true), { elementsLeft: 3 });
  t.deepEqual(
    reader.array((each) => each.int8(), 0),
    [1, 2],
  );
  t.throws(() => reader.array((each) => each.int8(), 0), { message: /too many/ });
});

test('unknown tagged fields are skipped', (t) => {
  const reader = readerOf('020502aabb6300' + '2a', true);
  t.true(reader.hasTags());
  reader.tags();
  t.is(reader.int8(), 42);
});

test('a string too long for the protocol is not written', (t) => {
  t.throws(() => new Writer().string('é'.repeat(16_384)), { instanceOf: RangeError });
});
