// Real segments, changed in their directory, an index or a block, with the checksums over the change repaired.
import type { Extent } from '../../src/catalog/rows.ts';
import { splitBatches, updateBatchCrc } from '../../src/protocol/batch.ts';
import { crc32c } from '../../src/protocol/crc32c.ts';
import * as format from '../../src/storage/segment/format.ts';
import { inspectExtent } from '../../src/storage/segment/inspect.ts';
import { SegmentBytes } from '../../src/storage/segment/segment-bytes.ts';
import { verifySegment } from '../../src/storage/segment/verify.ts';
import type { DiskFile } from '../../src/system/disk.ts';
import type { Dice } from '../simulation/world/dice.ts';
import { filesLike } from './corpus.ts';
import { mutated, overwrite } from './mutate.ts';
import { ensure, type Run } from './run.ts';

const { CHECKSUM_BYTES, checksumSeed, decodeIndex, FOOTER_BYTES, readDirectory } = format;
const DIRECTORY_ENTRY_BYTES = 60;

const reader = (bytes: Buffer) => async (at: number, sizeBytes: number) => bytes.subarray(at, at + sizeBytes);

export function fileOf(bytes: Buffer) {
  const read = async (into: Buffer, at: number) => (at < bytes.length ? bytes.copy(into, 0, at) : 0);
  return { read, close: async () => {} } as Partial<DiskFile> as DiskFile;
}

function seal(part: Buffer, seed: number) {
  if (part.length < CHECKSUM_BYTES) return;
  part.writeUInt32BE(crc32c(part.subarray(0, -CHECKSUM_BYTES), seed), part.length - CHECKSUM_BYTES);
}

function repairExtent(bytes: Buffer, extent: Extent) {
  const index = bytes.subarray(extent.indexPosition, extent.indexPosition + extent.indexBytes);
  seal(index, checksumSeed(extent, extent.baseOffset));
  for (const block of extent.indexBytes > 0 ? decodeIndex(index, extent) : [extent]) {
    const stored = bytes.subarray(block.position, block.position + block.sizeBytes);
    for (const batch of splitBatches(stored.subarray(0, -CHECKSUM_BYTES))) updateBatchCrc(batch);
    seal(stored, checksumSeed(extent, block.baseOffset));
  }
}

async function broken(dice: Dice, valid: Buffer, id: number, extents: Extent[]): Promise<Buffer> {
  if (dice.chance(0.1)) return mutated(dice, valid);
  const bytes = Buffer.from(valid);
  const trailer = bytes.subarray(-FOOTER_BYTES - extents.length * DIRECTORY_ENTRY_BYTES);
  const at = dice.below(extents.length);
  const { position, sizeBytes, indexPosition, indexBytes } = extents[at];
  const kind = dice.below(3);
  if (kind === 0)
    overwrite(dice, dice.chance(0.1) ? trailer : trailer.subarray(at * DIRECTORY_ENTRY_BYTES).subarray(16, 60), 4);
  else if (kind === 1 && indexBytes > 0) overwrite(dice, bytes.subarray(indexPosition, indexPosition + indexBytes), 4);
  else overwrite(dice, bytes.subarray(position, position + Math.min(sizeBytes, 400)));
  seal(trailer, 0);
  // Where the repair fails, the readers meet the same fault.
  await readDirectory(reader(bytes), id, bytes.length)
    .then((found) => repairExtent(bytes, found[at]))
    .catch(() => {});
  return bytes;
}

/** As the uploader reads it, and as `varve verify` and `varve repair` do. Returns whether both find it sound. */
async function read(bytes: Buffer, id: number): Promise<boolean> {
  const segment = new SegmentBytes(reader(bytes), bytes.length);
  let isSound = true;
  for (const extent of await readDirectory(segment.peek, id, bytes.length)) {
    let batchCount = 0;
    const damages = await inspectExtent(segment, extent, (batches) => (batchCount += batches.length));
    ensure(damages.length > 0 || batchCount > 0 || extent.endOffset === extent.baseOffset, 'An extent passes unread');
    isSound &&= damages.length === 0;
  }
  await verifySegment(fileOf(bytes), id, bytes.length);
  return isSound;
}

export async function fuzzSegments(run: Run, count: number): Promise<void> {
  const corpus = [];
  for (const { bytes } of filesLike(/\.segment$/)) {
    const id = bytes.readUInt32BE(bytes.length - FOOTER_BYTES + 4);
    const each = { bytes, id, extents: await readDirectory(reader(bytes), id, bytes.length) };
    ensure(await read(bytes, id));
    // Only the large ones have an index, but they take long to copy.
    corpus.push(...Array(bytes.length > 100_000 ? 1 : 2).fill(each));
  }
  for (let done = 0; done < count; done++) {
    const { bytes, id, extents } = run.dice.oneOf(corpus);
    const input = await broken(run.dice, bytes, id, extents);
    await run.attempt(input.subarray(-300), () => read(input, id));
  }
}
