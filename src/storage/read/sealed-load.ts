import { batchEndOffset, batchSize } from '../../protocol/batch.ts';
import { borrowExactly } from '../../system/buffer-pool.ts';
import { copyInto } from '../../system/memory.ts';
import type { Batches, ReadLimits } from '../tail.ts';
import type { PlannedBlock } from './stream.ts';
import { ExtentReplaced, type Tiers } from './tiers.ts';

type PlanAgain = () => Promise<PlannedBlock[]>;

/** Gathers batches from blocks as they arrive, so that a reader who cannot wait still gets the first of them. */
export class SealedLoad {
  /** Fails only if there is nothing to take: what lies before a failure is still served. */
  readonly done: Promise<void>;
  readonly #limits: ReadLimits;
  #capacityBytes = 0;
  #memory: Buffer | undefined;
  #sizeBytes = 0;
  #nextOffset: number;
  #isTaken = false;

  constructor(tiers: Tiers, blocks: PlannedBlock[], offset: number, limits: ReadLimits, planAgain: PlanAgain) {
    this.#limits = limits;
    this.#nextOffset = offset;
    this.done = this.#gather(tiers, blocks, planAgain);
  }

  /** Ends the load. The downloads that it began go on into the cache. */
  take(): Batches {
    const bytes = (this.#memory ?? borrowExactly(0)).subarray(0, this.#sizeBytes);
    this.#isTaken = true;
    this.#memory = undefined;
    return { bytes, nextOffset: this.#nextOffset };
  }

  async #gather(tiers: Tiers, blocks: PlannedBlock[], planAgain: PlanAgain): Promise<void> {
    this.#request(tiers, blocks);
    const add = (bytes: Buffer): boolean => !this.#isTaken && this.#add(bytes);
    try {
      for (const { extent, block } of blocks) if (!(await tiers.withBatches(extent, block, add))) break;
    } catch (error) {
      if (this.#sizeBytes > 0) return;
      if (!(error instanceof ExtentReplaced)) throw error;
      this.#memory = undefined;
      return this.#gather(tiers, await planAgain(), planAgain);
    }
  }

  #request(tiers: Tiers, blocks: PlannedBlock[]): void {
    const { maxBytes, atLeastOne } = this.#limits;
    const firstBytes = blocks[0]!.block.sizeBytes;
    let wantedBytes = 0;
    for (const { extent, block } of blocks) {
      if (wantedBytes - firstBytes >= maxBytes) break;
      tiers.prefetch(extent, block);
      wantedBytes += block.sizeBytes;
    }
    this.#capacityBytes = Math.max(Math.min(wantedBytes, maxBytes), atLeastOne ? firstBytes : 0);
  }

  /** Copies the batches of a block that fit and are not behind the reader. Returns whether there is room for more. */
  #add(bytes: Buffer): boolean {
    const { maxBytes, atLeastOne, endOffset } = this.#limits;
    const at = this.#sizeBytes;
    let start = 0;
    while (start < bytes.length && batchEndOffset(bytes, start) <= this.#nextOffset) start += batchSize(bytes, start);
    let end = start;
    for (let size; end < bytes.length && this.#nextOffset < endOffset; end += size) {
      size = batchSize(bytes, end);
      if (this.#sizeBytes + size > maxBytes && (this.#sizeBytes > 0 || !atLeastOne)) break;
      this.#sizeBytes += size;
      this.#nextOffset = batchEndOffset(bytes, end);
    }
    copyInto((this.#memory ??= borrowExactly(this.#capacityBytes)), at, bytes.subarray(start, end));
    return end === bytes.length && this.#sizeBytes < maxBytes && this.#nextOffset < endOffset;
  }
}
