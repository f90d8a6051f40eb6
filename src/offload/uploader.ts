import { randomBytes } from 'node:crypto';
import pLimit from 'p-limit';
import type { Logger } from 'pino';
import type { Catalog } from '../catalog/catalog.ts';
import type { SegmentRow } from '../catalog/rows.ts';
import { segmentName } from '../storage/segment/format.ts';
import { segmentPath } from '../storage/segment/segment-files.ts';
import type { Storage } from '../storage/storage.ts';
import type { Disk } from '../system/disk.ts';
import { isFailure, systemCode } from '../system/errors.ts';
import { MANIFESTS } from './archive-guard.ts';
import type { ObjectStore } from './object-store.ts';

const SEGMENTS = 'segments';
const SEGMENTS_PER_STEP = 8;
const PARALLEL_UPLOADS = 2;
const KEYS_PER_CLEANUP = 500;

export interface UploadParts {
  catalog: Catalog;
  store: ObjectStore;
  storage: Storage;
  disk: Disk;
  logger: Logger;
}

/** Copies segments and manifests to the archive. Its methods are called one at a time. */
export class Uploader {
  /** What manifests have named since the start. */
  readonly archived = { segments: 0, bytes: 0 };
  readonly #parts: UploadParts;
  readonly #verifies: boolean;

  /** `verifies` reads each segment back first. That is needless when the archive takes the very same file. */
  constructor(parts: UploadParts, verifies: boolean) {
    this.#parts = parts;
    this.#verifies = verifies;
  }

  /** Returns whether there was any to upload. */
  async uploadSegments(): Promise<boolean> {
    const segments = await this.#parts.catalog.segmentsToUpload(SEGMENTS_PER_STEP);
    const limit = pLimit(PARALLEL_UPLOADS);
    const failures: unknown[] = [];
    // No upload outlives the step, or the next one would take its key for abandoned.
    const upload = async (segment: SegmentRow): Promise<void> => {
      if (failures.length === 0) await this.#upload(segment).catch((error) => failures.push(error));
    };
    await Promise.all(segments.map((segment) => limit(upload, segment)));
    if (failures.length > 0) throw failures[0];
    return segments.length > 0;
  }

  /** Returns whether there was anything to publish. `checkParent` fails if the archive has lost the manifest before. */
  async publishManifest(checkParent: () => Promise<void>): Promise<boolean> {
    const { catalog, store } = this.#parts;
    const manifest = await catalog.nextManifest();
    if (!manifest) return false;
    await checkParent();
    const key = await this.#newKey(MANIFESTS, manifest.sequence, 'json.gz');
    await store.put(key, manifest.bytes);
    for (const sizeBytes of await catalog.finishManifest(manifest.sequence, key)) {
      this.archived.segments++;
      this.archived.bytes += sizeBytes;
    }
    return true;
  }

  /**
   * Deletes what failed uploads of segments may have left, which no manifest names. An attempt at a manifest stays,
   * since it repeats the real one and a copy of this catalog cannot tell which that is.
   */
  async removeAbandoned(checkOwner: () => Promise<void>): Promise<void> {
    const { catalog, store } = this.#parts;
    for (let keys; (keys = await catalog.openUploads(`${SEGMENTS}/`, KEYS_PER_CLEANUP)).length > 0;) {
      await checkOwner();
      await store.delete(keys);
      await catalog.endUploads(keys);
    }
  }

  async #upload(segment: SegmentRow): Promise<void> {
    const { catalog, store, storage, logger } = this.#parts;
    const path = segmentPath(storage.segmentFolder, segment.id);
    const fault = await this.#inspect(segment, path);
    const key = await this.#newKey(SEGMENTS, segment.id, 'segment');
    await (fault === 'missing' ? store.put(key, new Uint8Array()) : store.putFile(key, path));
    await catalog.finishSegmentUpload(segment.id, key, segment.pinned || fault !== undefined);
    logger.debug({ key, sizeBytes: segment.sizeBytes }, 'Uploaded a segment');
  }

  /**
   * So that later segments can follow, a damaged one goes up as it is and a missing one as an empty object. Neither
   * is ever evicted, so putting the file back makes it readable again.
   */
  async #inspect({ id, sizeBytes }: SegmentRow, path: string): Promise<'missing' | 'damaged' | undefined> {
    const { storage, disk, logger } = this.#parts;
    try {
      await (this.#verifies ? storage.segmentFiles.verify(id, sizeBytes) : (await disk.open(path, 'read')).close());
      return undefined;
    } catch (error) {
      if (systemCode(error) === 'ENOENT') {
        // If the whole folder is away, this fails, and nothing is given up.
        await disk.list(storage.segmentFolder);
        logger.error(`${path} is missing and was never archived. Its records cannot be read until it is put back`);
        return 'missing';
      }
      if (!isFailure(error, 'damaged')) throw error;
      logger.error(`${path} is damaged, and is kept on disk. ${error.message} Check the disk.`);
      return 'damaged';
    }
  }

  /** Each attempt gets a key of its own, since a store may not overwrite safely. */
  async #newKey(folder: string, number: number, extension: string): Promise<string> {
    const key = `${folder}/${segmentName(number)}-${randomBytes(8).toString('hex')}.${extension}`;
    await this.#parts.catalog.beginUpload(key);
    return key;
  }
}
