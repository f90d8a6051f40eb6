import type { SealedPartition } from '../../catalog/queries/rewrite.ts';
import type { AbortedRange, Rewrite } from '../../catalog/rows.ts';
import type { Partition } from '../../storage/partition.ts';
import { VarveError } from '../../system/errors.ts';
import type { Compactor } from './compactor.ts';
import type { Drafts } from './drafts.ts';
import type { RewriteParts } from './parts.ts';
import { dirtyOffset, expiredBelow, spansOf, withPass, type Span } from './policy.ts';
import { CHUNK_BYTES, type Tray } from './tray.ts';

/** 32 MiB of digests. More keys than this take more passes. */
export const MAX_KEYS = 1_500_000;

type Use<Result> = (bytes: Buffer, aborted: AbortedRange[]) => Promise<Result>;

/** Compacts partitions one after another into segments that they share, and swaps each segment's extents in at once. */
export class RewriteJob {
  readonly #parts: RewriteParts;
  readonly #segmentSize: number;
  readonly #signal: AbortSignal;
  readonly #compactor: Compactor;
  readonly #cleanings: Rewrite['cleanings'] = [];
  readonly #drafts: Drafts;
  readonly #tray: Tray;
  /** How much more it may write before it asks for room again. */
  #roomBytes = 0;

  constructor(parts: RewriteParts, drafts: Drafts, tray: Tray, segmentSize: number, signal: AbortSignal) {
    this.#parts = parts;
    this.#drafts = drafts;
    this.#tray = tray;
    this.#compactor = drafts.compactor;
    this.#segmentSize = segmentSize;
    this.#signal = signal;
  }

  /** Takes one pass towards `endOffset`. Returns whether it got there. A failure spoils the job and its drafts. */
  async compact(partition: Partition, row: SealedPartition, endOffset: number): Promise<boolean> {
    const { topic } = partition;
    const { catalog, clock, maxKeys = MAX_KEYS } = this.#parts;
    const dirty = dirtyOffset(row);
    const settings = { dirtyOffset: dirty, expiredBelow: expiredBelow(row, topic, clock.now()) };
    await this.#compactor.startPass({ ...settings, endOffset, maxKeys });
    const full = await this.#feed(partition, dirty, endOffset, (...chunk) => this.#compactor.learn(...chunk));

    const reached = full ?? endOffset;
    let cleanedTo = 0;
    for await (const span of spansOf(catalog, topic, row, reached, this.#segmentSize)) {
      // Records were deleted meanwhile, and what follows them may not be cleanable.
      if (span.endOffset > endOffset) break;
      if (span.extentCount > 1 || (await this.#wouldChange(partition, span))) await this.#writeExtent(partition, span);
      cleanedTo = span.endOffset;
    }
    if (cleanedTo < reached) return true;
    const dueAtMs = (await this.#compactor.keptExpirable()) ? clock.now() + topic.settings.deleteRetentionMs : null;
    this.#cleanings.push({ ...partition.id, passes: withPass(row, topic, reached, clock.now()), dueAtMs });
    return full === undefined;
  }

  /** Swaps in what has been written so far. */
  commit(): Promise<void> {
    return this.#drafts.commit(this.#cleanings.splice(0));
  }

  async #wouldChange(partition: Partition, { baseOffset, endOffset }: Span): Promise<boolean> {
    await this.#compactor.startTrial();
    const tryOut: Use<true | undefined> = async (...chunk) =>
      (await this.#compactor.wouldChange(...chunk, endOffset)) || undefined;
    return (await this.#feed(partition, baseOffset, endOffset, tryOut)) ?? false;
  }

  async #writeExtent(partition: Partition, span: Span): Promise<void> {
    const { baseOffset, endOffset, sizeBytes } = span;
    await this.#takeRoom(sizeBytes);
    const pinned = partition.topic.internal;
    const segmentId = await this.#drafts.segmentFor({ kind: 'compaction', shelf: String(pinned), pinned }, [span]);
    await this.#compactor.startExtent(segmentId, partition.id, baseOffset);
    await this.#feed(partition, baseOffset, endOffset, (...chunk) => this.#compactor.copy(...chunk, endOffset));
    if ((await this.#compactor.endExtent(endOffset)) >= this.#segmentSize) await this.commit();
  }

  async #takeRoom(sizeBytes: number): Promise<void> {
    if ((this.#roomBytes -= sizeBytes) >= 0) return;
    const askedBytes = Math.max(sizeBytes, CHUNK_BYTES);
    this.#roomBytes = askedBytes - sizeBytes;
    const { room } = this.#parts.storage;
    if (await room.hasRoomFor(askedBytes, { frees: true })) return;
    this.#roomBytes = 0;
    if (await room.hasRoomFor(sizeBytes, { frees: true })) return;
    await this.commit();
    throw new VarveError('unavailable', room.explain());
  }

  /** Hands chunks to the compactor until one has a result. It reads the next while the compactor works on one. */
  async #feed<Result>(partition: Partition, from: number, to: number, use: Use<Result>): Promise<Result | undefined> {
    const { log } = this.#parts.storage;
    let working: Promise<Result> | undefined;
    try {
      for await (const { bytes, nextOffset } of log.chunks(partition, from, to, CHUNK_BYTES)) {
        this.#signal.throwIfAborted();
        const aborted = await log.abortedWithin(partition, from, nextOffset);
        if ((await working) !== undefined) break;
        working = use(this.#tray.hold(bytes), aborted);
        working.catch(() => {}); // Its failure is met at the next await of it.
        from = nextOffset;
      }
      return await working;
    } finally {
      await working?.catch(() => {});
    }
  }
}
