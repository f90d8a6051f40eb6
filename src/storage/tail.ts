import type { AbortedRange, EpochStart } from '../catalog/rows.ts';
import { batchBaseOffset, batchEndOffset, batchLeaderEpoch, batchMaxTimestamp } from '../protocol/batch.ts';
import { batchProducerId, batchSize } from '../protocol/batch.ts';
import { borrowExactly } from '../system/buffer-pool.ts';
import { copyInto } from '../system/memory.ts';
import type { Partition } from './partition.ts';

/** One partition's batches in one generation. Sealing turns it into an extent. */
export interface Run {
  readonly partition: Partition;
  readonly generation: Generation;
  readonly baseOffset: number;
  endOffset: number;
  maxTimestamp: number;
  sizeBytes: number;
  /** The leader epoch of its last batch. */
  epoch: number;
  /** Where each batch lies in the ring. */
  readonly batches: number[];
  /** The transactions that its markers abort. */
  aborted?: AbortedRange[];
}

/** What the journal took in between two cuts. */
export interface Generation {
  readonly startPosition: number;
  readonly runs: Run[];
  sizeBytes: number;
  sealed: boolean;
  /** The leader epochs that wrote their first batch to a partition here. */
  epochs?: EpochStart[];
  /** When its first batch was added. */
  sinceMs?: number;
}

/** Indexes the batches in the journal's ring. They stay readable after their seal, until the ring reuses their place. */
export class Tail {
  readonly #ring: Buffer;
  readonly #earlier: Generation[] = [];
  #open: Generation;

  constructor(ring: Buffer, startPosition: number) {
    this.#ring = ring;
    this.#open = { startPosition, runs: [], sizeBytes: 0, sealed: false };
  }

  get open(): Generation {
    return this.#open;
  }

  /** Makes the batch at `at` the partition's last, at append and in recovery. */
  add(partition: Partition, at: number, nowMs: number): void {
    const ring = this.#ring;
    const generation = this.#open;
    let run = partition.lastRun;
    if (run?.generation !== generation) {
      const baseOffset = partition.endOffset;

      run = {
        partition,
        generation,
        baseOffset,
        endOffset: baseOffset,
        maxTimestamp: -1,
        sizeBytes: 0,
        epoch: -1,
        batches: [],
      };
      partition.runs.push((partition.lastRun = run));
      generation.runs.push(run);
      generation.sinceMs ??= nowMs;
    }
    const epoch = batchLeaderEpoch(ring, at);
    if (epoch !== run.epoch && epoch > partition.writtenEpoch) {
      const start = { ...partition.id, epoch, startOffset: partition.endOffset };
      partition.epochStarts.push(start);
      (generation.epochs ??= []).push(start);
    }
    const sizeBytes = batchSize(ring, at);
    run.batches.push(at);
    run.epoch = epoch;
    run.endOffset = partition.endOffset = batchEndOffset(ring, at);
    run.maxTimestamp = Math.max(run.maxTimestamp, batchMaxTimestamp(ring, at));
    run.sizeBytes += sizeBytes;
    generation.sizeBytes += sizeBytes;
    const aborted = batchProducerId(ring, at) >= 0 && partition.producers.apply(ring, at, nowMs);
    if (aborted) (run.aborted ??= []).push(aborted);
    if (aborted) partition.abortedEnd = run.endOffset;
  }

  /** Closes the open generation, and returns it. */
  cut(position: number): Generation {
    const closed = this.#open;
    this.#earlier.push(closed);
    this.#open = { startPosition: position, runs: [], sizeBytes: 0, sealed: false };
    return closed;
  }

  /** Forgets the sealed generations that start before `position`. */
  dropBefore(position: number): void {
    while (this.#earlier[0]?.sealed && this.#earlier[0].startPosition < position) {
      for (const run of this.#earlier.shift()!.runs) if (run.partition.runs[0] === run) run.partition.dropRun();
    }
  }

  /**
   * Copies out durable batches from the one that holds `offset`, which is not below the partition's `tailOffset`.
   * A copy, because a slow socket must not hold the ring up.
   */
  read(partition: Partition, offset: number, { maxBytes, atLeastOne, endOffset }: ReadLimits): Batches {
    const ring = this.#ring;
    const parts: Buffer[] = [];
    let sizeBytes = 0;
    let nextOffset = offset;
    for (const at of this.#batchesFrom(partition, offset)) {
      const size = batchSize(ring, at);
      if (nextOffset >= endOffset) break;
      if (sizeBytes + size > maxBytes && (sizeBytes > 0 || !atLeastOne)) break;
      parts.push(ring.subarray(at, at + size));
      sizeBytes += size;
      nextOffset = batchEndOffset(ring, at);
    }
    const copy = borrowExactly(sizeBytes);
    parts.reduce((at, part) => (copyInto(copy, at, part), at + part.length), 0);
    return { bytes: copy, nextOffset };
  }

  /** The transactions with records between these offsets that a marker here has aborted. */
  abortedWithin({ runs }: Partition, from: number, to: number): AbortedRange[] {
    const found = [];
    for (let r = firstIndex(runs, (run) => run.endOffset > from); r < runs.length; r++) {
      const aborted = runs[r]!.aborted ?? [];
      for (let a = firstIndex(aborted, (range) => range.markerOffset >= from); a < aborted.length; a++) {
        if (aborted[a]!.firstOffset < to) found.push(aborted[a]!);
        if (aborted[a]!.stableOffset >= to) return found;
      }
    }
    return found;
  }

  /** The base offset of the first durable batch from `offset` on that reaches `timestamp`. */
  findTime(partition: Partition, offset: number, timestamp: number): number | undefined {
    const run = partition.runs.find((each) => each.endOffset > offset && each.maxTimestamp >= timestamp);
    for (const at of run ? this.#batchesFrom(partition, Math.max(offset, run.baseOffset)) : []) {
      if (batchMaxTimestamp(this.#ring, at) >= timestamp) return batchBaseOffset(this.#ring, at);
    }
    return undefined;
  }

  /** The highest timestamp of the partition's durable batches here from `offset` on, or -1. */
  maxTimestamp(partition: Partition, offset: number): number {
    let max = -1;
    for (const at of this.#batchesFrom(partition, offset)) max = Math.max(max, batchMaxTimestamp(this.#ring, at));
    return max;
  }

  *#batchesFrom({ runs, durableOffset }: Partition, offset: number): Generator<number> {
    const ring = this.#ring;
    for (let r = firstIndex(runs, (run) => run.endOffset > offset); r < runs.length; r++) {
      const { batches } = runs[r]!;
      for (let b = firstIndex(batches, (at) => batchEndOffset(ring, at) > offset); b < batches.length; b++) {
        if (batchBaseOffset(ring, batches[b]) >= durableOffset) return;
        yield batches[b]!;
      }
    }
  }
}

export interface ReadLimits {
  maxBytes: number;
  /** Whether the first batch may exceed `maxBytes`. */
  atLeastOne: boolean;
  /** No batch is read from here on. It lies between two batches. */
  endOffset: number;
}

/** Whole batches, in order. */
export interface Batches {
  /** Borrowed from the buffer pool. */
  bytes: Buffer;
  /** Where the next read starts. */
  nextOffset: number;
}

/** The first index at which `holds` is true, given that it stays true from there on. */
function firstIndex<T>(items: T[], holds: (item: T) => boolean): number {
  let low = 0;
  for (let high = items.length; low < high;) {
    const middle = (low + high) >>> 1;
    if (holds(items[middle]!)) high = middle;
    else low = middle + 1;
  }
  return low;
}
