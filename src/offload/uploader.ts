import pLimit from 'p-limit';
import type { Logger } from 'pino';
import type { Catalog } from '../catalog/catalog.ts';
import type { SegmentRow } from '../catalog/rows.ts';
import { segmentPath } from '../storage/segment/segment-files.ts';
import type { Storage } from '../storage/storage.ts';
import type { Clock } from '../system/clock.ts';
import type { Disk } from '../system/disk.ts';
import { isFailure, systemCode } from '../system/errors.ts';
import type { Tally } from '../system/tally.ts';
import type { ArchiveGuard } from './archive-guard.ts';
import type { MoveInProgress } from './move/mover.ts';
import { MANIFESTS, newKey, SEGMENTS } from './object-keys.ts';
import type { ObjectStore } from './object-store.ts';

const SEGMENTS_PER_STEP = 8;
/** The store bounds the parts in flight. This many keep it busy while some are being read back, begun or completed. */
const PARALLEL_UPLOADS = 4;

export interface UploadParts {
  catalog: Catalog;
  store: ObjectStore;
  guard: ArchiveGuard;
  storage: Pick<Storage, 'segmentFolder' | 'segmentFiles'>;
  disk: Disk;
  clock: Clock;
  logger: Logger;
  move?: MoveInProgress;
  tally?: Tally;
}

/** Copies segments and manifests to the archive. */
export class Uploader {
  /** What manifests have named since the start. */
  readonly archived = { segments: 0, bytes: 0 };
  /** The keys of segments that are on their way. Any other that the catalog still has open is abandoned. */
  readonly uploading = new Set<string>();
  readonly #parts: UploadParts;
  readonly #verifies: boolean;
  /** More would take Node's I/O threads from the journal. */
  readonly #oneAtATime = pLimit(1);

  /** `verifies` reads each segment back first. That is needless when the archive takes the very same file. */
  constructor(parts: UploadParts, verifies: boolean) {
    this.#parts = parts;
    this.#verifies = verifies;
  }

  /** One call at a time. Returns whether it found a segment to upload. */
  async uploadSegments(): Promise<boolean> {
    const segments = await this.#parts.catalog.segmentsToUpload(SEGMENTS_PER_STEP);
    const limit = pLimit(PARALLEL_UPLOADS);
    const failures: unknown[] = [];
    // No upload outlives the step, or the next one would start it again.
    const upload = async (segment: SegmentRow): Promise<void> => {
      if (failures.length === 0) await this.#upload(segment).catch((error) => failures.push(error));
    };
    await Promise.all(segments.map((segment) => limit(upload, segment)));
    if (failures.length > 0) throw failures[0];
    return segments.length > 0;
  }

  /** One call at a time. Returns whether it found something to publish. */
  publishManifest(): Promise<boolean> {
    return this.#outsideSwitch(() => this.#publish());
  }

  async #publish(): Promise<boolean> {
    const { catalog, store, guard, clock } = this.#parts;
    const manifest = await catalog.nextManifest();
    if (!manifest) return false;
    await guard.check();
    const key = newKey(MANIFESTS, manifest.sequence, 'json.gz', manifest.claim);
    await catalog.beginUpload(key);
    await store.put(key, manifest.bytes);
    for (const sizeBytes of await catalog.finishManifest(manifest.sequence, key, clock.now())) {
      this.archived.segments++;
      this.archived.bytes += sizeBytes;
    }
    return true;
  }

  /** For a rewritten segment, which replaces nothing until it is read back and uploaded. `commit` records its key. */
  async uploadAhead({ id, sizeBytes }: SegmentRow, commit: (key: string) => Promise<void>): Promise<void> {
    const { store, storage } = this.#parts;
    await storage.segmentFiles.verify(id, sizeBytes);
    await this.#withKey(id, async (key) => {
      await store.putFile(key, segmentPath(storage.segmentFolder, id), true);
      await commit(key);
    });
  }

  async #upload(segment: SegmentRow): Promise<void> {
    const { catalog, store, storage, logger } = this.#parts;
    const path = segmentPath(storage.segmentFolder, segment.id);
    const fault = await this.#oneAtATime(() => this.#inspect(segment, path));
    if (fault) this.#parts.tally?.damage.add('upload');
    await this.#withKey(segment.id, async (key) => {
      await (fault === 'missing' ? store.put(key, new Uint8Array()) : store.putFile(key, path, true));
      await catalog.finishSegmentUpload(segment.id, key, segment.pinned || fault !== undefined);
      logger.debug({ key, sizeBytes: segment.sizeBytes }, 'Uploaded a segment');
    });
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

  /** A move must not switch archives between a write and its record in the catalog. */
  #outsideSwitch<Result>(write: () => Promise<Result>): Promise<Result> {
    return this.#parts.move?.pause.outside(write) ?? write();
  }

  /** Each attempt draws a key of its own, so the store need not ask whether it is taken. */
  async #withKey(id: number, upload: (key: string) => Promise<void>): Promise<void> {
    const key = newKey(SEGMENTS, id, 'segment');
    this.uploading.add(key);
    try {
      await this.#parts.catalog.beginUpload(key);
      await this.#outsideSwitch(() => upload(key));
    } finally {
      this.uploading.delete(key);
    }
  }
}
