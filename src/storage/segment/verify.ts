import { alignedMemory, alignUp, DISK_BLOCK_BYTES, type DiskFile } from '../../system/disk.ts';
import { VarveError } from '../../system/errors.ts';
import { decodeBlock, decodeIndex, readDirectory } from './format.ts';

/** Small neighbours share one read. */
const WINDOW_BYTES = 2 * 1024 * 1024;
const spareWindows: Buffer[] = [];

/** Fails as `damaged` unless every checksum of the segment holds. The file may be open as `scan`. */
export async function verifySegment(file: DiskFile, id: number, fileBytes: number): Promise<void> {
  const window = spareWindows.pop() ?? alignedMemory(WINDOW_BYTES);
  await verifyThrough(window, file, id, fileBytes).finally(() => spareWindows.push(window));
}

async function verifyThrough(window: Buffer, file: DiskFile, id: number, fileBytes: number): Promise<void> {
  let start = 0;
  let end = 0;

  async function read(position: number, sizeBytes: number, readsAhead = true): Promise<Buffer> {
    if (position >= 0 && position + sizeBytes <= fileBytes && (position < start || position + sizeBytes > end)) {
      start = position - (position % DISK_BLOCK_BYTES);
      const neededBytes = alignUp(position + sizeBytes - start);
      if (neededBytes > window.length) window = alignedMemory(2 * neededBytes);
      end = start + (await file.read(readsAhead ? window : window.subarray(0, neededBytes), start));
    }
    if (position < start || position + sizeBytes > end) throw new VarveError('damaged', `Segment ${id} is cut short.`);
    return window.subarray(position - start, position - start + sizeBytes);
  }

  for (const extent of await readDirectory(read, id, fileBytes)) {
    const { indexPosition, indexBytes } = extent;
    // The index lies behind its blocks, so the window takes in both if it can.
    if (extent.sizeBytes < WINDOW_BYTES / 2) await read(extent.position, extent.sizeBytes + indexBytes);
    const blocks = indexBytes > 0 ? decodeIndex(await read(indexPosition, indexBytes, false), extent) : [extent];
    for (const block of blocks) decodeBlock(await read(block.position, block.sizeBytes), extent, block);
  }
}
