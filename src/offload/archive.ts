import type { SegmentRow } from '../catalog/rows.ts';
import type { Topic } from '../storage/topics.ts';
import { BackgroundTask } from '../system/background-task.ts';
import type { Cancel } from '../system/clock.ts';
import { withRoom } from '../system/disk.ts';
import { isFailure, messageOf } from '../system/errors.ts';
import { Signal } from '../system/signal.ts';
import { within } from '../system/within.ts';
import type { ChosenArchive } from './archive-location.ts';
import type { Backlog } from './backlog.ts';
import { Collector, type CollectorParts } from './collector.ts';
import type { Evicted, Evictor } from './evictor.ts';
import { extentsOf, type ExtentReport } from './extent-report.ts';
import { removeLeftovers } from './leftovers.ts';
import { fetchPinned } from './pinned-segments.ts';
import { Uploader, type UploadParts } from './uploader.ts';

const MIN_TICK_MS = 250;
const MAX_TICK_MS = 10_000;
/** How long a start waits to tell the archive that it has a writer again. */
const ANNOUNCE_MS = 2000;
/** How long a stop goes on offloading. The rest waits on disk for the next start. */
const STOP_MS = 30_000;
const STOP_RETRY_MS = 1000;

export interface OffloadRequest {
  /** Narrows eviction to the segments that hold some of this topic. */
  topic?: Topic;
  evict?: boolean;
  keepBytes?: number;
}

export interface OffloadResult extends Evicted {
  archivedSegments: number;
  archivedBytes: number;
}

export interface ArchiveParts extends UploadParts, CollectorParts {
  storage: CollectorParts['storage'];
  evictor: Pick<Evictor, 'evict'>;
  /** Counts the rounds of offload that fail. `problem` is the last round's, if it had one. */
  offloads: { failureCount: number; problem?: string };
  backlog: Backlog;
  /** False in tests, whose stops need not wait for an archive that fails. */
  retriesAtStop?: boolean;
  /** Publishes only what was there when `wake` was called, so that a stream of seals shares a few manifests. */
  isPaced?: boolean;
}

interface Settings {
  localSize: number;
  segmentAge: number;
  deleteDelay: number;
}

/** Moves sealed segments to the archive, drops local copies beyond `localSize`, and has what is unused deleted. */
export class Archive {
  readonly #parts: ArchiveParts;
  readonly #settings: Settings;
  readonly #uploader: Uploader;
  readonly #offloading: BackgroundTask;
  /** Apart, so that credentials which may not delete do not hold offload up. */
  readonly #collecting: BackgroundTask[];
  readonly #givenUp = new Signal();
  #cancelTimer: Cancel | undefined;
  #watching: Promise<void> | undefined;
  /** False at the start and after a failure, when work may have been left half done. */
  #isTidy = false;

