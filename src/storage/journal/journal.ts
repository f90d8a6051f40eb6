import { alignUp, DISK_BLOCK_BYTES } from '../../system/disk.ts';
import { messageOf, VarveError } from '../../system/errors.ts';
import { Histogram } from '../../system/histogram.ts';
import { copyInto } from '../../system/memory.ts';
import { deferred, type Deferred } from '../../system/signal.ts';
import { ENTRY_HEADER_BYTES, FRAME_HEADER_BYTES, HEADER_BYTES, lapStart, writeFrameHeader } from './format.ts';
import type { Frame, JournalHeader } from './format.ts';

const RECENT_BYTES = 16 * 1024 * 1024;

/** Is told when its entries, up to a mark of its choosing, are durable. */
export interface Author {
  readonly entryHeader: Buffer;
  onDurable(mark: number, sizeBytes: number): void;
}

/** A file, or what stands for one. A write is durable when it resolves. */
export interface JournalSink {
  write(frame: Buffer, position: number): Promise<void>;
}

interface Flush extends Frame {
  synced: Deferred<void>;
  authors: Author[];
  /** A mark and a size for each of `authors`. */
  marks: number[];
}

/**
 * Appends to a ring in memory that mirrors the journal file, and writes it out one frame at a time. Whatever arrives
 * during one write goes out in the next. The ring doubles as the tail, from which fetches and seals read.
 */
export class Journal {
  readonly ring: Buffer;
  /** Settles if a write fails. Nothing is acknowledged after that. */
  readonly failed = deferred<Error>();
  readonly syncTimes = new Histogram();
  /** The size of recent flushes, weighted by their bytes so that a trickle among large ones hardly counts. */
  flushBytes = 0;
  readonly #file: JournalSink;
  readonly #salt: number;
  readonly #closed: Flush[] = [];
  #open: Flush | undefined;
  #current: Flush | undefined;
  #lastSynced = Promise.resolve();
  /** Where the last closed frame ends. */
  #end: number;
  /** The ring is in use from here on. */
  #floor: number;
  /** The gap left at the end of the ring, if there is one above the floor. */
  #gapStart = -1;
  #writing = false;
  #failure: Error | undefined;

  constructor(file: JournalSink, ring: Buffer, header: Pick<JournalHeader, 'salt' | 'startPosition'>) {
    this.#file = file;
    this.ring = ring;
    this.#salt = header.salt;
    this.#end = this.#floor = header.startPosition;
  }

  get failure(): Error | undefined {
    return this.#failure;
  }

  /** Where the last frame ends, with its padding. Only the ring's last lap before this is intact. */
  get end(): number {
    return this.#open ? this.#open.position + alignUp(this.#open.sizeBytes) : this.#end;
  }

