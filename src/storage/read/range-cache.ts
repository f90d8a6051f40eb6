import { LRUCache } from 'lru-cache';
import { deferred, type Deferred } from '../../system/signal.ts';

const MAX_READ_BYTES = 4 * 1024 * 1024;
/** Reading through a gap this small costs less than a second request. */
const MAX_GAP_BYTES = 16 * 1024;
/** What a chunk costs beyond its bytes. */
const OVERHEAD_BYTES = 512;

interface Range {
  start: number;
  end: number;
}

type Want = Range & Deferred<Buffer>;
type Chunk = Range & { source: string; bytes: Promise<Buffer> };

export type LoadRange = (source: string, position: number, sizeBytes: number) => Promise<Buffer>;

/**
 * Reads ranges of files or objects that never change. Neighbours that wait together become one read, and a read goes on
 * and is kept whether or not its caller still waits.
 */
export class RangeCache {
  readonly budgetBytes: number;
  readonly #load: LoadRange;
  readonly #wants = new Map<string, Map<number, Want>>();
  /** Those in flight and those kept. */
  readonly #chunks = new Map<string, Set<Chunk>>();
  readonly #kept: LRUCache<Chunk, Chunk>;
  #freeSlots: number;
  #isScheduled = false;

  constructor(load: LoadRange, { budgetBytes, concurrency }: { budgetBytes: number; concurrency: number }) {
    this.#load = load;
    this.budgetBytes = budgetBytes;
    this.#freeSlots = concurrency;
    this.#kept = new LRUCache({
      maxSize: budgetBytes,
      sizeCalculation: ({ start, end }) => Math.min(end - start + OVERHEAD_BYTES, budgetBytes),
      dispose: (chunk) => this.#unlist(chunk),
    });
  }

  get(source: string, start: number, sizeBytes: number): Promise<Buffer> {
    const end = start + sizeBytes;
    const chunk = this.#find(source, start, end);
    if (chunk) return chunk.bytes.then((bytes) => bytes.subarray(start - chunk.start, end - chunk.start));
    const wants = this.#wants.get(source) ?? new Map<number, Want>();
    const want = wants.get(start) ?? { start, end, ...deferred<Buffer>() };
    this.#wants.set(source, wants.set(start, want));
    if (!this.#isScheduled) {
      this.#isScheduled = true;
      setImmediate(() => this.#dispatch());
    }
    return want.promise;
  }

  /** Makes the next `get` of this range read it again. */
  discard(source: string, start: number, sizeBytes: number): void {
    const chunk = this.#find(source, start, start + sizeBytes);
    if (chunk) this.#kept.delete(chunk);
  }

  clear(): void {
    this.#kept.clear();
  }

  #find(source: string, start: number, end: number): Chunk | undefined {
    for (const chunk of this.#chunks.get(source) ?? []) {
      if (chunk.start <= start && end <= chunk.end) return this.#kept.get(chunk) ?? chunk;
    }
    return undefined;
  }

  #unlist(chunk: Chunk): void {
    const chunks = this.#chunks.get(chunk.source);
    if (chunks?.delete(chunk) && chunks.size === 0) this.#chunks.delete(chunk.source);
  }

  /** Sources take turns, so that a long read-ahead in one does not hold up the others. */
  #dispatch(): void {
    this.#isScheduled = false;
    for (const [source, wants] of this.#wants) {
      if (this.#freeSlots === 0) return;
      const group = takeNeighbours(wants);
      this.#wants.delete(source);
      if (wants.size > 0) this.#wants.set(source, wants);
      void this.#read(source, group);
    }
  }

  async #read(source: string, group: Want[]): Promise<void> {
    const { start } = group[0]!;
    const { end } = group.at(-1)!;
    const chunk = { source, start, end, bytes: this.#load(source, start, end - start) };
    this.#chunks.set(source, (this.#chunks.get(source) ?? new Set<Chunk>()).add(chunk));
    this.#freeSlots--;
    try {
      const bytes = await chunk.bytes;
      this.#kept.set(chunk, chunk);
      for (const want of group) want.resolve(bytes.subarray(want.start - start, want.end - start));
    } catch (error) {
      this.#unlist(chunk);
      for (const want of group) want.reject(error);
    }
    this.#freeSlots++;
    this.#dispatch();
  }
}

/** Removes the oldest want and those that lie around it. */
function takeNeighbours(wants: Map<number, Want>): Want[] {
  const sorted = [...wants.values()].sort((a, b) => a.start - b.start);
  let low = sorted.indexOf(wants.values().next().value!);
  let high = low;
  const joins = (gapAfter: number, first: number, last: number): boolean =>
    sorted[gapAfter + 1]!.start - sorted[gapAfter]!.end <= MAX_GAP_BYTES &&
    sorted[last]!.end - sorted[first]!.start <= MAX_READ_BYTES;
  while (high + 1 < sorted.length && joins(high, low, high + 1)) high++;
  while (low > 0 && joins(low - 1, low - 1, high)) low--;
  const group = sorted.slice(low, high + 1);
  for (const { start } of group) wants.delete(start);
  return group;
}
