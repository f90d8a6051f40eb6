import type { Catalog } from '../catalog/catalog.ts';
import { segmentPath } from '../storage/segment/segment-files.ts';
import type { Storage } from '../storage/storage.ts';
import type { Clock } from '../system/clock.ts';
import type { Disk } from '../system/disk.ts';
import type { ArchiveGuard } from './archive-guard.ts';
import type { MoveInProgress } from './move/mover.ts';
import { keyPrefix, MANIFESTS, SEGMENTS } from './object-keys.ts';
import type { ObjectStore } from './object-store.ts';
import type { Uploader } from './uploader.ts';

/** About 256 small manifests. */
export const MIN_CHECKPOINT_BYTES = 16 * 1024 * 1024;

export interface CollectorParts {
  catalog: Catalog;
  store: ObjectStore;
  guard: ArchiveGuard;
  storage: Storage;
  disk: Disk;
  clock: Clock;
  move?: MoveInProgress;
  /** Lowered by tests. */
  minCheckpointBytes?: number;
  checkpointStepRows?: number;
}

/** The only part that deletes from the archive: it publishes the intent, waits, checks that it is the writer, and deletes. */
export class Collector {
  readonly #parts: CollectorParts;
  readonly #uploader: Uploader;

  constructor(parts: CollectorParts, uploader: Uploader) {
    this.#parts = parts;
    this.#uploader = uploader;
  }

  /** Returns whether it has logged something to publish. */
  async retire(): Promise<boolean> {
    const {
      catalog,
      storage,
      disk,
      clock,
      checkpointStepRows,
      minCheckpointBytes = MIN_CHECKPOINT_BYTES,
    } = this.#parts;
    const base = (await catalog.archiveProgress()).newest?.base ?? 1;
    if (this.#parts.move?.holds('retiring')) return false;
    const uploading = [...this.#uploader.uploading];
    const needed = { segmentPrefix: SEGMENTS, uploading, base, basePrefix: keyPrefix(MANIFESTS, base) };
    const retired = await catalog.retireUnused(needed);
    for (const id of retired?.segmentIds ?? []) await disk.remove(segmentPath(storage.segmentFolder, id));
    return (
      (await catalog.logCheckpointIfDue(clock.now(), minCheckpointBytes, checkpointStepRows)) || retired !== undefined
    );
  }

  /** The delay lets readers of the old state finish, and a second writer show itself. Returns whether any was due. */
  async deleteRetired(delayMs: number): Promise<boolean> {
    const { catalog, store, guard, clock } = this.#parts;
    if (this.#parts.move?.holds('deleting')) return false;
    const keys = await catalog.garbageDue(clock.now() - delayMs);
    if (keys.length === 0) return false;
    await guard.check();
    await store.delete(keys);
    await catalog.forgetGarbage(keys);
    return true;
  }
}
