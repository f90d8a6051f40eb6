import assert from 'node:assert/strict';
import { resolveOptions } from '../../../src/options.ts';
import { startLoad } from '../load/load.ts';
import { offload } from '../load/operator.ts';
import { DATA_DIR, Machine, type Setup } from '../machine/machine.ts';
import { LATE_UPLOAD_MS } from '../machine/store-port.ts';
import { Custody, FOREIGN_KEYS } from '../model/custody.ts';
import { Bucket } from '../world/bucket.ts';
import type { World } from '../world/world.ts';
import { Site } from './site.ts';

const KIB = 1024;
const OFFLOAD_TRIES = 200;

/** One seed's archive and settings, and the site that serves it now. Limits are low, so that seconds reach them all. */
export class Stage {
  readonly world: World;
  readonly setup: Setup;
  site: Site;
  /** Whether a restore of the bucket would go on from this site's history. */
  isSettled = false;
  /** A restored broker does not start if part of an internal topic cannot be read. */
  isRestorable = true;
  readonly #maxValueBytes: number;
  #stopLoad: () => Promise<unknown> = async () => {};

  constructor(world: World) {
    const { dice } = (this.world = world);
    // Only large records make extents of several blocks.
    const isLarge = dice.chance(0.03);
    this.#maxValueBytes = isLarge ? 100 * KIB : dice.oneOf([50, 200, 2000]);
    const bucket = new Bucket(new Map(FOREIGN_KEYS.map((key) => [key, Buffer.from(key)])));
    const options = resolveOptions({
      ...{ dataDir: DATA_DIR, archive: 's3://bucket/prefix', autoCreateTopics: false },
      segmentSize: Math.min(Math.max(dice.oneOf([20, 1000]) * this.#maxValueBytes, 4 * KIB), 1024 * KIB),
      segmentAge: dice.oneOf([2000, 5000]),
      localSize: dice.oneOf([0, 0, '8KiB', '1GiB']),
      deleteDelay: 2 * LATE_UPLOAD_MS,
      reclaimWithin: dice.oneOf([2000, 60_000]),
    });
    const limits = {
      journalCapacityBytes: (isLarge ? 2048 : dice.oneOf([128, 256])) * KIB,
      mergeLimits: { largeBytes: dice.oneOf([4, 100]) * this.#maxValueBytes, maxRuns: 4, minRuns: 2, waitMs: 3000 },
      maxKeys: dice.oneOf([3, 100]),
      minCheckpointBytes: dice.oneOf([1, 16 * 1024 * KIB]),
      checkpointStepRows: 40,
    };
    this.setup = { world, bucket, custody: new Custody(world, bucket), options, limits };
    const history = { topics: [], producerIds: new Set<number>(), archivedAt: 0 };
    this.site = new Site(new Machine('m0', this.setup), history);
    this.setup.custody.owner = this.site.machine;
  }

  /** Moves to a site that has been started, and puts it under load. */
  async enter(site: Site): Promise<void> {
    this.site = site;
    this.#stopLoad = this.load(site);
    await this.offload();
    this.isSettled = true;
  }

  load(site: Site): () => Promise<unknown> {
    return startLoad(site, this.#maxValueBytes);
  }

  stopLoad(): Promise<unknown> {
    return this.#stopLoad();
  }

  async offload(): Promise<void> {
    for (let tries = 0; !(await offload(this.site)); tries++) {
      assert(tries < OFFLOAD_TRIES, 'Offload does not catch up');
      await this.world.clock.sleep(100);
    }
  }
}
