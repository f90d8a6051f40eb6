import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import type { Logger } from 'pino';
import type { Catalog } from '../../catalog/catalog.ts';
import type { CopyState } from '../../catalog/queries/move.ts';
import type { ArchivedSegment } from '../../catalog/queries/segment.ts';
import { segmentPath } from '../../storage/segment/segment-files.ts';
import { verifySegment } from '../../storage/segment/verify.ts';
import type { Storage } from '../../storage/storage.ts';
import { alignedMemory, type Disk } from '../../system/disk.ts';
import { isFailure, VarveError } from '../../system/errors.ts';
import type { ArchiveGuard } from '../archive-guard.ts';
import { download, DOWNLOAD_BYTES } from '../download.ts';
import { numberedObject } from '../object-keys.ts';
import { storedSize } from '../object-store.ts';
import { readManifest } from '../restore/read-manifest.ts';
import type { MovingStore } from './moving-store.ts';
import { bytesContent, fileContent, writeOnce, type Content } from './write-once.ts';

/** Each copies one object at a time, through one buffer and one file. */
const LANES = [0, 1, 2, 3];
/** Bytes can also be damaged on their way. */
const DOWNLOAD_TRIES = 2;

export interface CopyParts {
  catalog: Catalog;
  store: MovingStore;
  guard: ArchiveGuard;
  storage: Storage;
  disk: Disk;
  logger: Logger;
}

function spoolPath(dataDir: string, lane: number): string {
  return join(dataDir, `moving-${lane}.segment`);
}

export async function removeSpools(disk: Disk, dataDir: string): Promise<void> {
  for (const lane of LANES) await disk.remove(spoolPath(dataDir, lane));
}

/** Copies checked objects from the old archive to the new, under the same keys, and records each. */
export class Copier {
  readonly #parts: CopyParts;
  readonly #dataDir: string;
  readonly #oldFolder: string | undefined;
  readonly #signal: AbortSignal;
  readonly #staging: Buffer[] = [];
  readonly #mirroring = new Map<string, Promise<void>>();

  constructor(parts: CopyParts, { dataDir, oldUrl }: { dataDir: string; oldUrl: string }, signal: AbortSignal) {
    this.#parts = parts;
    this.#dataDir = dataDir;
    this.#oldFolder = oldUrl.startsWith('file:') ? fileURLToPath(oldUrl) : undefined;
    this.#signal = signal;
  }