  constructor(parts: ArchiveParts, chosen: ChosenArchive, settings: Settings) {
    this.#parts = parts;
    this.#settings = settings;
    this.#uploader = new Uploader(parts, chosen.stored.url !== null || parts.move !== undefined);
    const task = (name: string, step: () => Promise<boolean>): BackgroundTask =>
      new BackgroundTask(name, () => withRoom(step, () => parts.storage.room.makeRoom()), parts);
    const collector = new Collector(parts, this.#uploader);
    this.#offloading = task('Offloading', () =>
      this.#step().catch((error: unknown) => {
        parts.offloads.failureCount++;
        parts.offloads.problem = messageOf(error);
        throw error;
      }),
    );
    this.#collecting = [
      task('Retiring unused objects', async () => (await collector.retire()) && (this.wake(), true)),
      task('Deleting from the archive', () => collector.deleteRetired(settings.deleteDelay)),
    ];
  }

  /** Says that there is a change to publish. */
  wake(): void {
    this.#offloading.wake();
  }

  /** With `isAtHand`, it first gives the archive a moment to learn of this run, so that a restore needs --take-over. */
  async start(isAtHand: boolean): Promise<void> {
    const { catalog, storage, backlog, clock, isPaced } = this.#parts;
    const { lastPublished } = await catalog.archiveProgress();
    const started = await catalog.logRun('started');
    storage.log.appender.onSealed = () => (isPaced ? [backlog] : [this, backlog]).forEach((each) => each.wake());
    this.#tick();
    // Behind a backlog it would take long, and the archive then shows no clean stop anyway.
    if (isAtHand && started === lastPublished + 1) await within(this.publishAll(), ANNOUNCE_MS, clock).catch(() => {});
  }

  /** Returns once all that was acknowledged before the call is in the archive. */
  async offload({ topic, evict, keepBytes = 0 }: OffloadRequest = {}): Promise<OffloadResult> {
    const { storage, guard, evictor } = this.#parts;
    const before = { ...this.#uploader.archived };
    await storage.log.appender.sealAll();
    await this.publishAll();
    await this.#parts.move?.finish();
    // A manifest that came after a restore's claim counts for nothing.
    await guard.check();
    const { segments, bytes } = this.#uploader.archived;
    const archived = { archivedSegments: segments - before.segments, archivedBytes: bytes - before.bytes };
    if (!evict) return { ...archived, evictedSegments: 0, evictedBytes: 0 };
    const evicted = await evictor.evict({ keepBytes, topicId: topic?.id });
    storage.log.dropCaches();
    return { ...archived, ...evicted };
  }

  uploadAhead(segment: SegmentRow, commit: (key: string) => Promise<void>): Promise<void> {
    return this.#uploader.uploadAhead(segment, commit);
  }

  extents(topic: Topic): AsyncGenerator<ExtentReport> {
    return extentsOf(this.#parts, topic);
  }

  /** Resolves once no step is running. */
  async idle(): Promise<void> {
    for (const task of [...this.#collecting, this.#offloading]) await task.idle();
  }

  /** Archives all that it can in 30 s if it `finishes`, then closes the store, which cuts an upload short. */
  async stop({ finishes = true } = {}): Promise<void> {
    const { store, backlog, clock, logger } = this.#parts;
    const collected = Promise.all(this.#collecting.map((task) => task.stop()));
    this.#cancelTimer?.();
    if (this.#cancelTimer && finishes) {
      let cause = `It took more than ${STOP_MS / 1000} s.`;
      const onFailure = (error: unknown): false => ((cause = messageOf(error)), false);
      const finishing = collected.then(() => this.#finish(onFailure));
      if (!(await within(finishing, STOP_MS, clock).catch(onFailure))) {
        const next = this.#parts.guard.isOusted ? '' : ' The next start goes on from there.';
        const rest = `${await backlog.describe()}${next}`;
        logger.warn(`Stopped before the archive was up to date. ${cause} ${rest}`);
      }
    }
    const stopped = this.#offloading.stop();
    this.#givenUp.notify();
    await Promise.all([stopped, collected, store.close(), this.#watching]);
  }

  async #finish(onFailure: (error: unknown) => void): Promise<void> {
    const { catalog, storage, clock, retriesAtStop = true } = this.#parts;
    const publish = (): Promise<void> =>
      this.publishAll().catch(async (error: unknown) => {
        if (!retriesAtStop || !isFailure(error, 'unavailable') || this.#offloading.isStopped) throw error;
        onFailure(error);
        await this.#givenUp.wait(clock, STOP_RETRY_MS);
        return publish();
      });
    // What is sealed goes up even if the rest cannot be.
    await storage.log.appender.sealAll().finally(publish);
    await catalog.logRun('stopped');
    await publish();
  }

  /** Resolves once a stored manifest holds every change that was made before the call. */
  async publishAll(): Promise<void> {
    const { catalog } = this.#parts;
    const { lastChange } = await catalog.archiveProgress();
    await this.#offloading.runUntil(async () => (await catalog.archiveProgress()).lastPublished >= lastChange);
  }

  /** Publishes the changes that no seal follows, such as a new topic, and lets an idle broker learn of a rival. */
  #tick(): void {
    const { guard, clock } = this.#parts;
    for (const task of [this.#offloading, ...this.#collecting]) task.wake();
    this.#cancelTimer = clock.after(Math.max(Math.min(this.#settings.segmentAge, MAX_TICK_MS), MIN_TICK_MS), () => {
      // Offload reports an archive that is away, as soon as that matters.
      this.#watching ??= guard
        .check()
        .catch(() => {})
        .finally(() => (this.#watching = undefined));
      this.#tick();
    });
  }

  async #step(): Promise<boolean> {
    const { catalog, evictor, storage, backlog, isPaced } = this.#parts;
    const wasTidy = this.#isTidy;
    this.#isTidy = false;
    const dueChange = isPaced ? (await catalog.archiveProgress()).lastChange : undefined;
    const uploaded = await this.#uploader.uploadSegments();
    const published = await this.#uploader.publishManifest();
    if (published) for (const each of [backlog, storage.room]) each.wake();
    if (published || !wasTidy) await evictor.evict({ keepBytes: this.#settings.localSize });
    if (!wasTidy) await removeLeftovers(this.#parts, storage.segmentFolder, storage.segmentIds);
    const fetched = await fetchPinned(this.#parts);
    this.#isTidy = true;
    this.#parts.offloads.problem = undefined;
    if (published && dueChange !== undefined) return (await catalog.archiveProgress()).lastPublished < dueChange;
    return uploaded || published || fetched;
  }
}
