import type { PlacedExtent } from '../catalog/rows.ts';
import type { Topic } from '../storage/topics.ts';
import { BackgroundTask } from '../system/background-task.ts';
import type { Cancel, Clock } from '../system/clock.ts';
import { messageOf } from '../system/errors.ts';
import { withRoom } from '../system/disk.ts';
import { deferred } from '../system/signal.ts';
import { checkArchive } from './archive-guard.ts';
import type { ChosenArchive } from './archive-location.ts';
import type { Evicted, Evictor } from './evictor.ts';
import { Uploader, type UploadParts } from './uploader.ts';

const EXTENTS_PER_QUERY = 1000;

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

export interface ExtentReport {
  partition: number;
  baseOffset: number;
  /** The offset after its last. */
  endOffset: number;
  sizeBytes: number;
  tier: 'tail' | 'local' | 'both' | 'archive';
  key: string | null;
}

type Parts = UploadParts & { evictor: Evictor; clock: Clock };

function report({ partition, baseOffset, endOffset, sizeBytes, local, key }: PlacedExtent): ExtentReport {
  return {
    partition,
    baseOffset,
    endOffset,
    sizeBytes,
    tier: key === null ? 'local' : local ? 'both' : 'archive',
    key,
  };
}

/** Moves sealed segments to the archive, and drops local copies beyond `localSize`. */
export class Archive {
  readonly description: string;
  readonly #parts: Parts;
  readonly #settings: { localSize: number; segmentAge: number };
  readonly #uploader: Uploader;
  readonly #evictor: Evictor;
  readonly #task: BackgroundTask;
  #cancelTimer: Cancel | undefined;
  /** False at the start and after a failure, when work may have been left half done. */
  #isTidy = false;

  constructor(parts: Parts, chosen: ChosenArchive, settings: { localSize: number; segmentAge: number }) {
    this.description = chosen.description;
    this.#parts = parts;
    this.#settings = settings;
    this.#uploader = new Uploader(parts, chosen.stored.url !== null);
    this.#evictor = parts.evictor;
    this.#task = new BackgroundTask(
      'Offloading',
      () =>
        withRoom(
          () => this.#step(),
          () => this.#evictor.makeRoom(),
        ),
      parts,
    );
  }

  /** Says that there is a new segment. */
  wake(): void {
    this.#task.wake();
  }

  start(): void {
    this.#parts.storage.log.appender.onSealed = () => this.wake();
    this.#tick();
  }

  /** Returns once all that was acknowledged before the call is in the archive. */
  async offload({ topic, evict, keepBytes = 0 }: OffloadRequest = {}): Promise<OffloadResult> {
    const { catalog, storage } = this.#parts;
    const before = { ...this.#uploader.archived };
    await storage.log.appender.sealAll();
    const { lastChange } = await catalog.archiveProgress();
    await this.#task.runUntil(async () => (await catalog.archiveProgress()).lastPublished >= lastChange);
    const { segments, bytes } = this.#uploader.archived;
    const archived = { archivedSegments: segments - before.segments, archivedBytes: bytes - before.bytes };
    if (!evict) return { ...archived, evictedSegments: 0, evictedBytes: 0 };
    const evicted = await this.#evictor.evict({ keepBytes, topicId: topic?.id });
    storage.log.appender.tail.dropBefore(Infinity);
    storage.log.sealed.clear();
    return { ...archived, ...evicted };
  }

  async *extents(topic: Topic): AsyncGenerator<ExtentReport> {
    const { catalog, storage } = this.#parts;
    for (let partition = 0; partition < topic.partitionCount; partition++) {
      // Taken first: a run that is sealed meanwhile then shows up once, as an extent.
      const runs = [...(storage.log.partitions.loaded(topic, partition)?.runs ?? [])];
      let offset = 0;
      for (;;) {
        const page = await catalog.extentsFrom({ topicId: topic.id, partition }, { offset }, EXTENTS_PER_QUERY);
        yield* page.map(report);
        offset = page.at(-1)?.endOffset ?? offset;
        if (page.length < EXTENTS_PER_QUERY) break;
      }
      for (const { baseOffset, endOffset, sizeBytes } of runs.filter((run) => run.baseOffset >= offset)) {
        yield { partition, baseOffset, endOffset, sizeBytes, tier: 'tail', key: null };
      }
    }
  }

  /** Offloads for up to `timeoutMs` more, then closes the store, which cuts an upload short. */
  async stop(timeoutMs: number): Promise<void> {
    const { store, clock, logger } = this.#parts;
    this.#cancelTimer?.();
    const timedOut = deferred<never>();
    const cancel = clock.after(timeoutMs, () => timedOut.reject(new Error(`It took more than ${timeoutMs / 1000} s.`)));
    await Promise.race([this.offload().then(() => this.#task.stop()), timedOut.promise]).catch((error) => {
      logger.warn(`Not all is archived yet. The rest is on disk, and the next start offloads it. ${messageOf(error)}`);
    });
    cancel();
    await Promise.all([this.#task.stop(), store.close()]);
  }

  /** Changes that no seal follows, such as a new topic, are published within a segment's age too. */
  #tick(): void {
    this.#task.wake();
    this.#cancelTimer = this.#parts.clock.after(this.#settings.segmentAge, () => this.#tick());
  }

  #check(): Promise<void> {
    return checkArchive(this.#parts.store, this.#parts.catalog, this.description);
  }

  async #step(): Promise<boolean> {
    const wasTidy = this.#isTidy;
    this.#isTidy = false;
    if (!wasTidy) await this.#check();
    const uploaded = await this.#uploader.uploadSegments();
    const published = await this.#uploader.publishManifest(() => this.#check());
    if (published || !wasTidy) await this.#evictor.evict({ keepBytes: this.#settings.localSize });
    if (!wasTidy) await this.#tidy();
    this.#isTidy = true;
    return uploaded || published;
  }

  async #tidy(): Promise<void> {
    await this.#evictor.removeLeftovers(this.#parts.storage.segmentIds);
    // Credentials that may not delete must not stop the offload.
    await this.#uploader
      .removeAbandoned(() => this.#check())
      .catch((error) => {
        this.#parts.logger.warn(`Unfinished uploads are left in the archive. ${messageOf(error)}`);
      });
  }
}
