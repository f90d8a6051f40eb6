// Finds the segments that the catalog does not know, on disk and in the archive. Each describes itself.
import { join } from 'node:path';
import type { Catalog } from '../catalog/catalog.ts';
import type { Extent } from '../catalog/rows.ts';
import { segmentIdOf } from '../offload/object-keys.ts';
import type { ObjectStore } from '../offload/object-store.ts';
import { isSameExtent } from '../offload/verify/copies.ts';
import { SegmentListing } from '../offload/verify/listing.ts';
import { objectRange } from '../offload/verify/segment-check.ts';
import { readDirectory } from '../storage/segment/format.ts';
import { fileRange, fileSize, type ReadRange } from '../storage/segment/segment-bytes.ts';
import { isLoss } from '../system/errors.ts';
import { namesIn } from './files.ts';

export interface Stray {
  id: number;
  sizeBytes: number;
  read: ReadRange;
  extents: Extent[];
  /** Set if it is read from the archive. */
  key?: string;
}

export interface Strays {
  /** By id. */
  usable: Stray[];
  /** Files whose ids the catalog has for other segments. */
  rivals: Stray[];
  /** The ids of all files that are not the catalog's, and of those among them whose directory cannot be read. */
  fileIds: number[];
  unreadableIds: number[];
  /** The uploads of usable files. */
  uploads: { id: number; key: string }[];
  /** Above every id that was seen. */
  nextId: number;
}

function directoryOf({ read, id, sizeBytes }: Omit<Stray, 'extents'>): Promise<Extent[] | undefined> {
  return readDirectory(read, id, sizeBytes).catch((error: unknown) => {
    if (!isLoss(error)) throw error;
    return undefined;
  });
}

/** An ousted broker may have used the same id for another segment. */
async function isCopyOf(catalog: Catalog, id: number, sizeBytes: number, directory: Extent[] = []): Promise<boolean> {
  const [segment] = await catalog.liveSegments([id, id + 1], 1);
  if (!segment) return directory.length > 0;
  const byPosition = new Map(directory.map((extent) => [extent.position, extent]));
  const extents = await catalog.extentsIn(id);
  return segment.sizeBytes === sizeBytes && extents.every((each) => isSameExtent(each, byPosition.get(each.position)));
}

/** Marks the files that the catalog has as archived segments as local. `store` is given if the catalog is rebuilt. */
export async function findStrays(catalog: Catalog, folder: string, store?: ObjectStore): Promise<Strays> {
  const { nextSegmentId } = await catalog.brokerState();
  const strays: Strays = { usable: [], rivals: [], fileIds: [], unreadableIds: [], uploads: [], nextId: nextSegmentId };
  const usable = new Map<number, Stray>();
  for (const name of (await namesIn(folder)).filter((each) => /^\d{12}\.segment$/.test(each))) {
    const [id, path] = [parseInt(name), join(folder, name)];
    strays.nextId = Math.max(strays.nextId, id + 1);
    const place = await catalog.segmentPlace(id);
    if (place && !store) continue;
    const file = { id, sizeBytes: (await fileSize(path))!, read: fileRange(path) };
    const extents = await directoryOf(file);
    if (place && (await isCopyOf(catalog, id, file.sizeBytes, extents))) {
      await catalog.markSegment(id, { local: 1 });
      continue;
    }
    strays.fileIds.push(id);
    if (!place && extents) usable.set(id, { ...file, extents });
    else if (!place) strays.unreadableIds.push(id);
    else if (extents) strays.rivals.push({ ...file, extents });
  }
  for await (const objects of store ? new SegmentListing(store, nextSegmentId).before() : []) {
    for (const { key, sizeBytes } of objects.filter((each) => segmentIdOf(each.key) >= 0)) {
      const object = { id: segmentIdOf(key), key, sizeBytes, read: objectRange(store!, key) };
      strays.nextId = Math.max(strays.nextId, object.id + 1);
      if (usable.get(object.id)?.sizeBytes === sizeBytes) strays.uploads.push({ id: object.id, key });
      const extents = usable.has(object.id) ? undefined : await directoryOf(object);
      if (extents) usable.set(object.id, { ...object, extents });
    }
  }
  strays.unreadableIds = strays.unreadableIds.filter((id) => !usable.has(id));
  return { ...strays, usable: [...usable.values()].sort((a, b) => a.id - b.id) };
}
