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
  /** Apart, because compaction may wait for the archive and expiry needs only the catalog. */
  readonly #tasks: BackgroundTask[];
  readonly #stopping = new AbortController();
  readonly #restingUntilMs = new Map<string, number>();
  #cancelTimer: Cancel | undefined;

  constructor(parts: RewriteParts, settings: { segmentSize: number; segmentAge: number }, onRewritten: () => void) {
    this.#parts = parts;
    this.#settings = settings;
    this.#onRewritten = onRewritten;
    this.#tasks = [
      new BackgroundTask('Retention', () => this.#expireAll(), parts),
      new BackgroundTask('Compaction', () => this.#compactAll(), parts),
    ];
  }

  start(): void {
    const intervalMs = Math.max(Math.min(INTERVAL_MS, this.#settings.segmentAge), MIN_INTERVAL_MS);
    this.#cancelTimer = this.#parts.clock.after(intervalMs, () => {
      for (const task of this.#tasks) task.wake();
      this.start();
    });
  }

  /** Resolves once no round is running. */
  async idle(): Promise<void> {
    await Promise.all(this.#tasks.map((task) => task.idle()));
  }

  async stop(): Promise<void> {
    this.#cancelTimer?.();
    const stopped = this.#tasks.map((task) => task.stop());
    this.#stopping.abort();
    await Promise.all(stopped);
  }

  async #eachPartition(
    applies: (topic: Topic) => boolean,
    look: (topic: Topic, row: SealedPartition) => Promise<void>,
  ): Promise<void> {
    const { catalog, storage } = this.#parts;
    for (const topic of (await storage.topics.withCleanup()).filter(applies)) {
      this.#stopping.signal.throwIfAborted();
      await Promise.all((await catalog.sealedPartitions(topic.id)).map((row) => look(topic, row)));
    }
  }

  async #expireAll(): Promise<boolean> {
    const expires = ({ settings }: Topic): boolean =>
      Math.min(settings.retentionMs, settings.retentionBytes) < Infinity;
    await this.#eachPartition(expires, (topic, row) => this.#expire(topic, row));
    return false;
  }

  /** Returns whether it left work for another round. */
  async #compactAll(): Promise<boolean> {
    const { catalog, clock } = this.#parts;
    for (const [key, untilMs] of this.#restingUntilMs) if (untilMs <= clock.now()) this.#restingUntilMs.delete(key);
    const due: { topic: Topic; row: SealedPartition; endOffset: number }[] = [];
    await this.#eachPartition(
      ({ settings }) => settings.compacted,
      async (topic, row) => {
        const endOffset = await cleanableEnd(catalog, topic, row, clock.now());
        if (endOffset !== undefined && !this.#restingUntilMs.has(nameOf(row))) due.push({ topic, row, endOffset });
      },
    );
    // The internal topics are local, so they go first and are not held up by an archive that is away.
    due.sort((a, b) => Number(b.topic.internal) - Number(a.topic.internal));
    if (due.length === 0) return false;

    const job = new RewriteJob(this.#parts, this.#settings.segmentSize, this.#stopping.signal);
    let hasMore = false;
    try {
      for (const [index, { topic, row, endOffset }] of due.entries()) {
        if (due[index - 1]?.topic.internal && !topic.internal) await job.commit();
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
    if (partition && topic.settings === settings) await storage.log.trim(partition, offset);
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
