// Brings the internal topics' segments back to disk after a restore, so that groups work while the archive is away.
import type { ArchivedSegment } from '../catalog/segment-queries.ts';
import { Output } from '../storage/segment/output.ts';
import { segmentPath } from '../storage/segment/segment-files.ts';
import { alignedMemory } from '../system/disk.ts';
import { isFailure } from '../system/errors.ts';
import { asBuffer } from '../system/memory.ts';
import type { UploadParts } from './uploader.ts';

const SEGMENTS_PER_STEP = 8;
const READ_BYTES = 4 * 1024 * 1024;

async function download(parts: UploadParts, { id, key, sizeBytes }: ArchivedSegment, staging: Buffer): Promise<void> {
  const { store, storage, disk } = parts;
  const path = segmentPath(storage.segmentFolder, id);
  await disk.remove(path);
  const output = new Output(await disk.open(path, 'new'), staging);
  try {
    for (let at = 0; at < sizeBytes; at += READ_BYTES) {
      await output.add(asBuffer(await store.get(key, at, Math.min(READ_BYTES, sizeBytes - at))));
    }
    await output.finish();
  } finally {
    await output.close();
  }
  await disk.syncFolder(storage.segmentFolder);
  await storage.segmentFiles.verify(id, sizeBytes);
}

/** Returns whether there was any to fetch. */
export async function fetchPinned(parts: UploadParts): Promise<boolean> {
  const { catalog, logger } = parts;
  const segments = await catalog.segmentsToFetch(SEGMENTS_PER_STEP);
  if (segments.length === 0) return false;
  const staging = alignedMemory(READ_BYTES);
  for (const segment of segments) {
    try {
      await download(parts, segment, staging);
      await catalog.markSegment(segment.id, { local: 1 });
    } catch (error) {
      if (!isFailure(error, 'damaged') && !isFailure(error, 'missing')) throw error;
      logger.error(
        `${segment.key} cannot be copied to disk. ${error.message} "varve verify --deep" lists what it holds`,
      );
      await catalog.markSegment(segment.id, { pinned: 0 });
    }
  }
  return true;
}
