import type { Clock } from '../../system/clock.ts';
import { isFailure } from '../../system/errors.ts';
import { Chunks, type Chunk } from './chunks.ts';
import type { Borrow, Loans } from './loans.ts';
import { ReadQueue, type Queued, type Range, type Reader } from './read-queue.ts';

/** A reader that has not read for this long has stopped. */
export const ACTIVE_MS = 2000;
const SWEEP_MS = ACTIVE_MS / 4;
const MAX_QUEUED_AHEAD = 20_000;

/** Is handed its bytes before anything else can run, since the cache reuses their memory. */
interface Want extends Range {
  serve(bytes: Buffer, borrow: Borrow): void;
  fail(error: unknown): void;
}

interface Wanted extends Chunk {
  /** They wait until it is read. */
  wants: Want[];
}

/** Reads into `place` if it can, and leaves that alone once it has settled. */
export type LoadRange = (source: string, position: number, sizeBytes: number, place?: Buffer) => Promise<Buffer>;

/**
 * Reads ranges of files or objects that never change. Neighbours that wait together become one read, and a read goes on
 * and is kept whether or not its caller still waits. Reading ahead waits for room, so it never pushes out its own work.
 */
export class RangeCache {
  readonly counts = { reads: 0, hits: 0, loadedBytes: 0 };
  readonly #load: LoadRange;
  readonly #clock: Pick<Clock, 'now'>;
  readonly #queue = new ReadQueue<Want>();
  readonly #chunks: Chunks<Wanted>;
  #freeSlots: number;
  #isScheduled = false;
  #sweptAtMs = -Infinity;

  constructor(load: LoadRange, limits: { budgetBytes: number; concurrency: number }, clock: Pick<Clock, 'now'>) {
    this.#load = load;
    this.#clock = clock;
    this.#chunks = new Chunks(limits.budgetBytes);
    this.#freeSlots = limits.concurrency;
  }

  get heldBytes(): number {
    return this.#chunks.totalBytes;
  }

  /** Resolves with what `use` makes of the bytes, which are valid only during that call unless it borrows them. */
  read<T>({ source, start, end }: Range, use: (bytes: Buffer, borrow: Borrow) => T): Promise<T> {
    return new Promise((resolve, reject) => {
      const want: Want = { source, start, end, serve: (bytes, borrow) => resolve(use(bytes, borrow)), fail: reject };
      const chunk = this.#chunks.find(want);
      this.counts.reads++;
      if (chunk?.bytes) this.counts.hits++;
      if (chunk?.bytes) this.#serve(want, chunk);
      else (chunk ?? this.#enqueue(want, true)).wants.push(want);
    });
  }

  /** Gets a range and keeps it for a `read`: at once if it `isNeeded`, and otherwise when there is room. */
  expect(range: Range, reader: Reader, isNeeded: boolean): void {
    const chunk = this.#chunks.find(range);
    if (chunk) {
      chunk.reader = reader;
      chunk.unread.add(range.start);
      this.#chunks.refile(chunk);
    } else if (isNeeded || this.#queue.aheadCount < MAX_QUEUED_AHEAD) this.#enqueue(range, isNeeded).reader = reader;
  }

  /** Makes the next `read` of this range read it again. */
  discard(range: Range): void {
    const chunk = this.#chunks.find(range);
    if (chunk) this.#chunks.drop(chunk);
  }

  clear(): void {
    this.#queue.dropAhead(() => true);
    this.#chunks.clear();
  }

  #enqueue(range: Range, isNeeded: boolean): Queued<Want> {
    this.#schedule();
    return this.#queue.add(range, isNeeded);
  }

  #schedule(): void {
    if (this.#isScheduled) return;
    this.#isScheduled = true;
    setImmediate(() => {
      this.#isScheduled = false;
      this.#dispatch();
    });
  }

  #dispatch(): void {
    const chunks = this.#chunks;
    if (!chunks.mayReadAhead) this.#sweep();
    for (let group; this.#freeSlots > 0 && chunks.mayLoad && (group = this.#queue.take(chunks.mayReadAhead));) {
      void this.#fill(group);
    }
  }

  /** Makes room from what was read ahead for readers that have stopped. */
  #sweep(): void {
    const nowMs = this.#clock.now();
    if (Math.abs(nowMs - this.#sweptAtMs) < SWEEP_MS) return;
    this.#sweptAtMs = nowMs;
    const isUnwanted = ({ reader }: { reader?: Reader }): boolean => !reader || nowMs - reader.readAtMs > ACTIVE_MS;
    this.#queue.dropAhead(isUnwanted);
    this.#chunks.giveUp(isUnwanted);
  }

  async #fill(group: Queued<Want>[]): Promise<void> {
    const { source, start, reader } = group[0]!;
    const end = group.reduce((last, each) => Math.max(last, each.end), start);
    const wants = group.flatMap((each) => each.wants);
    const unread = new Set(group.map((each) => each.start));
    const chunk: Wanted = {
      source,
      start,
      end,
      reader,
      wants,
      unread,
      place: undefined,
      bytes: undefined,
      loanCount: 0,
    };
    this.#chunks.begin(chunk);
    this.#freeSlots--;
    try {
      this.#chunks.finish(chunk, await this.#load(source, start, end - start, chunk.place));
      this.counts.loadedBytes += end - start;
      for (const want of wants.splice(0)) this.#serve(want, chunk);
    } catch (error) {
      this.#chunks.finish(chunk);
      for (const want of wants) {
        // An object that is cut short fails a whole read, though some of what was merged into it may be there.
        const isPart = want.end - want.start < end - start && isFailure(error, 'damaged');
        if (isPart) Object.assign(this.#enqueue(want, true), { isAlone: true }).wants.push(want);
        else want.fail(error);
      }
    }
    this.#freeSlots++;
    this.#dispatch();
  }

  #serve(want: Want, chunk: Wanted): void {
    chunk.unread.delete(want.start);
    this.#chunks.refile(chunk);
    try {
      const bytes = chunk.bytes!.subarray(want.start - chunk.start, want.end - chunk.start);
      want.serve(bytes, (loans) => this.#lend(chunk, loans));
    } catch (error) {
      want.fail(error);
    }
    if (this.#queue.aheadCount > 0) this.#schedule();
  }

  #lend(chunk: Wanted, loans: Loans): boolean {
    if (!this.#chunks.lend(chunk)) return false;
    loans.add(() => {
      this.#chunks.takeBack(chunk);
      if (this.#queue.aheadCount > 0) this.#schedule();
    });
    return true;
  }
}
