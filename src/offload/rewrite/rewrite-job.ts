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
import { dirtyOffset, expiredBelow, extentsOf, withPass } from './policy.ts';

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
  cleanings: Rewrite['cleanings'];
}

/** Compacts partitions one after another into segments that they share, and swaps each segment's extents in at once. */
export class RewriteJob {
  readonly #parts: RewriteParts;
  readonly #segmentSize: number;
  readonly #signal: AbortSignal;
  readonly #compactor: Compactor;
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
    let span: { baseOffset: number; sizeBytes: number } | undefined;
    for await (const extent of extentsOf(catalog, row)) {
      span = {
        baseOffset: span?.baseOffset ?? extent.baseOffset,
        sizeBytes: (span?.sizeBytes ?? 0) + extent.sizeBytes,
      };
      const isLast = extent.endOffset >= reached;
      if (!isLast && span.sizeBytes < this.#segmentSize) continue;
      // Records were deleted meanwhile, and what follows them may not be cleanable.
      if (extent.endOffset > endOffset) break;
      const { segmentBytes, keptExpirable } = await this.#writeExtent(partition, span.baseOffset, extent.endOffset);
      if (isLast) {
        const dueAtMs = keptExpirable ? clock.now() + topic.settings.deleteRetentionMs : null;
        this.#segment!.cleanings.push({ ...partition.id, passes: withPass(row, topic, reached, clock.now()), dueAtMs });
      }
      if (segmentBytes >= this.#segmentSize) await this.commit();
      if (isLast) break;
      span = undefined;
    }
    return full === undefined;
  }

  /** Swaps in what has been written so far. */
  async commit(): Promise<void> {
    if (!this.#segment) return;
    const { catalog, storage, clock } = this.#parts;
    const { id, pinned, topics, cleanings } = this.#segment;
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

  async #writeExtent(partition: Partition, from: number, to: number): ReturnType<Compactor['endExtent']> {
    const { topic } = partition;
    if (this.#segment?.pinned !== topic.internal) await this.commit();
    this.#segment ??= {
      id: this.#parts.storage.segmentIds.take(),
      pinned: topic.internal,
      topics: new Map(),
      cleanings: [],
    };
    this.#segment.topics.set(topic.id, topic);
    await this.#compactor.startExtent(this.#segment.id, partition.id, from);
    for await (const [bytes, aborted] of this.#read(partition, from, to))
      await this.#compactor.copy(bytes, aborted, to);
    return this.#compactor.endExtent();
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
