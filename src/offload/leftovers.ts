import type { Catalog } from '../catalog/catalog.ts';
import { segmentIdsIn, segmentPath } from '../storage/segment/segment-files.ts';
import type { SegmentIds } from '../storage/segment/segment-ids.ts';
import type { Disk } from '../system/disk.ts';

const IDS_PER_QUERY = 500;

/** Removes the files of writes that were never committed. */
export async function removeLeftovers(
  { catalog, disk }: { catalog: Catalog; disk: Disk },
  folder: string,
  ids: SegmentIds,
): Promise<void> {
  const settled = (await segmentIdsIn(disk, folder)).filter((id) => ids.isSettled(id));
  for (let at = 0; at < settled.length; at += IDS_PER_QUERY) {
    const some = settled.slice(at, at + IDS_PER_QUERY);
    const local = new Set(await catalog.localAmong(some));
    for (const id of some) if (!local.has(id)) await disk.remove(segmentPath(folder, id));
  }
}
