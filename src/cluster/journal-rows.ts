import type { Catalog } from '../catalog/catalog.ts';
import type { Appender } from '../storage/appender.ts';
import { readFrameHeader } from '../storage/journal/format.ts';
import type { Journal } from '../storage/journal/journal.ts';
import { sleep, type Cancel, type Clock } from '../system/clock.ts';
import { messageOf, VarveError } from '../system/errors.ts';
import { within } from '../system/within.ts';

const MiB = 1024 * 1024;
/** A flush grows to this when the database cannot keep up. It then becomes a segment, and is written only once. */
const LARGE_BYTES = 2 * MiB;
/** While flushes are large, segments are cut at this size, so that several go up at once and each is one PUT. */
const BULK_CUT_BYTES = 7 * MiB;
/** After a large flush, one of this share of that size is likely the start of the next, and waits for the rest. */
const START_SHARE = 1 / 8;
/** It waits for as long as each pause brings more. */
const GATHER = { pauseMs: 2, maxPauses: 8 };
/** After this long without a seal, a large flush goes to the database after all, as do the next, until that is sealed. */
const ARCHIVE_PATIENCE_MS = 2000;
const RETRY_MS = 100;

/** The term is over, and another gateway seals its journal. */
export class Fenced extends VarveError {
  constructor() {
    super('unavailable', 'This gateway has been replaced, and is joining the cluster again.');
  }
}

interface Parts {
  /** A connection of its own. */
  lane: Pick<Catalog, 'flushFrame'>;
  clock: Clock;
  largeFlushBytes?: number;
}

/** Where a gateway's journal goes: a small flush is a row in the catalog, and a large one is sealed at once. */
export class JournalRows {
  readonly #parts: Parts;
  readonly #epoch: number;
  readonly #leaseMs: number;
  #journal!: Journal;
  #appender!: Appender;
  #cutBytes = 0;
  #archiveLateFor = 0;
  #wasLarge = false;

  constructor(parts: Parts, epoch: number, leaseMs: number) {
    this.#parts = parts;
    this.#epoch = epoch;
    this.#leaseMs = leaseMs;
  }

  /** Comes before the first write. */
  attach(journal: Journal, appender: Appender): void {
    this.#journal = journal;
    this.#appender = appender;
    this.#cutBytes = appender.cutBytes;
  }

  /** Resolves once the frame is durable, however long that takes. It fails only when the term is over. */
  async write(padded: Buffer): Promise<void> {
    const { largeFlushBytes = LARGE_BYTES } = this.#parts;
    const appender = this.#appender;
    const { position, sizeBytes } = readFrameHeader(padded, this.#epoch)!;
    const end = position + padded.length;
    if (appender.sealedPosition >= end) return;
    const isOnTime = appender.sealedPosition >= this.#archiveLateFor;
    if (isOnTime && this.#wasLarge && sizeBytes >= START_SHARE * largeFlushBytes) await this.#gather(end);
    // What waits behind it would share its segment.
    this.#wasLarge = this.#journal.end - position >= largeFlushBytes;
    appender.cutBytes = Math.min(this.#cutBytes, this.#wasLarge ? BULK_CUT_BYTES : Infinity);
    if (isOnTime && this.#wasLarge && !(await this.#seal(end))) this.#archiveLateFor = end;
    if (appender.sealedPosition < end) await this.#insert(position, padded.subarray(0, sizeBytes), end);
  }

  async #gather(end: number): Promise<void> {
    for (let pauses = 0; pauses < GATHER.maxPauses && end > this.#appender.tail.open.startPosition; pauses++) {
      const before = this.#journal.end;
      await sleep(this.#parts.clock, GATHER.pauseMs);
      if (this.#journal.end === before) return;
    }
  }

  /** Returns whether it worked. An archive that is only slow holds producers back, since rows would add to its work. */
  async #seal(end: number): Promise<boolean> {
    const sealing = this.#appender.sealThrough(end);
    for (let before = -1; before < this.#appender.sealedPosition;) {
      before = this.#appender.sealedPosition;
      if (await within(sealing, ARCHIVE_PATIENCE_MS, this.#parts.clock).catch(() => false)) return true;
    }
    return false;
  }

  /** A flush in doubt is sent again unchanged, so it is neither lost nor doubled. */
  async #insert(position: number, frame: Buffer, end: number): Promise<void> {
    const { lane, clock } = this.#parts;
    let cause = 'The catalog does not answer.';
    let cancel: Cancel;
    const interruptLater = (): void => {
      cancel = clock.after(this.#leaseMs, () => {
        this.#journal.interrupt(new VarveError('unavailable', `The write is not confirmed yet. ${cause}`));
        interruptLater();
      });
    };
    interruptLater();
    try {
      while (this.#appender.sealedPosition < end) {
        if (this.#journal.failure) throw this.#journal.failure;
        const stands = await lane
          .flushFrame(this.#epoch, position, frame)
          .catch((error) => void (cause = messageOf(error)));
        if (stands) return;
        if (stands === false) throw new Fenced();
        await sleep(clock, RETRY_MS);
      }
    } finally {
      cancel!();
    }
  }
}
