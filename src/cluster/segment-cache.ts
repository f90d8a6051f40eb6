import type { Catalog } from '../catalog/catalog.ts';
import { noTotals } from '../catalog/cluster-rows.ts';
import type { PlacedExtent, SegmentRow } from '../catalog/rows.ts';
import { firstBytes, totalBytes, type EvictionRule } from '../catalog/eviction-rule.ts';
import { ROOM_BYTES, type Evicted } from '../offload/evictor.ts';
import { segmentIdsIn, segmentPath } from '../storage/segment/segment-files.ts';
import type { Disk } from '../system/disk.ts';

/** The segments that this gateway has written and still has on disk. All are in the archive, so any may go. */
export class SegmentCache {
  /** Since the start. */
  readonly totals = noTotals();
  readonly #parts: { catalog: Catalog; disk: Disk };
  readonly #folder: string;
  readonly #maxBytes: number;
  /** Sizes by id, oldest first. */
  readonly #sizes = new Map<number, number>();
  #sizeBytes = 0;

  constructor(parts: { catalog: Catalog; disk: Disk }, folder: string, maxBytes: number) {
    this.#parts = parts;
    this.#folder = folder;
    this.#maxBytes = maxBytes;
  }

  get ids(): number[] {
    return [...this.#sizes.keys()];
  }

  get sizeBytes(): number {
    return this.#sizeBytes;
  }

  has(id: number): boolean {
    return this.#sizes.has(id);
  }

  /** For segments that have just been committed. */
  async add(segments: SegmentRow[]): Promise<void> {
    for (const { id, sizeBytes } of segments.filter((each) => !this.has(each.id))) {
      this.#sizes.set(id, sizeBytes);
      this.#sizeBytes += sizeBytes;
    }
    if (this.#sizeBytes > this.#maxBytes) await this.evict({ keepBytes: this.#maxBytes });
  }

  async evict({ keepBytes, maxBytes = Infinity, topicId }: EvictionRule): Promise<Evicted> {
    const all = this.ids;
    const ids =
      topicId === undefined ? all : (await this.#parts.catalog.holdersAmong(topicId, all)).sort((a, b) => a - b);
    const held = ids.filter((id) => this.has(id)).map((id) => ({ id, sizeBytes: this.#sizes.get(id)! }));
    const chosen = firstBytes(held, Math.min(totalBytes(held) - keepBytes, maxBytes));
    const evictedBytes = totalBytes(chosen);
    this.totals.evictedSegments += chosen.length;
    this.totals.evictedBytes += evictedBytes;
    await this.remove(chosen.map(({ id }) => id));
    return { evictedSegments: chosen.length, evictedBytes };
  }

  /** For a full disk. Returns whether it evicted anything. */
  async makeRoom(): Promise<boolean> {
    return (await this.evict({ keepBytes: 0, maxBytes: ROOM_BYTES })).evictedSegments > 0;
  }

  async remove(ids: number[]): Promise<void> {
    const held = ids.filter((id) => this.has(id));
    for (const id of held) {
      this.#sizeBytes -= this.#sizes.get(id)!;
      this.#sizes.delete(id);
    }
    // A file that stays only takes room, until the next start.
    for (const id of held) await this.#parts.disk.remove(segmentPath(this.#folder, id)).catch(() => {});
  }

  /** Also removes what an earlier run has left. */
  async clear(): Promise<void> {
    const { disk } = this.#parts;
    await disk.makeFolder(this.#folder);
    const ids = await segmentIdsIn(disk, this.#folder);
    this.#sizes.clear();
    this.#sizeBytes = 0;
    for (const id of ids) await disk.remove(segmentPath(this.#folder, id));
  }

  mark<Extent extends PlacedExtent>(extents: Extent[]): Extent[] {
    for (const extent of extents) extent.local = this.has(extent.segmentId);
    return extents;
  }
}
