import type { Logger } from 'pino';
import type { Catalog } from '../catalog/catalog.ts';
import type { Notice, WorkRequest } from '../catalog/cluster-rows.ts';
import type { News } from '../catalog/queries/gateway.ts';
import type { ConfigOwner } from '../catalog/rows.ts';
import type { Storage } from '../storage/storage.ts';
import { BackgroundTask } from '../system/background-task.ts';
import type { Clock } from '../system/clock.ts';
import { coalesce } from '../system/coalesce.ts';
import type { SegmentCache } from './segment-cache.ts';
import type { SlotPlacement } from './slot-placement.ts';

export interface InboxParts {
  catalog: Catalog;
  storage: Storage;
  placement: SlotPlacement;
  cache: SegmentCache;
  clock: Clock;
  logger: Logger;
  /** Reads these configs again. */
  reloadConfigs(owner: ConfigOwner): Promise<void>;
}

/** Keeps what this gateway holds in memory in step with what the others do, and does what they ask. */
export class Inbox {
  /** Resolves once it has taken in every notice that was posted before the call. */
  readonly catchUp = coalesce(() => this.#read());
  seen: number;
  /** Called when `seen` or `done` has moved. */
  onProgress: () => void = () => {};
  readonly #parts: InboxParts;
  /** Apart, because they may wait for the archive. */
  readonly #working: BackgroundTask;
  readonly #requests: (WorkRequest & { number: number })[] = [];

  constructor(parts: InboxParts, seen: number) {
    this.#parts = parts;
    this.seen = seen;
    this.#working = new BackgroundTask("Doing another gateway's request", () => this.#work(), parts);
  }

  get done(): number {
    return (this.#requests[0]?.number ?? this.seen + 1) - 1;
  }

  stop(): Promise<void> {
    return this.#working.stop();
  }

  async #read(): Promise<void> {
    for (let hasMore = true; hasMore;) {
      const news = await this.#parts.catalog.newsAfter(this.seen);
      hasMore = news.hasMore;
      if (news.notices.length > 0) await this.#takeIn(news);
    }
  }

  /** The catalog answers in order and this acts in the tick of its answer, so nothing older follows. It may be repeated. */
  async #takeIn({ notices, seen, view, topics }: News): Promise<void> {
    const { storage, placement } = this.#parts;
    if (view) placement.take(view);
    const deleted = notices.flatMap((notice) => (notice.type === 'topic-deleted' ? [notice.topic] : []));
    storage.topics.takeIn({ changed: topics, deleted });
    await Promise.all(notices.map(async (notice) => this.#apply(notice)));
    notices.forEach((notice, index) => {
      if (notice.type !== 'seal' && notice.type !== 'evict') return;
      this.#requests.push({ ...notice, number: seen - notices.length + index + 1 });
      this.#working.wake();
    });
    this.seen = seen;
    this.onProgress();
  }

  #apply(notice: Notice): Promise<void> | void {
    const { storage, cache } = this.#parts;
    const { topics, log } = storage;
    if (notice.type === 'configs') return this.#parts.reloadConfigs(notice);
    if (notice.type === 'retired') return cache.remove(notice.segmentIds);
    if (notice.type === 'compacted') return log.turnReaders(topics, notice.extents);
    if (notice.type !== 'trim') return;
    const topic = topics.cachedById(notice.topicId);
    const partition = topic && log.partitions.held(topic, notice.partition);
    if (partition) partition.startOffset = Math.max(partition.startOffset, notice.startOffset);
  }

  async #work(): Promise<boolean> {
    const { storage, cache } = this.#parts;
    const requests = [...this.#requests];
    if (requests.length === 0) return false;
    if (requests.some(({ type }) => type === 'seal')) await storage.log.appender.sealAll();
    for (const request of requests) {
      if (request.type !== 'evict') continue;
      await cache.evict(request);
      storage.log.dropCaches();
    }
    this.#requests.splice(0, requests.length);
    this.onProgress();
    return true;
  }
}
