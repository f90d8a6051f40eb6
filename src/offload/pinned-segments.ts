// Brings the internal topics' segments back to disk after a restore, so that groups work while the archive is away.
import type { ArchivedSegment } from '../catalog/queries/segment.ts';
import { segmentPath } from '../storage/segment/segment-files.ts';
import { alignedMemory } from '../system/disk.ts';
import { isLoss } from '../system/errors.ts';
import { download, DOWNLOAD_BYTES } from './download.ts';
import type { UploadParts } from './uploader.ts';

const SEGMENTS_PER_STEP = 8;

async function fetchOne(parts: UploadParts, segment: ArchivedSegment, staging: Buffer): Promise<void> {
  const { storage, disk } = parts;
  const { id, sizeBytes } = segment;
  await download(parts, segment, segmentPath(storage.segmentFolder, id), staging);
  await disk.syncFolder(storage.segmentFolder);
  await storage.segmentFiles.verify(id, sizeBytes);
}

/** Returns whether it found a segment to fetch. */
export async function fetchPinned(parts: UploadParts): Promise<boolean> {
  const { catalog, logger } = parts;
  const segments = await catalog.segmentsToFetch(SEGMENTS_PER_STEP);
  if (segments.length === 0) return false;
  const staging = alignedMemory(DOWNLOAD_BYTES);
  for (const segment of segments) {
    try {
      await fetchOne(parts, segment, staging);
      await catalog.markSegment(segment.id, { local: 1 });
    } catch (error) {
      if (!isLoss(error)) throw error;
      parts.tally?.damage.add('read');
      logger.error(
        `${segment.key} cannot be copied to disk. ${error.message} "varve verify --deep" lists what it holds`,
      );
      await catalog.markSegment(segment.id, { pinned: 0 });
    }
  }
  return true;
}
