import { join } from 'node:path';
import type { Extent, PartitionId } from '../../catalog/rows.ts';
import { batchBaseOffset, batchEndOffset, batchMaxTimestamp, batchSize } from '../../protocol/batch.ts';
import { alignedMemory, type Disk } from '../../system/disk.ts';
import { asBuffer } from '../../system/memory.ts';
import { checksumSeed, encodeIndex, encodeTrailer, segmentName, type Block } from './format.ts';
import { Output } from './output.ts';
import { verifySegment } from './verify.ts';

/** A read costs at least one block, and an index entry buys one. */
const BLOCK_BYTES = 256 * 1024;
const STAGING_BYTES = 8 * 1024 * 1024;

/** What to seal. It is flat because it crosses threads, and may list millions of batches. */
export interface SegmentPlan {
  id: number;
  runs: (PartitionId & { batchCount: number })[];
  /** Where each batch of each run lies in the ring. */
  batches: Int32Array;
}

export interface WrittenSegment {
  sizeBytes: number;
  extents: Extent[];
}

export function segmentPath(folder: string, id: number): string {
  return join(folder, `${segmentName(id)}.segment`);
}

/** The heavy work on segment files. The broker runs it on a thread of its own. */
export class SegmentFiles {
  readonly #disk: Disk;
  readonly #folder: string;
  readonly #ring: Buffer;
  readonly #staging = alignedMemory(STAGING_BYTES);

  constructor(disk: Disk, folder: string, ring: Uint8Array) {
    this.#disk = disk;
    this.#folder = folder;
    this.#ring = asBuffer(ring);
  }

  /** Writes and syncs a segment, one at a time. A file of that name is left from a seal that never committed. */
  async write(plan: SegmentPlan): Promise<WrittenSegment> {
    const path = segmentPath(this.#folder, plan.id);
    await this.#disk.remove(path);
    const output = new Output(await this.#disk.open(path, 'new'), this.#staging);
    try {
      const extents: Extent[] = [];
      let next = 0;
      for (const { topicId, partition, batchCount } of plan.runs) {
        const batches = plan.batches.subarray(next, (next += batchCount));
        extents.push(await this.#writeExtent(output, { topicId, partition }, plan.id, batches));
      }
      await output.add(encodeTrailer(plan.id, extents));
      await output.finish();
      await this.#disk.syncFolder(this.#folder);
      return { sizeBytes: output.position, extents };
    } finally {
      await output.close();
    }
  }

  /** Reads a segment back, and fails as `damaged` unless every checksum holds. */
  async verify(id: number, sizeBytes: number): Promise<void> {
    const file = await this.#disk.open(segmentPath(this.#folder, id), 'read');
    await verifySegment(file, id, sizeBytes).finally(() => file.close());
  }

  close(): Promise<void> {
    return Promise.resolve();
  }

  async #writeExtent(output: Output, id: PartitionId, segmentId: number, batches: Int32Array): Promise<Extent> {
    const ring = this.#ring;
    const blocks: Block[] = [];
    for (let next = 0; next < batches.length;) {
      const { position } = output;
      const baseOffset = batchBaseOffset(ring, batches[next]);
      let maxTimestamp = -1;
      output.startChecksum(checksumSeed(id, baseOffset));
      do {
        const at = batches[next++]!;
        maxTimestamp = Math.max(maxTimestamp, batchMaxTimestamp(ring, at));
        const writing = output.add(ring.subarray(at, at + batchSize(ring, at)));
        if (writing) await writing;
      } while (next < batches.length && output.position - position + batchSize(ring, batches[next]) <= BLOCK_BYTES);
      await output.addChecksum();
      blocks.push({ baseOffset, maxTimestamp, position, sizeBytes: output.position - position });
    }
    const { baseOffset, position } = blocks[0]!;
    const indexPosition = output.position;
    if (blocks.length > 1) await output.add(encodeIndex(id, blocks));
    return {
      ...id,
      baseOffset,
      endOffset: batchEndOffset(ring, batches.at(-1)),
      maxTimestamp: blocks.reduce((max, block) => Math.max(max, block.maxTimestamp), -1),
      segmentId,
      position,
      sizeBytes: indexPosition - position,
      indexPosition,
      indexBytes: output.position - indexPosition,
    };
  }
}
