import { readFileSync } from 'node:fs';
import test from 'ava';
import fc from 'fast-check';
import { writeInt64 } from '../../src/protocol/int64.ts';
import { randomUuid } from '../../src/protocol/uuid.ts';
import { decodeBlock, decodeIndex, readDirectory } from '../../src/storage/segment/format.ts';
import { SegmentFiles, segmentPath } from '../../src/storage/segment/segment-files.ts';
import { verifySegment } from '../../src/storage/segment/verify.ts';
import { systemDisk } from '../../src/system/disk.ts';
import { temporaryFolder } from '../support/broker.ts';
import { batchOf } from '../support/records.ts';

const topicId = randomUuid();

/** Writes one partition for each list of value sizes. */
async function write(folder, sizes) {
  const partitions = sizes.map((list) =>
    list.map((size, offset) => {
      const batch = batchOf([''.padEnd(size, `${offset} `)], {}, 1000 + (size % 97));
      writeInt64(batch, offset, 0);
      return batch;
    }),
  );
  let next = 0;
  const batches = Int32Array.from(partitions.flat(), ({ length }) => (next += length) - length);
  const runs = partitions.map(({ length }, partition) => ({ topicId, partition, batchCount: length }));
  const files = new SegmentFiles(systemDisk, folder, Buffer.concat(partitions.flat()));
  const written = await files.write({ id: 9, runs, batches });
  return { ...written, files, partitions, bytes: readFileSync(segmentPath(folder, 9)) };
}

const asFile = (bytes) => ({ read: async (into, position) => bytes.copy(into, 0, Math.min(position, bytes.length)) });

test('a segment gives back each batch, and describes itself as the catalog does', async (t) => {
  const folder = await temporaryFolder(t);
  const size = fc.oneof({ arbitrary: fc.nat(300), weight: 6 }, { arbitrary: fc.nat(300_000), weight: 3 }, fc.nat(12e6));
  const sizes = fc.array(fc.array(size, { minLength: 1, maxLength: 8 }), { minLength: 1, maxLength: 4 });
  const property = fc.asyncProperty(sizes, async (lists) => {
    const { bytes, extents, partitions, sizeBytes, files } = await write(folder, lists);
    const at = (position, length) => bytes.subarray(position, position + length);
    t.is(bytes.length, sizeBytes);
    t.deepEqual(await readDirectory(async (...range) => at(...range), 9, sizeBytes), extents);
    for (const extent of extents) {
      const blocks = extent.indexBytes ? decodeIndex(at(extent.indexPosition, extent.indexBytes), extent) : [extent];
      const content = blocks.map((block) => decodeBlock(at(block.position, block.sizeBytes), extent, block));
      t.true(Buffer.concat(content).equals(Buffer.concat(partitions[extent.partition])));
      t.is(extent.endOffset, lists[extent.partition].length);
      t.is(extent.maxTimestamp, Math.max(...lists[extent.partition].map((each) => 1000 + (each % 97))));
    }
    await files.verify(9, sizeBytes);
  });
  await fc.assert(property, { seed: 2, numRuns: 25 });
});

test('no flipped bit or lost end goes unnoticed', async (t) => {
  const { bytes } = await write(await temporaryFolder(t), [[5, 9], [200_000, 100_000], [0]]);
  const edges = [...Array(400).keys()].flatMap((i) => [i, bytes.length - 1 - i]);
  for (const position of [...edges, 150_000, 250_000]) {
    bytes[position] ^= 4;
    t.like(await t.throwsAsync(verifySegment(asFile(bytes), 9, bytes.length)), { kind: 'damaged' }, `${position}`);
    bytes[position] ^= 4;
  }
  t.like(await t.throwsAsync(verifySegment(asFile(bytes.subarray(0, -1)), 9, bytes.length)), { kind: 'damaged' });
  await t.throwsAsync(verifySegment(asFile(bytes), 8, bytes.length), { message: /another segment/ });
});

test("good bytes from another partition's block are refused", async (t) => {
  const { bytes, extents } = await write(await temporaryFolder(t), [[5], [5]]);
  const first = bytes.subarray(0, extents[0].sizeBytes);
  t.throws(() => decodeBlock(first, extents[1], extents[1]), { message: /fails its checksum/ });
});
