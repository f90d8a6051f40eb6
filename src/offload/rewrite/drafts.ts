import type { Rewrite, SegmentRow } from '../../catalog/rows.ts';
import { systemDisk } from '../../system/disk.ts';
import { spawnService } from '../../system/worker.ts';
import { Compactor } from './compactor.ts';
import type { RewriteParts } from './parts.ts';
import type { Span } from './policy.ts';
import type { Swapper } from './swapper.ts';

/** Each holds a file and 2 MiB. */
const MAX_OPEN = 8;

/** What a new segment is for. Extents of one `shelf` share a segment. */
export interface Purpose extends Pick<SegmentRow, 'pinned' | 'level' | 'run'> {
  kind: NonNullable<Rewrite['kind']>;
  shelf: string;
}

interface Draft extends Purpose {
  id: number;
  writtenAtMs: number;
  /** How many more of its bytes were evicted than were not. */
  evictedLeadBytes: number;
}

/** The segments that a rewrite is writing, and the thread that writes them. */
export class Drafts {
  readonly compactor: Compactor;
  readonly #parts: RewriteParts;
  readonly #swapper: Swapper;
  readonly #open = new Map<string, Draft>();

  constructor(parts: RewriteParts, swapper: Swapper) {
    const { disk, storage } = (this.#parts = parts);
    this.#swapper = swapper;
    // Only the system's disk can be used from another thread.
    this.compactor =
      disk === systemDisk
        ? spawnService<Compactor>(new URL('compactor-worker.ts', import.meta.url), storage.segmentFolder)
        : new Compactor(disk, storage.segmentFolder);
  }

  /** Returns the id of the segment that is to take these spans. */
  async segmentFor(purpose: Purpose, spans: Span[]): Promise<number> {
    let draft = this.#open.get(purpose.shelf);
    if (!draft) {
      if (this.#open.size >= MAX_OPEN) await this.#commit(this.#open.values().next().value!, []);
      draft = { ...purpose, id: await this.#parts.storage.segmentIds.take(), writtenAtMs: 0, evictedLeadBytes: 0 };
      this.#open.set(purpose.shelf, draft);
    }
    for (const { writtenAtMs, evictedBytes, sizeBytes } of spans) {
      draft.writtenAtMs = Math.max(draft.writtenAtMs, writtenAtMs);
      draft.evictedLeadBytes += 2 * evictedBytes - sizeBytes;
    }
    return draft.id;
  }

  /** Swaps in all that has been written. The cleanings go with the last of it. */
  async commit(cleanings: Rewrite['cleanings'] = []): Promise<void> {
    if (this.#open.size === 0 && cleanings.length > 0) {
      await this.#parts.catalog.commitRewrite({ kind: 'compaction', segments: [], extents: [], cleanings });
      this.#parts.archive.wake();
    }
    for (const draft of this.#open.values()) await this.#commit(draft, this.#open.size === 1 ? cleanings : []);
  }

  /** Gives up what is not committed. */
  async discard(): Promise<void> {
    if (this.#open.size === 0) return;
    const drafts = [...this.#open.values()];
    this.#open.clear();
    await this.compactor.closeSegments();
    for (const { id } of drafts) await this.#swapper.discard(id);
  }

  close(): Promise<void> {
    return this.discard().finally(() => this.compactor.close());
  }

  async #commit({ kind, shelf, evictedLeadBytes, ...row }: Draft, cleanings: Rewrite['cleanings']): Promise<void> {
    const { sizeBytes, extents } = await this.compactor.finishSegment(row.id);
    this.#open.delete(shelf);
    const wasEvicted = evictedLeadBytes > 0 && !row.pinned;
    await this.#swapper.swap({ kind, segment: { ...row, sizeBytes }, extents, cleanings, wasEvicted });
  }
}
