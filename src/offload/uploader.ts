import { randomBytes } from 'node:crypto';
import pLimit from 'p-limit';
import type { Logger } from 'pino';
import type { Catalog } from '../catalog/catalog.ts';
import type { SegmentRow } from '../catalog/rows.ts';
import { segmentName } from '../storage/segment/format.ts';
import { segmentPath } from '../storage/segment/segment-files.ts';
import type { Storage } from '../storage/storage.ts';
import { isFailure, systemCode, VarveError } from '../system/errors.ts';
import type { ObjectStore } from './object-store.ts';

const SEGMENTS_PER_STEP = 8;
const PARALLEL_UPLOADS = 2;
const KEYS_PER_CLEANUP = 500;

export interface UploadParts {
  catalog: Catalog;
  store: ObjectStore;
  storage: Storage;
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
    const key = await this.#newKey('manifests', manifest.sequence, 'json.gz');
    await store.put(key, manifest.bytes);
    for (const sizeBytes of await catalog.finishManifest(manifest.sequence, key)) {
      this.archived.segments++;
      this.archived.bytes += sizeBytes;
    }
    return true;
  }

  /** Deletes what failed attempts may have left. No manifest names it. */
  async removeAbandoned(): Promise<void> {
    const { catalog, store } = this.#parts;
    for (let keys; (keys = await catalog.openUploads(KEYS_PER_CLEANUP)).length > 0;) {
      await store.delete(keys);
      await catalog.endUploads(keys);
    }
  }

  async #upload(segment: SegmentRow): Promise<void> {
    const { catalog, store, storage, logger } = this.#parts;
    const path = segmentPath(storage.segmentFolder, segment.id);
    const isWhole = !this.#verifies || (await this.#isWhole(segment, path));
    const key = await this.#newKey('segments', segment.id, 'segment');
    await store.putFile(key, path);
    await catalog.finishSegmentUpload(segment.id, key, segment.pinned || !isWhole);
    logger.debug({ key, sizeBytes: segment.sizeBytes }, 'Uploaded a segment');
  }

  /** A damaged segment still goes up, for its good blocks and so that later ones can follow, but is never evicted. */
  async #isWhole({ id, sizeBytes }: SegmentRow, path: string): Promise<boolean> {
    try {
      await this.#parts.storage.segmentFiles.verify(id, sizeBytes);
      return true;
    } catch (error) {
      if (systemCode(error) === 'ENOENT') throw new VarveError('missing', `${path} is missing. Put it back.`);
      if (!isFailure(error, 'damaged')) throw error;
      this.#parts.logger.error(`${path} is damaged, and is kept on disk. ${error.message} Check the disk.`);
      return false;
    }
  }

  /** Each attempt gets a key of its own, since a store may not overwrite safely. */
  async #newKey(folder: string, number: number, extension: string): Promise<string> {
    const key = `${folder}/${segmentName(number)}-${randomBytes(8).toString('hex')}.${extension}`;
    await this.#parts.catalog.beginUpload(key);
    return key;
  }
}
