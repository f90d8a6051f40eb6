import { Arena } from './arena.ts';
import type { Range, Reader } from './read-queue.ts';

/** What a chunk costs beyond its bytes. */
const OVERHEAD_BYTES = 512;
/** Smaller chunks would cut the arena up into more holes than are quick to search. */
const MIN_PLACED_BYTES = 16 * 1024;
/** The parts of the budget up to which: reads are started, replies borrow, and reading ahead goes on. */
const Share = { loading: 1 / 2, lent: 1 / 2, busy: 3 / 4 } as const;

/** What one read brings. */
export interface Chunk extends Range {
  /** Its part of the arena, if it has one. */
  place?: Buffer;
  /** Set once it is read. */
  bytes?: Buffer;
  /** Where those of its ranges start that have been asked for and not served yet. */
  readonly unread: Set<number>;
  reader?: Reader;
  /** The replies that are being sent from its memory. */
  loanCount: number;
}

function costOf({ start, end }: Range): number {
  return end - start + OVERHEAD_BYTES;
}

/**
 * The chunks of one cache, within its budget. What has been served makes room before what is still to be, so nearly all
 * of the budget can be read ahead. What is loading or lent stays.
 */
export class Chunks<Held extends Chunk> {
  readonly #budgetBytes: number;
  readonly #arena: Arena;
  readonly #bySource = new Map<string, Set<Held>>();
  /** These two may be dropped, and have the least recently used first. */
  readonly #served = new Set<Held>();
  readonly #waiting = new Set<Held>();
  #totalBytes = 0;
  #servedBytes = 0;
  #loadingBytes = 0;
  #lentBytes = 0;

  constructor(budgetBytes: number) {
    this.#budgetBytes = budgetBytes;
    this.#arena = new Arena(budgetBytes);
  }

  get totalBytes(): number {
    return this.#totalBytes;
  }

  get mayLoad(): boolean {
    return this.#loadingBytes < this.#budgetBytes * Share.loading;
  }

  get mayReadAhead(): boolean {
    return this.#totalBytes - this.#servedBytes < this.#budgetBytes * Share.busy;
  }

  find({ source, start, end }: Range): Held | undefined {
    for (const chunk of this.#bySource.get(source) ?? []) if (chunk.start <= start && end <= chunk.end) return chunk;
    return undefined;
  }

  /** Makes room before the read. It has no place if it is small, or if what is still needed leaves no hole for it. */
  begin(chunk: Held): void {
    this.#totalBytes += costOf(chunk);
    this.#loadingBytes += costOf(chunk);
    for (const candidates of [this.#served, this.#waiting]) {
      for (const each of candidates) {
        if (this.#totalBytes <= this.#budgetBytes) break;
        this.drop(each);
      }
    }
    if (chunk.end - chunk.start >= MIN_PLACED_BYTES) chunk.place = this.#findPlace(chunk.end - chunk.start);
    this.#bySource.set(chunk.source, (this.#bySource.get(chunk.source) ?? new Set<Held>()).add(chunk));
  }

  /** Without bytes, the read has failed. */
  finish(chunk: Held, bytes?: Buffer): void {
    this.#loadingBytes -= costOf(chunk);
    chunk.bytes = bytes;
    if (bytes) return this.refile(chunk);
    this.#unlist(chunk);
    this.#free(chunk);
  }

  /** Follows a use of the chunk, or any change to it. */
  refile(chunk: Held): void {
    if (!chunk.bytes) return;
    if (this.#served.delete(chunk)) this.#servedBytes -= costOf(chunk);
    this.#waiting.delete(chunk);
    if (chunk.loanCount > 0) return;
    if (!this.#bySource.get(chunk.source)?.has(chunk)) this.#free(chunk);
    else if (chunk.unread.size > 0) this.#waiting.add(chunk);
    else {
      this.#served.add(chunk);
      this.#servedBytes += costOf(chunk);
    }
  }

  /** Refuses once consumers that are slow to take their replies hold too much. */
  lend(chunk: Held): boolean {
    if (chunk.loanCount === 0) {
      if (this.#lentBytes + costOf(chunk) > this.#budgetBytes * Share.lent) return false;
      this.#lentBytes += costOf(chunk);
    }
    chunk.loanCount++;
    this.refile(chunk);
    return true;
  }

  takeBack(chunk: Held): void {
    if (--chunk.loanCount === 0) this.#lentBytes -= costOf(chunk);
    this.refile(chunk);
  }

  /** It is found no more. Its memory goes once nobody has it on loan. One that is loading stays. */
  drop(chunk: Held): void {
    if (!chunk.bytes) return;
    this.#unlist(chunk);
    this.refile(chunk);
  }

  /** Counts these as served. */
  giveUp(isUnwanted: (chunk: Held) => boolean): void {
    for (const chunk of [...this.#waiting].filter(isUnwanted)) {
      chunk.unread.clear();
      this.refile(chunk);
    }
  }

  clear(): void {
    for (const chunks of this.#bySource.values()) for (const chunk of chunks) this.drop(chunk);
  }

  #findPlace(sizeBytes: number): Buffer | undefined {
    for (const served of this.#served) {
      const place = this.#arena.take(sizeBytes);
      if (place) return place;
      this.drop(served);
    }
    return this.#arena.take(sizeBytes);
  }

  #free(chunk: Held): void {
    this.#totalBytes -= costOf(chunk);
    if (chunk.place) this.#arena.giveBack(chunk.place);
    chunk.bytes = chunk.place = undefined;
  }

  #unlist(chunk: Held): void {
    const chunks = this.#bySource.get(chunk.source);
    if (chunks?.delete(chunk) && chunks.size === 0) this.#bySource.delete(chunk.source);
  }
}
