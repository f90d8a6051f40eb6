import type { SealedPartition } from '../../catalog/rewrite-queries.ts';
import type { Topic } from '../../storage/topics.ts';
import { BackgroundTask } from '../../system/background-task.ts';
import type { Cancel } from '../../system/clock.ts';
import { messageOf } from '../../system/errors.ts';
import { cleanableEnd, expiredBefore } from './policy.ts';
import { RewriteJob, type RewriteParts } from './rewrite-job.ts';

/** As Kafka's `log.cleaner.backoff.ms`. */
const INTERVAL_MS = 15_000;
const MIN_INTERVAL_MS = 100;
/** A partition that cannot be compacted is left alone for this long, so that the others are. */
const REST_MS = 10 * 60_000;

/** The one mechanism that changes sealed data: it drops what has expired, and compacts keyed topics. */
export class Rewriter {
  readonly #parts: RewriteParts;
  readonly #settings: { segmentSize: number; segmentAge: number };
  readonly #onRewritten: () => void;
  readonly #task: BackgroundTask;
  readonly #stopping = new AbortController();
  readonly #restingUntilMs = new Map<string, number>();
  #cancelTimer: Cancel | undefined;

  constructor(parts: RewriteParts, settings: { segmentSize: number; segmentAge: number }, onRewritten: () => void) {
    this.#parts = parts;
    this.#settings = settings;
    this.#onRewritten = onRewritten;
    this.#task = new BackgroundTask('Retention and compaction', () => this.#round(), parts);
  }

  start(): void {
    const intervalMs = Math.max(Math.min(INTERVAL_MS, this.#settings.segmentAge), MIN_INTERVAL_MS);
    this.#cancelTimer = this.#parts.clock.after(intervalMs, () => {
      this.#task.wake();
      this.start();
    });
  }

  stop(): Promise<void> {
    this.#cancelTimer?.();
    const stopped = this.#task.stop();
    this.#stopping.abort();
    return stopped;
  }

  /** Returns whether it left work for another round. */
  async #round(): Promise<boolean> {
    const { catalog, storage, clock } = this.#parts;
    for (const [key, untilMs] of this.#restingUntilMs) if (untilMs <= clock.now()) this.#restingUntilMs.delete(key);
    const due: { topic: Topic; row: SealedPartition; endOffset: number }[] = [];
    for (const topic of await storage.topics.withCleanup()) {
      this.#stopping.signal.throwIfAborted();
      const looks = (await catalog.sealedPartitions(topic.id)).map(async (row) => {
        await this.#expire(topic, row);
        const endOffset = await cleanableEnd(catalog, topic, row, clock.now());
        if (endOffset !== undefined && !this.#restingUntilMs.has(nameOf(row))) due.push({ topic, row, endOffset });
      });
      await Promise.all(looks);
    }
    if (due.length === 0) return false;

    const job = new RewriteJob(this.#parts, this.#settings.segmentSize, this.#stopping.signal);
    let hasMore = false;
    try {
      for (const { topic, row, endOffset } of due) {
        const isDone = await this.#compact(job, topic, row, endOffset);
        if (isDone === undefined) return true;
        hasMore ||= !isDone;
      }
      await job.commit();
      return hasMore;
    } finally {
      await job.close();
      this.#onRewritten();
    }
  }

  async #expire(topic: Topic, row: SealedPartition): Promise<void> {
    const { catalog, storage, clock } = this.#parts;
    const { settings } = topic;
    const expired = await expiredBefore(catalog, topic, row, clock.now());
    if (expired <= row.startOffset) return;
    const offset = Math.min(expired, await catalog.sealedStableOffset(row));
    const partition = await storage.log.partitions.get(topic, row.partition);
    // Whoever has been told that a longer retention is in force must not lose records to the old one.
    if (partition && topic.settings === settings) row.startOffset = await storage.log.deleteBefore(partition, offset);
  }

  /** Returns nothing if the pass failed, which spoils the job. */
  async #compact(job: RewriteJob, topic: Topic, row: SealedPartition, endOffset: number): Promise<boolean | undefined> {
    const { storage, clock, logger } = this.#parts;
    const partition = await storage.log.partitions.get(topic, row.partition);
    if (!partition || !topic.settings.compacted) return true;
    try {
      return await job.compact(partition, row, endOffset);
    } catch (error) {
      this.#stopping.signal.throwIfAborted();
      if (topic.deleted || partition.startOffset > row.startOffset) return undefined;
      this.#restingUntilMs.set(nameOf(row), clock.now() + REST_MS);
      logger.error(`Compacting ${topic.name}-${row.partition} failed, and will be tried again. ${messageOf(error)}`);
      return undefined;
    }
  }
}

function nameOf({ topicId, partition }: SealedPartition): string {
  return `${topicId} ${partition}`;
}
