import pLimit from 'p-limit';
import type { Logger } from 'pino';
import type { Catalog } from '../catalog/catalog.ts';
import type { EvictionRule } from '../catalog/eviction-rule.ts';
import type { ArchivedSegment } from '../catalog/queries/segment.ts';
import { segmentPath } from '../storage/segment/segment-files.ts';
import type { Disk } from '../system/disk.ts';
import type { Tally } from '../system/tally.ts';
import type { ArchiveGuard } from './archive-guard.ts';
import { storedSize, type ObjectStore } from './object-store.ts';

const PARALLEL_CHECKS = 8;
/** What is evicted when the disk is full, whatever `--local-size` says. */
export const ROOM_BYTES = 1024 * 1024 * 1024;

export interface Evicted {
  evictedSegments: number;
  evictedBytes: number;
}

interface Parts {
  catalog: Catalog;
  store: ObjectStore;
  guard: ArchiveGuard;
  disk: Disk;
  logger: Logger;
  tally?: Tally;
}

/** Removes local copies of segments that a manifest names and that the archive still has. */
export class Evictor {
  readonly #parts: Parts;
  readonly #folder: string;
  readonly #oneAtATime = pLimit(1);

  constructor(parts: Parts, segmentFolder: string) {
    this.#parts = parts;
    this.#folder = segmentFolder;
  }

  evict(rule: EvictionRule): Promise<Evicted> {
    return this.#oneAtATime(async () => {
      const { catalog, guard } = this.#parts;
      const candidates = await catalog.segmentsToEvict(rule);
      if (candidates.length > 0) await guard.check();
      const evicted: ArchivedSegment[] = [];
      for (let at = 0; at < candidates.length; at += PARALLEL_CHECKS) {
        const some = candidates.slice(at, at + PARALLEL_CHECKS);
        await Promise.all(
          some.map(async (segment) => (await this.#removeIfArchived(segment)) && evicted.push(segment)),
        );
      }
      // The files go first, since the catalog cannot write on a full disk. A reader that misses one asks the archive.
      await catalog.finishEviction(evicted.map(({ id }) => id));
      return { evictedSegments: evicted.length, evictedBytes: evicted.reduce((sum, each) => sum + each.sizeBytes, 0) };
    });
  }

  /** For a full disk. Returns whether it evicted anything. */
  async makeRoom(): Promise<boolean> {
    const evicted = await this.evict({ keepBytes: 0, maxBytes: ROOM_BYTES }).catch(() => undefined);
    if (evicted?.evictedSegments)
      this.#parts.logger.warn(evicted, 'The disk is full, so archived segments were evicted early. Lower --local-size');
    return Boolean(evicted?.evictedSegments);
  }

  /** The upload may have been checked weeks ago, and a bucket's lifecycle rules may have acted since. */
  async #removeIfArchived({ id, key, sizeBytes }: ArchivedSegment): Promise<boolean> {
    const { catalog, store, disk, logger } = this.#parts;
    const path = segmentPath(this.#folder, id);
    if ((await storedSize(store, key)) === sizeBytes) return disk.remove(path).then(() => true);
    this.#parts.tally?.damage.add('eviction');
    logger.error(
      `The archive has lost ${key}, so ${path} is kept on disk. Copy that file to the key, and check that nothing else deletes from the archive`,
    );
    await catalog.markSegment(id, { pinned: 1 });
    return false;
  }
}
