import { join } from 'node:path';
import type { PartitionId } from '../../catalog/rows.ts';
import { batchBaseOffset, batchSize } from '../../protocol/batch.ts';
import { alignedMemory, alignUp, withoutSyncs, type Disk } from '../../system/disk.ts';
import { asBuffer } from '../../system/memory.ts';
import { segmentName } from './format.ts';
import { Output } from './output.ts';
import { SegmentWriter, type WrittenSegment } from './segment-writer.ts';
import { verifySegment } from './verify.ts';

/** A flush waits for the write that is under way. So each is about a flush's size, which is enough to keep up. */
const MIN_WRITE_BYTES = 512 * 1024;
const MAX_WRITE_BYTES = 4 * 1024 * 1024;

/** What to seal. It is flat because it crosses threads, and may list millions of batches. */
export interface SegmentPlan {
  id: number;
  runs: (PartitionId & { batchCount: number })[];
  /** Where each batch of each run lies in the ring. */
  batches: Int32Array;
  flushBytes?: number;
}

export function segmentPath(folder: string, id: number): string {
  return join(folder, `${segmentName(id)}.segment`);
}

/** The ids of the segment files in a folder. */
export async function segmentIdsIn(disk: Disk, folder: string): Promise<number[]> {
  return (await disk.list(folder)).filter((name) => /^\d+\.segment$/.test(name)).map((name) => parseInt(name));
}

/** `staging` is aligned memory. A file of that name is left from a write that was never committed. */
export async function createSegment(disk: Disk, folder: string, id: number, staging: Buffer): Promise<SegmentWriter> {
  const path = segmentPath(folder, id);
  await disk.remove(path);
  return new SegmentWriter(new Output(await disk.open(path, 'new'), staging), id, () => disk.syncFolder(folder));
}

/** The heavy work on segment files. The broker runs it on a thread of its own. */
export class SegmentFiles {
  readonly #disk: Disk;
  readonly #folder: string;
  readonly #ring: Buffer;
  readonly #staging = alignedMemory(2 * MAX_WRITE_BYTES);

  constructor(disk: Disk, folder: string, ring: Uint8Array, isCache = false) {
    this.#disk = isCache ? withoutSyncs(disk) : disk;
    this.#folder = folder;
    this.#ring = asBuffer(ring);
  }

  /** Writes and syncs a segment, one at a time. */
  async write({ id, runs, batches, flushBytes = MAX_WRITE_BYTES }: SegmentPlan): Promise<WrittenSegment> {
    const ring = this.#ring;
    const staging = this.#staging.subarray(0, 2 * Math.max(alignUp(flushBytes), MIN_WRITE_BYTES));
    const writer = await createSegment(this.#disk, this.#folder, id, staging);
    try {
      let next = 0;
      for (const run of runs) {
        writer.startExtent(run, batchBaseOffset(ring, batches[next]));
        for (const at of batches.subarray(next, (next += run.batchCount))) {
          const writing = writer.add(ring.subarray(at, at + batchSize(ring, at)), true);
          if (writing) await writing;
        }
        await writer.endExtent();
      }
      return await writer.finish();
    } catch (error) {
      // On a full disk, the catalog needs this room.
      await this.#disk.remove(segmentPath(this.#folder, id));
      throw error;
    } finally {
      await writer.close();
    }
  }

  /** Reads a segment back, and fails as `damaged` unless every checksum holds. */
  async verify(id: number, sizeBytes: number): Promise<void> {
    const file = await this.#disk.open(segmentPath(this.#folder, id), 'scan');
    await verifySegment(file, id, sizeBytes).finally(() => file.close());
  }

  close(): Promise<void> {
    return Promise.resolve();
  }
}
