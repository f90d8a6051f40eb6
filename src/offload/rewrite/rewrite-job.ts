import type { Logger } from 'pino';
import type { Catalog } from '../../catalog/catalog.ts';
import type { SealedPartition } from '../../catalog/rewrite-queries.ts';
import type { AbortedRange, Rewrite } from '../../catalog/rows.ts';
import type { Partition } from '../../storage/partition.ts';
import { segmentPath } from '../../storage/segment/segment-files.ts';
import type { Storage } from '../../storage/storage.ts';
import type { Topic } from '../../storage/topics.ts';
import { giveBack } from '../../system/buffer-pool.ts';
import type { Clock } from '../../system/clock.ts';
import { systemDisk, type Disk } from '../../system/disk.ts';
import { spawnService } from '../../system/worker.ts';
import { Compactor } from './compactor.ts';
import { dirtyOffset, expiredBelow, spansOf, withPass, type Span } from './policy.ts';

const CHUNK_BYTES = 1024 * 1024;
/** 32 MiB of digests. More keys than this take more passes. */
export const MAX_KEYS = 1_500_000;

export interface RewriteParts {
  catalog: Catalog;
  storage: Storage;
  disk: Disk;
  clock: Clock;
  logger: Logger;
  /** Lowered by tests. */
  maxKeys?: number;
}

interface OpenSegment {
  id: number;
  pinned: boolean;
  topics: Map<string, Topic>;
}

/** Compacts partitions one after another into segments that they share, and swaps each segment's extents in at once. */
export class RewriteJob {
  readonly #parts: RewriteParts;
  readonly #segmentSize: number;
  readonly #signal: AbortSignal;
  readonly #compactor: Compactor;
  readonly #cleanings: Rewrite['cleanings'] = [];
  #segment: OpenSegment | undefined;

  constructor(parts: RewriteParts, segmentSize: number, signal: AbortSignal) {
    const { disk, storage } = (this.#parts = parts);
    this.#segmentSize = segmentSize;
    this.#signal = signal;
    // Only the system's disk can be used from another thread.
    this.#compactor =
      disk === systemDisk
        ? spawnService<Compactor>(new URL('compactor-worker.ts', import.meta.url), storage.segmentFolder)
        : new Compactor(disk, storage.segmentFolder);
  }

  /** Takes one pass towards `endOffset`. Returns whether it got there. After a failure, only `close` may follow. */
  async compact(partition: Partition, row: SealedPartition, endOffset: number): Promise<boolean> {
    const { topic } = partition;
    const { catalog, clock, maxKeys = MAX_KEYS } = this.#parts;
    const dirty = dirtyOffset(row);
    const settings = { dirtyOffset: dirty, expiredBelow: expiredBelow(row, topic, clock.now()) };
    await this.#compactor.startPass({ ...settings, maxKeys: Math.min(Math.max(endOffset - dirty, 1), maxKeys) });
    let full: number | undefined;
    for await (const [bytes, aborted] of this.#read(partition, dirty, endOffset)) {
      if ((full = await this.#compactor.learn(bytes, aborted)) !== undefined) break;
    }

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
  async commit(): Promise<void> {
    const { catalog, storage, clock } = this.#parts;
    const segment = this.#segment;
    const cleanings = this.#cleanings.splice(0);
    if (!segment)
      return cleanings.length > 0 ? catalog.commitRewrite({ segments: [], extents: [], cleanings }) : undefined;
    const { id, pinned, topics } = segment;
    const { sizeBytes, extents } = await this.#compactor.finishSegment();
    // After a commit in doubt the file stays, until the next start has asked the catalog.
    this.#segment = undefined;
    const segments = [{ id, sizeBytes, pinned, writtenAtMs: clock.now() }];
    await catalog.commitRewrite({ segments, extents, cleanings });
    storage.segmentIds.settle(id);
    storage.log.sealed.forgetPlans();
    for (const { topicId, partition, endOffset } of extents) {
      storage.log.partitions.loaded(topics.get(topicId)!, partition)?.dropRunsBefore(endOffset);
    }
  }

  /** Gives up what is not committed. */
  async close(): Promise<void> {
    const { disk, storage } = this.#parts;
    await this.#compactor.close();
    if (!this.#segment) return;
    storage.segmentIds.settle(this.#segment.id);
    await disk.remove(segmentPath(storage.segmentFolder, this.#segment.id));
  }

  async #wouldChange(partition: Partition, { baseOffset, endOffset }: Span): Promise<boolean> {
    await this.#compactor.startTrial();
    for await (const [bytes, aborted] of this.#read(partition, baseOffset, endOffset)) {
      if (await this.#compactor.wouldChange(bytes, aborted, endOffset)) return true;
    }
    return false;
  }

  async #writeExtent(partition: Partition, { baseOffset, endOffset }: Span): Promise<void> {
    const { topic } = partition;
    if (this.#segment && this.#segment.pinned !== topic.internal) await this.commit();
    this.#segment ??= { id: this.#parts.storage.segmentIds.take(), pinned: topic.internal, topics: new Map() };
    this.#segment.topics.set(topic.id, topic);
    await this.#compactor.startExtent(this.#segment.id, partition.id, baseOffset);
    for await (const [bytes, aborted] of this.#read(partition, baseOffset, endOffset))
      await this.#compactor.copy(bytes, aborted, endOffset);
    if ((await this.#compactor.endExtent()) >= this.#segmentSize) await this.commit();
  }

  async *#read(partition: Partition, from: number, to: number): AsyncGenerator<[Buffer, AbortedRange[]]> {
    const { log } = this.#parts.storage;
    for await (const { bytes, nextOffset } of log.chunks(partition, from, to, CHUNK_BYTES)) {
      this.#signal.throwIfAborted();
      yield [bytes, await log.abortedWithin(partition, from, nextOffset)];
      giveBack(bytes);
      from = nextOffset;
    }
  }
}
