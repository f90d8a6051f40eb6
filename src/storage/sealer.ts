import pLimit from 'p-limit';
import type { Logger } from 'pino';
import type { Catalog } from '../catalog/catalog.ts';
import type { ProducerRow, Seal, SegmentRow } from '../catalog/rows.ts';
import type { Clock } from '../system/clock.ts';
import { withRoom } from '../system/disk.ts';
import { isFailure } from '../system/errors.ts';
import { PRODUCER_EXPIRY_MS } from './producer-state.ts';
import type { SegmentFiles, SegmentPlan } from './segment/segment-files.ts';
import type { SegmentIds } from './segment/segment-ids.ts';
import type { Generation, Run } from './tail.ts';

export type SegmentWork = Pick<SegmentFiles, 'write' | 'verify' | 'close'>;

/** A generation, with its partitions' state at the moment it closed. */
export class Cut {
  readonly generation: Generation;
  readonly position: number;
  readonly producers: ProducerRow[];
  /** Set once the files are synced. They are not written again after that, since a commit may already name them. */
  written: Seal | undefined;
  /** The writing and uploading that is under way or done. */
  preparing: Promise<Seal> | undefined;
  /** Its segments' ids. A second attempt writes over the files of the first. */
  readonly ids: number[] = [];
  /** The size of the flushes that its seal takes turns with on the disk, unless the seal has to hurry. */
  flushBytes: number | undefined;

  constructor(generation: Generation, position: number) {
    this.generation = generation;
    this.position = position;
    this.producers = generation.runs.flatMap(({ partition }) => partition.knownProducers?.takeChanged() ?? []);
  }
}

function byPartition({ partition: { id: a } }: Run, { partition: { id: b } }: Run): number {
  return a.topicId === b.topicId ? a.partition - b.partition : a.topicId < b.topicId ? -1 : 1;
}

function plan(id: number, runs: Run[]): SegmentPlan {
  const batches = new Int32Array(runs.reduce((count, run) => count + run.batches.length, 0));
  let next = 0;
  const counts = runs.sort(byPartition).map((run) => {
    batches.set(run.batches, next);
    next += run.batches.length;
    return { ...run.partition.id, batchCount: run.batches.length };
  });
  return { id, runs: counts, batches };
}

interface SealerParts {
  catalog: Pick<Catalog, 'commitSeal'>;
  files: SegmentWork;
  /** For segments that must be in the archive before their commit. Returns the key. */
  upload?: (segment: SegmentRow) => Promise<string>;
  /** Is told of an uploaded key that no commit will name. */
  giveUp?: (key: string) => void;
  clock: Clock;
  logger: Logger;
  makeRoom: () => Promise<boolean>;
  producerExpiryMs?: number;
}

/** Turns cuts into segments, and records them one at a time. */
export class Sealer {
  readonly #catalog: SealerParts['catalog'];
  readonly #upload: SealerParts['upload'];
  readonly #giveUp: SealerParts['giveUp'];
  readonly #oneAtATime = pLimit(1);
  readonly #ahead = new Set<Promise<unknown>>();
  readonly #files: SegmentWork;
  readonly #clock: Clock;
  readonly #logger: Logger;
  readonly #ids: SegmentIds;
  readonly #makeRoom: SealerParts['makeRoom'];
  readonly #producerExpiryMs: number;

  constructor(parts: SealerParts, ids: SegmentIds) {
    this.#makeRoom = parts.makeRoom;
    this.#producerExpiryMs = parts.producerExpiryMs ?? PRODUCER_EXPIRY_MS;
    this.#catalog = parts.catalog;
    this.#files = parts.files;
    this.#upload = parts.upload;
    this.#giveUp = parts.giveUp;
    this.#clock = parts.clock;
    this.#logger = parts.logger;
    this.#ids = ids;
  }

  /** Whether segments go to the archive before their commit, as a gateway's do. */
  get uploads(): boolean {
    return this.#upload !== undefined;
  }

  /** After a failure, call it again with the same cut. */
  seal(cut: Cut): Promise<void> {
    return withRoom(() => this.#attempt(cut), this.#makeRoom);
  }

  /** Lets a cut be uploaded while earlier ones are. `seal` repeats whatever fails here. */
  prepareAhead(cut: Cut): void {
    const ended: Promise<unknown> = this.#prepare(cut)
      .catch(() => {})
      .finally(() => this.#ahead.delete(ended));
    this.#ahead.add(ended);
  }

  async idle(): Promise<void> {
    await Promise.all(this.#ahead);
  }

  #prepare(cut: Cut): Promise<Seal> {
    return (cut.preparing ??= this.#writeAndUpload(cut).catch((error: unknown) => {
      cut.preparing = undefined;
      throw error;
    }));
  }

  async #writeAndUpload(cut: Cut): Promise<Seal> {
    const seal = (cut.written ??= await this.#oneAtATime(() => this.#write(cut)));
    for (const segment of this.#upload ? seal.segments : []) {
      segment.key ??= await this.#upload!(segment).catch((error: unknown) => {
        if (isFailure(error, 'unavailable')) throw error;
        // No commit can name the files yet, so one that has come to harm is written again.
        cut.written = undefined;
        for (const { key } of seal.segments) if (key) this.#giveUp?.(key);
        throw error;
      });
    }
    return seal;
  }

  async #attempt(cut: Cut): Promise<void> {
    const seal = await this.#prepare(cut);
    await this.#catalog.commitSeal(seal, this.#clock.now() - this.#producerExpiryMs, cut.generation.sinceMs);
    for (const id of cut.ids) this.#ids.settle(id);
    cut.generation.sealed = true;
    for (const segment of seal.segments) this.#logger.debug({ segment }, 'Sealed a segment');
  }

  async #write({ generation, position, producers, ids, flushBytes }: Cut): Promise<Seal> {
    const aborted = generation.runs.flatMap((run) => run.aborted ?? []);
    let seal: Seal = { journalPosition: position, segments: [], extents: [], producers, aborted };
    if (generation.epochs) seal.epochs = generation.epochs;
    // The internal topics get a segment of their own, since it stays on disk when the rest is evicted.
    for (const pinned of [false, true]) {
      const runs = generation.runs.filter(({ partition: { topic } }) => topic.internal === pinned && !topic.deleted);
      if (runs.length === 0) continue;
      const id = (ids[seal.segments.length] ??= await this.#ids.take());
      const { sizeBytes, extents } = await this.#files.write({ ...plan(id, runs), flushBytes });
      seal = {
        ...seal,
        segments: [...seal.segments, { id, sizeBytes, pinned, writtenAtMs: this.#clock.now() }],
        extents: seal.extents.concat(extents),
      };
    }
    return seal;
  }
}
