import { LRUCache } from 'lru-cache';
import { giveBack } from '../../system/buffer-pool.ts';
import { isFailure } from '../../system/errors.ts';

const MAX_READ_BYTES = 4 * 1024 * 1024;
/** Reading through a gap this small costs less than a second request. */
const MAX_GAP_BYTES = 16 * 1024;
/** What a chunk costs beyond its bytes. */
const OVERHEAD_BYTES = 512;

interface Range {
  start: number;
  end: number;
}

/** Is handed its bytes before anything else can run, since the cache reuses their memory. */
interface Want extends Range {
  serve(bytes: Buffer): void;
  fail(error: unknown): void;
}

interface Chunk extends Range {
  source: string;
  /** Set once it is read. Until then, `wants` wait for it. */
  bytes?: Buffer;
  wants: Want[];
  /** Never merged with its neighbours. */
  isAlone?: boolean;
}

/** Resolves with memory from the buffer pool. */
export type LoadRange = (source: string, position: number, sizeBytes: number) => Promise<Buffer>;

/**
 * Reads ranges of files or objects that never change. Neighbours that wait together become one read, and a read goes on
 * and is kept whether or not its caller still waits.
 */
export class RangeCache {
  readonly budgetBytes: number;
  readonly #load: LoadRange;
  readonly #queued = new Map<string, Map<number, Chunk>>();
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
      sizeCalculation: ({ bytes }) => Math.min(bytes!.buffer.byteLength + OVERHEAD_BYTES, budgetBytes),
      dispose: (chunk) => {
        this.#unlist(chunk);
        giveBack(chunk.bytes!);
      },
    });
  }

  /** Resolves with what `use` makes of the bytes, which are valid only during that call. */
  read<T>(source: string, start: number, sizeBytes: number, use: (bytes: Buffer) => T): Promise<T> {
    return new Promise((resolve, reject) => {
      const end = start + sizeBytes;
      const want: Want = { start, end, serve: (bytes) => resolve(use(bytes)), fail: reject };
      const chunk = this.#find(source, start, end) ?? this.#queue(source, start, end);
      if (chunk.bytes) serve(want, chunk);
      else chunk.wants.push(want);
    });
  }

  /** Makes the next `read` of this range read it again. */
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

  #queue(source: string, start: number, end: number): Chunk {
    const queued = this.#queued.get(source) ?? new Map<number, Chunk>();
    const chunk = queued.get(start) ?? { source, start, end, wants: [] };
    this.#queued.set(source, queued.set(start, chunk));
    if (!this.#isScheduled) {
      this.#isScheduled = true;
      setImmediate(() => this.#dispatch());
    }
    return chunk;
  }

  #unlist(chunk: Chunk): void {
    const chunks = this.#chunks.get(chunk.source);
    if (chunks?.delete(chunk) && chunks.size === 0) this.#chunks.delete(chunk.source);
  }

  /** Sources take turns, so that a long read-ahead in one does not hold up the others. */
  #dispatch(): void {
    this.#isScheduled = false;
    for (const [source, queued] of this.#queued) {
      if (this.#freeSlots === 0) return;
      const group = takeNeighbours(queued);
      this.#queued.delete(source);
      if (queued.size > 0) this.#queued.set(source, queued);
      void this.#fill({ ...group[0]!, end: group.at(-1)!.end, wants: group.flatMap(({ wants }) => wants) });
    }
  }

  async #fill(chunk: Chunk): Promise<void> {
    const { source, start, end, wants } = chunk;
    this.#chunks.set(source, (this.#chunks.get(source) ?? new Set<Chunk>()).add(chunk));
    this.#freeSlots--;
    try {
      chunk.bytes = await this.#load(source, start, end - start);
      this.#kept.set(chunk, chunk);
      for (const want of wants.splice(0)) serve(want, chunk);
    } catch (error) {
      this.#unlist(chunk);
      for (const want of wants) {
        // An object that is cut short fails a whole read, though some of what was merged into it may be there.
        const isPart = want.end - want.start < end - start && isFailure(error, 'damaged');
        if (isPart) Object.assign(this.#queue(source, want.start, want.end), { isAlone: true }).wants.push(want);
        else want.fail(error);
      }
    }
    this.#freeSlots++;
    this.#dispatch();
  }
}

function serve(want: Want, { bytes, start }: Chunk): void {
  try {
    want.serve(bytes!.subarray(want.start - start, want.end - start));
  } catch (error) {
    want.fail(error);
  }
}

/** Removes the oldest range and those that lie around it. */
function takeNeighbours(queued: Map<number, Chunk>): Chunk[] {
  const sorted = [...queued.values()].sort((a, b) => a.start - b.start);
  let low = sorted.indexOf(queued.values().next().value!);
  let high = low;
  const joins = (gapAfter: number, first: number, last: number): boolean =>
    !sorted[gapAfter]!.isAlone &&
    !sorted[gapAfter + 1]!.isAlone &&
    sorted[gapAfter + 1]!.start - sorted[gapAfter]!.end <= MAX_GAP_BYTES &&
    sorted[last]!.end - sorted[first]!.start <= MAX_READ_BYTES;
  while (high + 1 < sorted.length && joins(high, low, high + 1)) high++;
  while (low > 0 && joins(low - 1, low - 1, high)) low--;
  const group = sorted.slice(low, high + 1);
  for (const { start } of group) queued.delete(start);
  return group;
}
