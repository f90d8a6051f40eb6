import type { Logger } from 'pino';
import type { Catalog } from '../catalog/catalog.ts';
import type { ProducerRow, Seal } from '../catalog/rows.ts';
import type { Clock } from '../system/clock.ts';
import { withRoom } from '../system/disk.ts';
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
  /** Its segments' ids. A second attempt writes over the files of the first. */
  readonly ids: number[] = [];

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
  catalog: Catalog;
  files: SegmentWork;
  clock: Clock;
  logger: Logger;
  makeRoom: () => Promise<boolean>;
}

/** Turns one cut at a time into segments, and records them. */
export class Sealer {
  readonly #catalog: Catalog;
  readonly #files: SegmentWork;
  readonly #clock: Clock;
  readonly #logger: Logger;
  readonly #ids: SegmentIds;
  readonly #makeRoom: SealerParts['makeRoom'];

  constructor(parts: SealerParts, ids: SegmentIds) {
    this.#makeRoom = parts.makeRoom;
    this.#catalog = parts.catalog;
    this.#files = parts.files;
    this.#clock = parts.clock;
    this.#logger = parts.logger;
    this.#ids = ids;
  }

  /** After a failure, call it again with the same cut. */
  seal(cut: Cut): Promise<void> {
    return withRoom(() => this.#attempt(cut), this.#makeRoom);
  }

  async #attempt(cut: Cut): Promise<void> {
    const seal = (cut.written ??= await this.#write(cut));
    await this.#catalog.commitSeal(seal, this.#clock.now() - PRODUCER_EXPIRY_MS, cut.generation.sinceMs);
    for (const id of cut.ids) this.#ids.settle(id);
    cut.generation.sealed = true;
    for (const segment of seal.segments) this.#logger.debug({ segment }, 'Sealed a segment');
  }

  async #write({ generation, position, producers, ids }: Cut): Promise<Seal> {
    const aborted = generation.runs.flatMap((run) => run.aborted ?? []);
    let seal: Seal = { journalPosition: position, segments: [], extents: [], producers, aborted };
    if (generation.epochs) seal.epochs = generation.epochs;
    // The internal topics get a segment of their own, since it stays on disk when the rest is evicted.
    for (const pinned of [false, true]) {
      const runs = generation.runs.filter(({ partition: { topic } }) => topic.internal === pinned && !topic.deleted);
      if (runs.length === 0) continue;
      const id = (ids[seal.segments.length] ??= await this.#ids.take());
      const { sizeBytes, extents } = await this.#files.write(plan(id, runs));
      seal = {
        ...seal,
        segments: [...seal.segments, { id, sizeBytes, pinned, writtenAtMs: this.#clock.now() }],
        extents: seal.extents.concat(extents),
      };
    }
    return seal;
  }
}
