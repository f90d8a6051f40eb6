import type { DiskFile } from '../../system/disk.ts';
import { VarveError } from '../../system/errors.ts';
import { decodeBlock, decodeIndex, readDirectory } from './format.ts';

/** Small neighbours share one read. */
const WINDOW_BYTES = 1024 * 1024;

/** Fails as `damaged` unless every checksum of the segment holds. */
export async function verifySegment(file: DiskFile, id: number, fileBytes: number): Promise<void> {
  let window = Buffer.allocUnsafeSlow(WINDOW_BYTES);
  let start = 0;
  let end = 0;

  async function read(position: number, sizeBytes: number): Promise<Buffer> {
    if (position >= 0 && (position < start || position + sizeBytes > end)) {
      if (sizeBytes > window.length) window = Buffer.allocUnsafeSlow(sizeBytes);
      start = position;
      end = start + (await file.read(window, start));
    }
    if (position < 0 || position + sizeBytes > end) throw new VarveError('damaged', `Segment ${id} is cut short.`);
    return window.subarray(position - start, position - start + sizeBytes);
  }

  for (const extent of await readDirectory(read, id, fileBytes)) {
    const { indexPosition, indexBytes } = extent;
    const blocks = indexBytes > 0 ? decodeIndex(await read(indexPosition, indexBytes), extent) : [extent];
    for (const block of blocks) decodeBlock(await read(block.position, block.sizeBytes), extent, block);
  }
}
