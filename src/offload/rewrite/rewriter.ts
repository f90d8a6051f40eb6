import type { SealedPartition } from '../../catalog/queries/rewrite.ts';
import { nameOf } from '../../storage/read/sealed-reader.ts';
import type { Topic } from '../../storage/topics.ts';
import { BackgroundTask } from '../../system/background-task.ts';
import type { Cancel } from '../../system/clock.ts';
import { isFailure, messageOf } from '../../system/errors.ts';
import { Drafts } from './drafts.ts';
import { Merger } from './merger.ts';
import { ArchiveAway, type RewriteParts, type RewriteSettings } from './parts.ts';
import { cleanableEnd, expiredBefore } from './policy.ts';
import { RewriteJob } from './rewrite-job.ts';
import { Swapper } from './swapper.ts';
import { Tray } from './tray.ts';

/** As Kafka's `log.cleaner.backoff.ms`. */
const INTERVAL_MS = 15_000;
const MIN_INTERVAL_MS = 100;
/** A partition that cannot be compacted is left alone for this long, so that the others are. */
const REST_MS = 10 * 60_000;

/** While the archive is away, the wait between tries doubles up to this. */
const MAX_AWAY_MS = 5 * 60_000;

/** The one mechanism that changes sealed data: it drops what has expired, compacts, merges and reclaims. */
export class Rewriter {
  readonly #parts: RewriteParts;
  readonly #settings: RewriteSettings;
  readonly #intervalMs: number;
  /** Compaction and merging take turns here, since each relies on extents that the other would replace. */
  readonly #rewriting: BackgroundTask;
  /** Expiry is apart, because it needs only the catalog. */
  readonly #tasks: BackgroundTask[];
  readonly #stopping = new AbortController();
  readonly #swapper: Swapper;
  readonly #merger: Merger | undefined;
  readonly #tray = new Tray();
  readonly #restingUntilMs = new Map<string, number>();
  /** Kept from step to step while there is work, with its thread. */
  #drafts: Drafts | undefined;
  #isCompactionDue = false;
  #awayMs = 0;
  #cancelTimer: Cancel | undefined;
  #cancelPause: Cancel | undefined;
  #cancelAway: Cancel | undefined;

  constructor(parts: RewriteParts, settings: RewriteSettings) {
    const { signal } = this.#stopping;
    this.#parts = parts;
    this.#settings = settings;
    this.#intervalMs = Math.max(Math.min(INTERVAL_MS, settings.segmentAge), MIN_INTERVAL_MS);
    this.#swapper = new Swapper(parts, signal);
    this.#merger = parts.coldStore && new Merger(parts, parts.coldStore, settings, signal);
    this.#rewriting = new BackgroundTask('Rewriting', () => this.#step(), parts);
    this.#tasks = [new BackgroundTask('Retention', () => this.#expireAll(), parts), this.#rewriting];
  }

  start(): void {
    this.#cancelTimer = this.#parts.clock.after(this.#intervalMs, () => {
      this.#isCompactionDue = true;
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
    this.#cancelPause?.();
    this.#cancelAway?.();
    await this.#closeDrafts().finally(() => this.#swapper.close());
  }

