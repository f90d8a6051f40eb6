import type { Extent, PartitionId } from '../../catalog/rows.ts';
import { batchEndOffset, batchMaxTimestamp } from '../../protocol/batch.ts';
import { checksumSeed, encodeIndex, encodeTrailer, type Block } from './format.ts';
import type { Output } from './output.ts';

/** A read costs at least one block, and an index entry buys one. */
const BLOCK_BYTES = 256 * 1024;

export interface WrittenSegment {
  sizeBytes: number;
  extents: Extent[];
}

/**
 * Lays extents out in a segment. A block covers the offsets from the end of the one before, so that an offset which
 * compaction has removed still lies in the block of the next batch.
 */
export class SegmentWriter {
  readonly #output: Output;
  readonly #segmentId: number;
  readonly #onSynced: () => Promise<void>;
  readonly #extents: Extent[] = [];
  #id: PartitionId = { topicId: '', partition: 0 };
  #blocks: Block[] = [];
  #block: Block | undefined;
  #endOffset = 0;

  constructor(output: Output, segmentId: number, onSynced: () => Promise<void>) {
    this.#output = output;
    this.#segmentId = segmentId;
    this.#onSynced = onSynced;
  }

  get sizeBytes(): number {
    return this.#output.position;
  }

  startExtent({ topicId, partition }: PartitionId, baseOffset: number): void {
    this.#id = { topicId, partition };
    this.#endOffset = baseOffset;
    this.#blocks = [];
  }

  /** Returns a promise only when it has to wait, so that small batches cost no await. `isChecked` vouches for its CRC. */
  add(batch: Buffer, isChecked = false): Promise<void> | undefined {
    const output = this.#output;
    if (this.#block && output.position - this.#block.position + batch.length > BLOCK_BYTES) {
      return this.#endBlock().then(() => this.add(batch, isChecked));
    }
    if (!this.#block) {
      this.#block = { baseOffset: this.#endOffset, maxTimestamp: -1, position: output.position, sizeBytes: 0 };
      output.startChecksum(checksumSeed(this.#id, this.#endOffset));
    }
    this.#block.maxTimestamp = Math.max(this.#block.maxTimestamp, batchMaxTimestamp(batch));
    this.#endOffset = batchEndOffset(batch);
    return isChecked ? output.addChecked(batch) : output.add(batch);
  }

  /** The extent has at least one batch. */
  async endExtent(): Promise<void> {
    await this.#endBlock();
    const blocks = this.#blocks;
    const { baseOffset, position } = blocks[0]!;
    const indexPosition = this.#output.position;
    if (blocks.length > 1) await this.#output.add(encodeIndex(this.#id, blocks));
    this.#extents.push({
      ...this.#id,
      baseOffset,
      endOffset: this.#endOffset,
      maxTimestamp: blocks.reduce((max, block) => Math.max(max, block.maxTimestamp), -1),
      segmentId: this.#segmentId,
      position,
      sizeBytes: indexPosition - position,
      indexPosition,
      indexBytes: this.#output.position - indexPosition,
    });
  }

  /** Syncs the file and its folder. */
  async finish(): Promise<WrittenSegment> {
    await this.#output.add(encodeTrailer(this.#segmentId, this.#extents));
    await this.#output.finish();
    await this.#onSynced();
    return { sizeBytes: this.sizeBytes, extents: this.#extents };
  }

  close(): Promise<void> {
    return this.#output.close();
  }

  async #endBlock(): Promise<void> {
    const block = this.#block!;
    this.#block = undefined;
    await this.#output.addChecksum();
    this.#blocks.push({ ...block, sizeBytes: this.#output.position - block.position });
  }
}