  /** For a file that has just gone to the old archive. */
  mirror(key: string, path: string): Promise<void> {
    const { store, disk } = this.#parts;
    const copying = storedSize(store.old, key).then((size) => this.#write(key, fileContent(disk, path, size ?? 0)));
    this.#mirroring.set(key, copying);
    return copying.finally(() => this.#mirroring.delete(key));
  }

  /** Resolves once no `mirror` is under way. */
  async idle(): Promise<void> {
    await Promise.allSettled(this.#mirroring.values());
  }

  copySegments(segments: ArchivedSegment[], onCopied: (segment: ArchivedSegment) => void): Promise<void> {
    return this.#inLanes(segments, async (segment, lane) => {
      await this.#mirroring.get(segment.key)?.catch(() => {});
      if (!(await this.#fromDisk(segment))) await this.#fromArchive(segment, lane);
      onCopied(segment);
    });
  }

  /** Fails as `damaged` or `missing` unless each is the one that the catalog wrote. */
  copyManifests(manifests: { key: string; hash: string }[]): Promise<void> {
    return this.#inLanes(manifests, async ({ key, hash }) => {
      const bytes = await this.#readWhole(key);
      const read = await readManifest({ get: () => Promise.resolve(bytes) }, numberedObject({ key, sizeBytes: 0 })!);
      if (read.hash !== hash) throw new VarveError('damaged', `The manifest ${key} has been altered.`);
      await this.#write(key, bytesContent(bytes));
    });
  }

  /** Only its key matters, so one that the old archive has lost is not missed. */
  async copyClaim(key: string): Promise<void> {
    if ((await storedSize(this.#parts.store.old, key)) === undefined) return;
    await this.#write(key, bytesContent(await this.#readWhole(key)));
  }

  /** No copy outlives the call, or the next one would write the same key. */
  async #inLanes<Item>(items: Item[], copy: (item: Item, lane: number) => Promise<void>): Promise<void> {
    const failures: unknown[] = [];
    let next = 0;
    const run = async (lane: number): Promise<void> => {
      while (next < items.length && failures.length === 0) {
        this.#signal.throwIfAborted();
        await copy(items[next++]!, lane);
      }
    };
    await Promise.all(LANES.map((lane) => run(lane).catch((error) => failures.push(error))));
    if (failures.length > 0) throw failures[0];
  }

  async #readWhole(key: string): Promise<Uint8Array> {
    const { old } = this.#parts.store;
    return old.get(key, 0, (await storedSize(old, key)) ?? 0);
  }

  /** A folder's own file needs no room on the disk, and a full disk is a common reason to move. */
  async #fromDisk(segment: ArchivedSegment): Promise<boolean> {
    const { storage, disk } = this.#parts;
    const { id, key, sizeBytes } = segment;
    const paths = [segmentPath(storage.segmentFolder, id)];
    if (this.#oldFolder) paths.push(join(this.#oldFolder, key));
    for (const path of paths) {
      const isWhole = (): Promise<boolean> => this.#verifies(path, segment).catch(() => false);
      if (!(await isWhole())) continue;
      try {
        await this.#write(key, fileContent(disk, path, sizeBytes));
        return true;
      } catch (error) {
        // It may have been evicted meanwhile.
        if (await isWhole()) throw error;
      }
    }
    return false;
  }

  /** So that the move can end, a damaged segment goes over as it is, and a lost one is left out. */
  async #fromArchive(segment: ArchivedSegment, lane: number): Promise<void> {
    const { catalog, store, guard, disk, logger } = this.#parts;
    const { key } = segment;
    const sizeBytes = await storedSize(store.old, key);
    if (sizeBytes === undefined) {
      // If the whole archive is not there, this fails, and nothing is given up.
      await guard.check();
      logger.error(`The old archive lacks ${key}, so the new one will too. "varve verify" lists what it held`);
      await catalog.beginCopy(key);
      return catalog.finishCopy(key, 'lacking', 0);
    }
    const path = spoolPath(this.#dataDir, lane);
    try {
      let isWhole = false;
      for (let tries = 0; !isWhole && tries < DOWNLOAD_TRIES; tries++) {
        const staging = (this.#staging[lane] ??= alignedMemory(DOWNLOAD_BYTES));
        await download({ store: store.old, disk }, { key, sizeBytes }, path, staging);
        isWhole = await this.#verifies(path, segment);
      }
      if (!isWhole) logger.error(`${key} is damaged, and is copied as it is. "varve verify --deep" lists what is lost`);
      await this.#write(key, fileContent(disk, path, sizeBytes), isWhole ? 'whole' : 'damaged');
    } finally {
      await disk.remove(path);
    }
  }

  async #verifies(path: string, { id, sizeBytes }: ArchivedSegment): Promise<boolean> {
    const file = await this.#parts.disk.open(path, 'read');
    try {
      await verifySegment(file, id, sizeBytes);
      return (await file.read(Buffer.alloc(1), sizeBytes)) === 0;
    } catch (error) {
      if (isFailure(error, 'damaged')) return false;
      throw error;
    } finally {
      await file.close();
    }
  }

  async #write(key: string, content: Content, state: CopyState = 'whole'): Promise<void> {
    const { catalog, store } = this.#parts;
    const earlier = await catalog.beginCopy(key);
    if (earlier === 'whole') return;
    await writeOnce(store.target, key, content, earlier !== undefined);
    await catalog.finishCopy(key, state, content.sizeBytes);
  }
}