  /** Returns whether it left work for another step. */
  async #step(): Promise<boolean> {
    if (this.#cancelAway) return false;
    let hasMore = false;
    try {
      await this.#swapper.finish();
      const drafts = (this.#drafts ??= new Drafts(this.#parts, this.#swapper));
      if (this.#isCompactionDue) this.#isCompactionDue = await this.#compactAll(drafts);
      hasMore = (await this.#merge(drafts)) || this.#isCompactionDue;
      this.#awayMs = 0;
    } catch (error) {
      if (!(error instanceof ArchiveAway) || this.#rewriting.isStopped) throw error;
      this.#waitForArchive(error);
    } finally {
      await (hasMore || this.#merger?.pauseMs ? this.#drafts?.discard() : this.#closeDrafts());
    }
    return hasMore;
  }

  async #merge(drafts: Drafts): Promise<boolean> {
    const merger = this.#merger;
    if (!merger) return false;
    if (merger.pauseMs === 0) return merger.step(drafts);
    this.#cancelPause?.();
    this.#cancelPause = this.#parts.clock.after(merger.pauseMs, () => this.#rewriting.wake());
    return false;
  }

  #waitForArchive({ message }: ArchiveAway): void {
    const { clock, logger } = this.#parts;
    if (this.#awayMs === 0) logger.info(`Compaction and merging wait for the archive. ${message}`);
    this.#awayMs = Math.min(Math.max(2 * this.#awayMs, this.#intervalMs), MAX_AWAY_MS);
    this.#cancelAway = clock.after(this.#awayMs, () => {
      this.#cancelAway = undefined;
      this.#rewriting.wake();
    });
  }

  async #closeDrafts(): Promise<void> {
    const drafts = this.#drafts;
    this.#drafts = undefined;
    await drafts?.close();
  }

  async #eachPartition(
    applies: (topic: Topic) => boolean,
    look: (topic: Topic, row: SealedPartition) => Promise<void>,
    expiringAtMs?: number,
  ): Promise<void> {
    const { catalog, storage, mayRewrite = () => true } = this.#parts;
    for await (const topic of storage.topics.withCleanup(expiringAtMs)) {
      this.#stopping.signal.throwIfAborted();
      if (!mayRewrite(topic) || !applies(topic)) continue;
      await Promise.all((await catalog.sealedPartitions(topic.id)).map((row) => look(topic, row)));
    }
  }

  async #expireAll(): Promise<boolean> {
    const expires = ({ settings }: Topic): boolean =>
      Math.min(settings.retentionMs, settings.retentionBytes) < Infinity;
    await this.#eachPartition(expires, (topic, row) => this.#expire(topic, row), this.#parts.clock.now());
    if (this.#merger) await this.#parts.catalog.dateHoles(this.#parts.clock.now());
    return false;
  }

  /** Returns whether it left work for another round. */
  async #compactAll(drafts: Drafts): Promise<boolean> {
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
    // The internal topics are local, so they go first and are not held up by reads from the archive.
    due.sort((a, b) => Number(b.topic.internal) - Number(a.topic.internal));
    if (due.length === 0) return false;

    const job = new RewriteJob(this.#parts, drafts, this.#tray, this.#settings.segmentSize, this.#stopping.signal);
    let hasMore = false;
    for (const [index, { topic, row, endOffset }] of due.entries()) {
      if (due[index - 1]?.topic.internal && !topic.internal) await job.commit();
      const isDone = await this.#compact(job, topic, row, endOffset);
      if (isDone === undefined) return drafts.discard().then(() => true);
      hasMore ||= !isDone;
    }
    await job.commit();
    return hasMore;
  }

  async #expire(topic: Topic, row: SealedPartition): Promise<void> {
    const { catalog, storage, clock } = this.#parts;
    const { settings } = topic;
    const expired = await expiredBefore(catalog, topic, row, clock.now());
    if (expired <= row.startOffset) return;
    const offset = Math.min(expired, await catalog.sealedStableOffset(row));
    const partition = await storage.log.partitions.getSealed(topic, row.partition);
    // Whoever has been told that a longer retention is in force must not lose records to the old one.
    if (partition && topic.settings === settings) await storage.log.trim(partition, offset);
  }

  /** Returns nothing if the pass failed, which spoils the job. */
  async #compact(job: RewriteJob, topic: Topic, row: SealedPartition, endOffset: number): Promise<boolean | undefined> {
    const { storage, clock, logger } = this.#parts;
    const partition = await storage.log.partitions.getSealed(topic, row.partition);
    if (!partition || !topic.settings.compacted) return true;
    try {
      return await job.compact(partition, row, endOffset);
    } catch (error) {
      this.#stopping.signal.throwIfAborted();
      if (error instanceof ArchiveAway) throw error;
      if (topic.deleted || partition.startOffset > row.startOffset) return undefined;
      this.#restingUntilMs.set(nameOf(row), clock.now() + REST_MS);
      // A full disk and an archive that is away are reported elsewhere.
      const level = isFailure(error, 'unavailable') ? 'info' : 'error';
      logger[level](`Compacting ${topic.name}-${row.partition} failed, and will be tried again. ${messageOf(error)}`);
      return undefined;
    }
  }
}
