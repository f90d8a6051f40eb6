import { batchEndOffset, batchSize } from '../../protocol/batch.ts';
import { NO_BYTES } from '../../protocol/reader.ts';
import { borrowExactly } from '../../system/buffer-pool.ts';
import { copyInto } from '../../system/memory.ts';
import type { ReadLimits } from '../tail.ts';
import type { Borrow, Loans } from './loans.ts';

/** Less than this is cheaper to copy than to send apart. */
const MIN_BORROWED_BYTES = 16 * 1024;

/** Whole batches, in order. */
export interface Gathered {
  parts: Buffer[];
  sizeBytes: number;
  /** Holds the parts that are not on loan. It is from the buffer pool. */
  copies: Buffer;
  /** Where the next read starts. */
  nextOffset: number;
}

/** Takes the batches of one block after another, up to a reader's limits. Without `loans` it copies all of them. */
export class Gatherer {
  sizeBytes = 0;
  nextOffset: number;
  /** The most that it will be given and can take. */
  capacityBytes = 0;
  readonly #limits: ReadLimits;
  readonly #loans: Loans | undefined;
  readonly #parts: Buffer[] = [];
  #memory: Buffer = NO_BYTES;
  #copiedBytes = 0;
  /** Where those copies start that are not among the parts yet. */
  #partStart = 0;

  constructor(offset: number, limits: ReadLimits, loans?: Loans) {
    this.nextOffset = offset;
    this.#limits = limits;
    this.#loans = loans;
  }

  /** Takes the batches that fit and are not behind the reader. Returns whether there is room for more. */
  add(bytes: Buffer, borrow: Borrow): boolean {
    const { maxBytes, atLeastOne, endOffset } = this.#limits;
    const leftBytes = this.capacityBytes - this.sizeBytes;
    let start = 0;
    while (start < bytes.length && batchEndOffset(bytes, start) <= this.nextOffset) start += batchSize(bytes, start);
    let end = start;
    for (let size; end < bytes.length && this.nextOffset < endOffset; end += size) {
      size = batchSize(bytes, end);
      if (this.sizeBytes + size > maxBytes && (this.sizeBytes > 0 || !atLeastOne)) break;
      this.sizeBytes += size;
      this.nextOffset = batchEndOffset(bytes, end);
    }
    const taken = bytes.subarray(start, end);
    if (this.#loans && taken.length >= MIN_BORROWED_BYTES && borrow(this.#loans)) {
      this.#endPart();
      this.#parts.push(taken);
    } else if (taken.length > 0) {
      if (this.#memory === NO_BYTES) this.#memory = borrowExactly(leftBytes);
      copyInto(this.#memory, this.#copiedBytes, taken);
      this.#copiedBytes += taken.length;
    }
    return end === bytes.length && this.sizeBytes < maxBytes && this.nextOffset < endOffset;
  }

  finish(): Gathered {
    this.#endPart();
    const { sizeBytes, nextOffset } = this;
    return { parts: this.#parts, sizeBytes, copies: this.#memory.subarray(0, this.#copiedBytes), nextOffset };
  }

  #endPart(): void {
    if (this.#copiedBytes > this.#partStart)
      this.#parts.push(this.#memory.subarray(this.#partStart, this.#copiedBytes));
    this.#partStart = this.#copiedBytes;
  }
}
