import { LRUCache } from 'lru-cache';
import type { Logger } from 'pino';
import type { Catalog } from '../../catalog/catalog.ts';
import type { PlacedExtent } from '../../catalog/rows.ts';
import { borrow } from '../../system/buffer-pool.ts';
import type { Disk } from '../../system/disk.ts';
import { messageOf, systemCode, VarveError } from '../../system/errors.ts';
import { asBuffer } from '../../system/memory.ts';
import { decodeBlock, decodeIndex, type Block } from '../segment/format.ts';
import { segmentPath } from '../segment/segment-files.ts';
import { RangeCache } from './range-cache.ts';

const MiB = 1024 * 1024;
/** Two, so that the journal and the sealer always find one of Node's four I/O threads free. */
const LOCAL = { budgetBytes: 32 * MiB, concurrency: 2 };
const COLD = { budgetBytes: 64 * MiB, concurrency: 8 };
/** Consumers retry at once, so the same complaint is logged no more often than this. */
const COMPLAINT_INTERVAL_MS = 30_000;

/** What storage needs of the archive. */
export interface ColdStore {
  get(key: string, position: number, sizeBytes: number, into: ArrayBuffer): Promise<Uint8Array>;
}

/** A read has failed on an extent that the catalog no longer has. Whoever planned it plans again. */
export class ExtentReplaced extends Error {}

export interface TierParts {
  catalog: Catalog;
  disk: Disk;
  segmentFolder: string;
  coldStore: ColdStore;
  logger: Logger;
}

export async function readFileRange(disk: Disk, path: string, position: number, sizeBytes: number): Promise<Buffer> {
  const file = await disk.open(path, 'read');
  const bytes = borrow(sizeBytes).subarray(0, sizeBytes);
  // A file that is cut short fails the checksums of what it lacks, and no others.
  return bytes.fill(0, await file.read(bytes, position).finally(() => file.close()));
}

export async function readColdRange(
  store: ColdStore,
  key: string,
  position: number,
  sizeBytes: number,
): Promise<Buffer> {
  return asBuffer(await store.get(key, position, sizeBytes, borrow(sizeBytes).buffer as ArrayBuffer));
}

/** Reads checked pieces of segments from the local disk, or else from the archive. */
export class Tiers {
  readonly #parts: TierParts;
  readonly #local: RangeCache;
  readonly #cold: RangeCache;
  readonly #complaints = new LRUCache<string, true>({ max: 100, ttl: COMPLAINT_INTERVAL_MS });

  constructor(parts: TierParts) {
    this.#parts = parts;
    this.#local = new RangeCache((...range) => readFileRange(parts.disk, ...range), LOCAL);
    this.#cold = new RangeCache((...range) => readColdRange(parts.coldStore, ...range), COLD);
  }

  /** The memory of the tier that holds this extent. */
  budgetBytes(extent: PlacedExtent): number {
    return (extent.local ? this.#local : this.#cold).budgetBytes;
  }

  async blocksOf(extent: PlacedExtent): Promise<Block[]> {
    if (extent.indexBytes === 0) return [extent];
    return this.#read(extent, extent.indexPosition, extent.indexBytes, (bytes) => decodeIndex(bytes, extent));
  }

  /** The block's memory is valid only during `use`. */
  withBatches<T>(extent: PlacedExtent, block: Block, use: (batches: Buffer) => T): Promise<T> {
    return this.#read(extent, block.position, block.sizeBytes, (bytes) => use(decodeBlock(bytes, extent, block)));
  }

  /** Starts to read a block. A failure is left for whoever needs it. */
  prefetch(extent: PlacedExtent, { position, sizeBytes }: Block): void {
    const [cache, source] = this.#locate(extent);
    cache.read(source, position, sizeBytes, () => {}).catch(() => {});
  }

  clear(): void {
    this.#local.clear();
    this.#cold.clear();
  }

  #locate({ local, segmentId, key }: PlacedExtent): [RangeCache, string] {
    return local ? [this.#local, segmentPath(this.#parts.segmentFolder, segmentId)] : [this.#cold, key!];
  }

  async #read<T>(extent: PlacedExtent, position: number, sizeBytes: number, decode: (bytes: Buffer) => T): Promise<T> {
    const wasLocal = extent.local;
    const [cache, source] = this.#locate(extent);
    try {
      return await cache.read(source, position, sizeBytes, decode);
    } catch (error) {
      cache.discard(source, position, sizeBytes);
      const [current] = await this.#parts.catalog.extentsFrom(extent, { offset: extent.endOffset - 1 }, 1);
      if (current?.segmentId !== extent.segmentId || current.position !== extent.position) throw new ExtentReplaced();
      const key = wasLocal ? current.key : null;
      const wasEvicted = key && systemCode(error) === 'ENOENT';
      if (!wasEvicted) this.#complain(`Reading ${source} failed. ${messageOf(error)}`);
      if (!key) throw systemCode(error) === 'ENOENT' ? new VarveError('missing', `${source} is missing.`) : error;
      return this.#read(Object.assign(extent, { local: false, key }), position, sizeBytes, decode);
    }
  }

  #complain(message: string): void {
    if (this.#complaints.has(message)) return;
    this.#complaints.set(message, true);
    this.#parts.logger.error(message);
  }
}
