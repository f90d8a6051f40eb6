import type { Rewrite, SegmentRow } from '../../catalog/rows.ts';
import { segmentPath } from '../../storage/segment/segment-files.ts';
import { isFailure, messageOf, systemCode, VarveError } from '../../system/errors.ts';
import { unlessAborted } from '../../system/unless-aborted.ts';
import { ArchiveAway, type RewriteParts } from './parts.ts';

export interface Swap extends Omit<Rewrite, 'segments'> {
  segment: SegmentRow;
  /** Most of it was read from the archive. */
  wasEvicted: boolean;
}

/** Puts a written segment in the place of its sources, once it is checked and uploaded. */
export class Swapper {
  readonly #parts: RewriteParts;
  readonly #signal: AbortSignal;
  /** Kept while the archive is away, so that it is not written again. No other rewrite may start before it is in. */
  #waiting: Swap | undefined;

  constructor(parts: RewriteParts, signal: AbortSignal) {
    this.#parts = parts;
    this.#signal = signal;
  }

  swap(swap: Swap): Promise<void> {
    this.#waiting = swap;
    return this.finish();
  }

  /** Resolves once no segment waits. */
  async finish(): Promise<void> {
    const swap = this.#waiting;
    if (!swap) return;
    try {
      const uploading = this.#parts.archive.uploadAhead(swap.segment, (key) => this.#commit(swap, key));
      await unlessAborted(uploading, this.#signal);
    } catch (error) {
      const isOfDisk = error instanceof VarveError ? isFailure(error, 'damaged') : systemCode(error) !== undefined;
      if (this.#waiting && !isOfDisk) throw new ArchiveAway(messageOf(error));
      await this.close();
      throw error;
    }
  }

  /** Gives up the segment that waits. */
  async close(): Promise<void> {
    const id = this.#waiting?.segment.id;
    this.#waiting = undefined;
    if (id !== undefined) await this.discard(id);
  }

  /** For a segment that no commit has named. */
  async discard(id: number): Promise<void> {
    const { disk, storage } = this.#parts;
    storage.segmentIds.settle(id);
    await disk.remove(segmentPath(storage.segmentFolder, id));
  }

  async #commit({ segment, wasEvicted, ...rewrite }: Swap, key: string | undefined): Promise<void> {
    const { catalog, storage, archive, tally } = this.#parts;
    this.#signal.throwIfAborted();
    // After a commit in doubt the file stays, until the next start has asked the catalog.
    this.#waiting = undefined;
    try {
      await catalog.commitRewrite({ ...rewrite, segments: [{ ...segment, key }] }, wasEvicted);
      storage.segmentIds.settle(segment.id);
      archive.wake();
      const { kind = 'compaction' } = rewrite;
      tally?.rewrites.add(kind);
      tally?.rewrittenBytes.add(kind, segment.sizeBytes);
    } finally {
      if (rewrite.kind === 'compaction') storage.log.turnReaders(storage.topics, rewrite.extents);
    }
  }
}
