import { createCipheriv } from 'node:crypto';
import { gunzipSync } from 'node:zlib';
import test, { type ExecutionContext } from 'ava';
import fc from 'fast-check';
import { compressFrameSync } from 'lz4-napi';
import { compressSync as rawSnappy, uncompressSync } from 'snappy';
import { Compressor } from 'zstd-napi';
import { Compression } from '../../src/protocol/batch.ts';
import { deflate, inflate, inflateBriefly, MAX_INFLATED_BYTES } from '../../src/protocol/compression.ts';
import { SCRATCH_BYTES } from '../../src/protocol/compression/scratch.ts';
import { xxhash32 } from '../../src/protocol/compression/xxhash32.ts';
import { ErrorCode, KafkaError } from '../../src/protocol/errors.ts';
import { bytes, errorOf, mutated, SEEDED } from './support.ts';

const { gzip, snappy, lz4, zstd } = Compression;
const TEXT = Buffer.from('silt and clay, then clay and silt; '.repeat(20));
const hex = (text: string) => Buffer.from(text.replaceAll(' ', ''), 'hex');
const noise = (size: number) =>
  createCipheriv('aes-128-ctr', Buffer.alloc(16), Buffer.alloc(16)).update(Buffer.alloc(size));

/** Literals, and repeats of every period and length. */
const content = fc
  .array(
    fc.oneof(
      bytes(300),
      fc.tuple(bytes(12, 1), fc.nat(2000)).map(([unit, size]) => Buffer.alloc(size, unit)),
    ),
  )
  .map((parts) => Buffer.concat(parts));

function refuses(
  t: ExecutionContext,
  codec: number,
  input: Buffer,
  message: RegExp,
  code: number = ErrorCode.INVALID_RECORD,
) {
  t.throws(() => inflate(codec, input), { instanceOf: KafkaError, code, message });
}

for (const [name, codec] of Object.entries({ gzip, snappy, lz4, zstd })) {
  const packed = deflate(codec, TEXT);

  test(`${name} gives back what it was given`, (t) => {
    fc.assert(
      fc.property(content, (plain) => inflate(codec, deflate(codec, plain)).equals(plain)),
      SEEDED,
    );
    const large = Buffer.concat([noise(300_000), Buffer.alloc(9_000_000, TEXT), noise(70_000)]);
    t.true(inflate(codec, deflate(codec, large)).equals(large));
  });

  test(`${name} keeps every bit of words that read as a NaN`, (t) => {
    const words = ['010000000000f07f', 'fffff7fffffff7ff', 'ffffffffffffffff', '0000000000000080'].map(hex);
    const plain = Buffer.concat([...noise(2000)].map((byte) => words[byte % words.length]));
    const input = deflate(codec, plain);
    // Often enough for the optimising compiler to take over.
    t.true(Array.from({ length: 500 }, () => inflateBriefly(codec, input).equals(plain)).every(Boolean));
  });

  test(`${name} inflates what just fills the scratch, or just does not fit`, (t) => {
    for (const size of [SCRATCH_BYTES - 1, SCRATCH_BYTES, SCRATCH_BYTES + 1]) {
      const plain = Buffer.alloc(size, TEXT);
      t.true(inflate(codec, deflate(codec, plain)).equals(plain));
    }
  });

  test(`${name} output is not overwritten by the next call`, (t) => {
    for (const plain of [TEXT, Buffer.alloc(100_000, TEXT)]) {
      const first = inflate(codec, deflate(codec, plain));
      const other = noise(plain.length);
      t.true(inflateBriefly(codec, deflate(codec, other)).equals(other));
      t.true(first.equals(plain));
    }
  });

  test(`${name} inflates up to the limit and no further`, (t) => {
    const plain = Buffer.alloc(MAX_INFLATED_BYTES + 1);
    t.is(inflate(codec, deflate(codec, plain.subarray(1))).length, MAX_INFLATED_BYTES);
    refuses(t, codec, deflate(codec, plain), /more than/, ErrorCode.MESSAGE_TOO_LARGE);
  });

  test(`${name} refuses a stream that is cut short or followed by junk`, (t) => {
    for (let size = 0; size < packed.length; size++) {
      const isBareXerialHeader = codec === snappy && size === 16;
      if (!isBareXerialHeader) refuses(t, codec, packed.subarray(0, size), /does not decompress/);
    }
    refuses(t, codec, Buffer.concat([packed, TEXT]), /does not decompress/);
  });

  test(`${name} answers damage with a KafkaError only, and works afterwards`, (t) => {
    const holds = (input: Buffer) => {
      const error = errorOf(() => inflate(codec, input));
      return error === undefined || error instanceof KafkaError;
    };
    fc.assert(fc.property(fc.oneof(mutated(packed), bytes(60)), holds), { ...SEEDED, numRuns: 2000 });
    t.deepEqual(inflate(codec, packed), TEXT);
  });
}

test('an unknown codec is unsupported', (t) => {
  refuses(t, 5, TEXT, /type 5/, ErrorCode.UNSUPPORTED_COMPRESSION_TYPE);
});