  /** Whether a batch of this size can be appended now, leaving `spareBytes` of the ring free. */
  hasRoom(batchBytes: number, spareBytes: number): boolean {
    const sizeBytes = ENTRY_HEADER_BYTES + batchBytes;
    // In a cluster a seal can overtake the flushes, whose place is then still in use.
    const floor = Math.min(this.#floor, this.#current?.position ?? Infinity);
    if (floor === this.end) return true;
    const open = this.#open;
    const end = this.#fits(open, sizeBytes)
      ? open.position + alignUp(open.sizeBytes + sizeBytes)
      : this.#placeFrame(sizeBytes) + alignUp(FRAME_HEADER_BYTES + sizeBytes);
    return end + spareBytes <= floor + this.ring.length;
  }

  /** The caller has checked `hasRoom`. Returns where the batch lies in the ring; it may be edited there in this tick. */
  append(author: Author, batch: Buffer, mark: number): number {
    const sizeBytes = ENTRY_HEADER_BYTES + batch.length;
    const flush = this.#fits(this.#open, sizeBytes) ? this.#open : this.#startFrame(sizeBytes);
    const at = (flush.position % this.ring.length) + flush.sizeBytes;
    copyInto(this.ring, at, author.entryHeader);
    copyInto(this.ring, at + ENTRY_HEADER_BYTES, batch);
    flush.sizeBytes += sizeBytes;
    flush.authors.push(author);
    flush.marks.push(mark, batch.length);
    return at + ENTRY_HEADER_BYTES;
  }

  /** Adds a frame without entries, unless all is sealed. It shows a scan that the frame before it was synced. */
  confirm(): void {
    if (!this.#failure && this.#floor < this.end && this.hasRoom(DISK_BLOCK_BYTES, 0)) this.#startFrame(0);
  }

  /** After a failed sync no one knows what the disk holds, so it is never retried. */
  fail(cause: unknown): void {
    const cure = 'No acknowledged record is lost. Free or mend the disk, then start the broker again.';
    const message = `Writing the journal failed: ${messageOf(cause)}. ${cure}`;
    this.#failure ??= cause instanceof VarveError ? cause : new VarveError('unavailable', message, { cause });
    this.cut();
    for (const each of [this.#current, ...this.#closed.splice(0)]) each?.synced.reject(this.#failure);
    this.failed.resolve(this.#failure);
  }

  /** Tells whoever waits now that it takes too long. The flushes go on. */
  interrupt(error: Error): void {
    for (const flush of this.#failure ? [] : [this.#current, ...this.#closed, this.#open]) {
      if (!flush) continue;
      flush.synced.reject(error);
      this.#lastSynced = (flush.synced = deferred()).promise;
    }
  }

  /** Resolves once all that has been appended is on stable storage. */
  synced(): Promise<void> {
    return this.#lastSynced;
  }

  /** Ends the open frame, and returns the position after it. */
  cut(): number {
    if (this.#open) this.#closed.push(this.#open);
    this.#end = this.end;
    this.#open = undefined;
    return this.#end;
  }

  /** Frees the ring up to a cut that is now sealed. */
  release(position: number): void {
    this.#floor = position === this.#gapStart ? lapStart(position, this.ring.length) : position;
  }

  #fits(flush: Flush | undefined, sizeBytes: number): flush is Flush {
    return flush !== undefined && (flush.position % this.ring.length) + flush.sizeBytes + sizeBytes <= this.ring.length;
  }

  /** A frame never wraps: one that would starts the next lap instead. */
  #placeFrame(sizeBytes: number): number {
    const { end, ring } = this;
    return (end % ring.length) + FRAME_HEADER_BYTES + sizeBytes <= ring.length ? end : lapStart(end, ring.length);
  }

  #startFrame(sizeBytes: number): Flush {
    const previousEnd = this.cut();
    const position = this.#placeFrame(sizeBytes);
    if (position !== previousEnd) {
      this.#gapStart = previousEnd;
      this.release(this.#floor);
    }
    const synced = deferred();
    this.#lastSynced = synced.promise;
    if (!this.#writing) {
      this.#writing = true;
      // Waiting for the end of this turn lets every socket that is ready join the frame.
      setImmediate(() => void this.#writeAll());
    }
    return (this.#open = { position, previousEnd, sizeBytes: FRAME_HEADER_BYTES, synced, authors: [], marks: [] });
  }

  async #writeAll(): Promise<void> {
    while (this.#open || this.#closed.length > 0) {
      if (this.#closed.length === 0) this.cut();
      const flush = (this.#current = this.#closed.shift()!);
      const at = flush.position % this.ring.length;
      const bytes = this.ring.subarray(at, at + alignUp(flush.sizeBytes));
      writeFrameHeader(bytes, flush, this.#salt);
      const startMs = performance.now();
      try {
        await this.#file.write(bytes.fill(0, flush.sizeBytes), HEADER_BYTES + at);
      } catch (error) {
        return this.fail(error);
      }
      this.syncTimes.add(performance.now() - startMs);
      this.flushBytes += (bytes.length - this.flushBytes) * Math.min(bytes.length / RECENT_BYTES, 1);
      const { authors, marks } = flush;
      for (let i = 0; i < authors.length; i++) authors[i]!.onDurable(marks[2 * i]!, marks[2 * i + 1]!);
      flush.synced.resolve();
    }
    this.#current = undefined;
    this.#writing = false;
  }
}
