import type { Catalog } from '../catalog/catalog.ts';
import { segmentPath } from '../storage/segment/segment-files.ts';
import type { SegmentIds } from '../storage/segment/segment-ids.ts';
import type { Disk } from '../system/disk.ts';

const IDS_PER_QUERY = 500;

export interface Evicted {
  evictedSegments: number;
  evictedBytes: number;
}

/** Removes local copies of segments that a manifest names. The catalog forgets a file before the disk does. */
export class Evictor {
  readonly #catalog: Catalog;
  readonly #disk: Disk;
  readonly #folder: string;

  constructor(catalog: Catalog, disk: Disk, segmentFolder: string) {
    this.#catalog = catalog;
    this.#disk = disk;
    this.#folder = segmentFolder;
  }

  async evict(keepBytes: number, topicId?: string): Promise<Evicted> {
    const segments = await this.#catalog.evictSegments(keepBytes, topicId);
    await this.#remove(segments.map(({ id }) => id));
    return { evictedSegments: segments.length, evictedBytes: segments.reduce((sum, each) => sum + each.sizeBytes, 0) };
  }

  /** Removes what a crash or a failure left of evictions and of writes that were never committed. */
  async removeLeftovers(ids: SegmentIds): Promise<void> {
    const names = (await this.#disk.list(this.#folder)).filter((name) => /^\d+\.segment$/.test(name));
    const settled = names.map((name) => parseInt(name)).filter((id) => ids.isSettled(id));
    for (let at = 0; at < settled.length; at += IDS_PER_QUERY) {
      const some = settled.slice(at, at + IDS_PER_QUERY);
      const local = new Set(await this.#catalog.localAmong(some));
      await this.#remove(some.filter((id) => !local.has(id)));
    }
  }

  async #remove(ids: number[]): Promise<void> {
    for (const id of ids) await this.#disk.remove(segmentPath(this.#folder, id));
  }
}