test('gzip members and zstd frames may follow one another', (t) => {
  for (const codec of [gzip, zstd]) {
    t.deepEqual(
      inflate(codec, Buffer.concat([deflate(codec, TEXT), deflate(codec, TEXT)])),
      Buffer.concat([TEXT, TEXT]),
    );
    const half = deflate(codec, Buffer.alloc(MAX_INFLATED_BYTES / 2 + 1));
    refuses(t, codec, Buffer.concat([half, half]), /more than/, ErrorCode.MESSAGE_TOO_LARGE);
  }
});

test('raw Snappy is read, and its claimed size is not believed', (t) => {
  t.deepEqual(inflate(snappy, rawSnappy(TEXT)), TEXT);
  refuses(t, snappy, hex('ffffffff0f 00'), /more than/, ErrorCode.MESSAGE_TOO_LARGE);
  refuses(t, snappy, hex('80808010 00'), /size/);
});

test('raw Snappy is read at any size, with each form of length and distance', (t) => {
  for (const plain of [noise(100), noise(60_000), noise(4 << 20), Buffer.alloc(4 << 20, TEXT), noise(6 << 20)]) {
    t.true(inflate(snappy, rawSnappy(plain)).equals(plain));
  }
  t.is(inflate(snappy, hex('0a fc00000000 41 f8000000 42 0102 060100 0708000000')).toString(), 'ABABABBBAB');
  for (const block of ['01 fcffffffff 41', '02 0041 0301000080', '02 0041 020000', '02 0041 020200', '02 0041 0201']) {
    refuses(t, snappy, hex(block), /malformed/);
  }
});

for (const [name, codec, pack, reference] of [
  ['gzip', gzip, (plain: Buffer) => deflate(gzip, plain), gunzipSync],
  ['Snappy', snappy, rawSnappy, uncompressSync],
] as const) {
  test(`damaged ${name} is read or refused just as by the library`, (t) => {
    const inputs = content.filter(({ length }) => length > 0).chain((plain) => mutated(pack(plain)));
    const agrees = (input: Buffer) =>
      errorOf(() => reference(input))
        ? errorOf(() => inflate(codec, input)) instanceof KafkaError
        : inflate(codec, input).equals(reference(input) as Buffer);
    t.notThrows(() => fc.assert(fc.property(inputs, agrees), { ...SEEDED, numRuns: 1000 }));
  });
}

test('zstd frames need not state their size', (t) => {
  const compressor = new Compressor();
  compressor.setParameters({ contentSizeFlag: false });
  const large = Buffer.alloc(5_000_000, TEXT);
  t.true(inflate(zstd, compressor.compress(large)).equals(large));
  refuses(t, zstd, compressor.compress(Buffer.alloc(MAX_INFLATED_BYTES + 1)), /more than/, ErrorCode.MESSAGE_TOO_LARGE);
});

test('zstd frames with a false size or a window too large for Java are refused', (t) => {
  t.deepEqual(inflate(zstd, hex('28b52ffd 2001 080000 41 010000')), Buffer.from('A'));
  refuses(t, zstd, hex('28b52ffd 2009 080000 41 010000'), /size/);
  refuses(t, zstd, hex('28b52ffd 00a0 090000 41'), /memory/);
});

/** `descriptor` is the flags, the block size code and any content size. */
function lz4Frame(descriptor: string, blocks: string): Buffer {
  const header = hex(descriptor);
  const checksum = xxhash32(new DataView(header.buffer, header.byteOffset), 0, header.length) >>> 8;
  return Buffer.concat([hex('04224d18'), header, Buffer.of(checksum), hex(blocks), hex('00000000')]);
}

test('LZ4 block and content checksums are verified', (t) => {
  for (const options of [{ contentChecksum: true }, { blockChecksums: true }]) {
    fc.assert(
      fc.property(content, (plain) => inflate(lz4, compressFrameSync(plain, options)).equals(plain)),
      SEEDED,
    );
    const frame = compressFrameSync(noise(100), options);
    frame[50] ^= 1;
    refuses(t, lz4, frame, /checksum/);
  }
  refuses(t, lz4, hex('04224d18 6040 00 00000000'), /header fails its checksum/);
});

test('LZ4 frames that Java would refuse or misread are refused', (t) => {
  t.is(inflate(lz4, lz4Frame('6040', '0a000000 1041 0100 504242424242')).toString(), 'AAAAABBBBB');
  refuses(t, lz4, lz4Frame('4040', '01000080 41'), /linked/);
  refuses(t, lz4, lz4Frame('6140', '01000080 41'), /unknown/);
  refuses(t, lz4, lz4Frame('6840 0200000000000000', '01000080 41'), /size/);
  refuses(t, lz4, lz4Frame('6040', '05000000 1041 0100 00'), /malformed/);
  refuses(t, lz4, lz4Frame('6040', '0a000000 1041 0000 504242424242'), /malformed/);
  refuses(t, lz4, lz4Frame('6040', '01000080 41 0a000000 1041 0200 504242424242'), /malformed/);
  refuses(t, lz4, lz4Frame('6040', `0b010000 1f41 0100 ${'ff'.repeat(256)}ee 504242424242`), /malformed/);
  refuses(t, lz4, lz4Frame('6040', '00000080 01000080 41'), /empty block/);
  t.is(inflate(lz4, lz4Frame('6040', '01000080 41 00000080')).toString(), 'A');
});
