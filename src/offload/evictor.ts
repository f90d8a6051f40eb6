import type { Catalog } from '../catalog/catalog.ts';
import { segmentPath } from '../storage/segment/segment-files.ts';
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

  /** Finishes the evictions that a crash or a failure cut short. */
  async removeLeftovers(): Promise<void> {
    const ids = (await this.#disk.list(this.#folder))
      .filter((name) => /^\d+\.segment$/.test(name))
      .map((name) => parseInt(name));
    for (let at = 0; at < ids.length; at += IDS_PER_QUERY) {
      await this.#remove(await this.#catalog.evictedAmong(ids.slice(at, at + IDS_PER_QUERY)));
    }
  }

  async #remove(ids: number[]): Promise<void> {
    for (const id of ids) await this.#disk.remove(segmentPath(this.#folder, id));
  }
}
