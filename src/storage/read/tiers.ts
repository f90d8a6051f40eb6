import type { Logger } from 'pino';
import type { Catalog } from '../../catalog/catalog.ts';
import type { PlacedExtent } from '../../catalog/rows.ts';
import { borrow } from '../../system/buffer-pool.ts';
import type { Clock } from '../../system/clock.ts';
import type { Disk } from '../../system/disk.ts';
import { isFailure, messageOf, systemCode, VarveError } from '../../system/errors.ts';
import { LogRation } from '../../system/log-ration.ts';
import { asBuffer } from '../../system/memory.ts';
import type { Tally } from '../../system/tally.ts';
import { decodeBlock, decodeIndex, type Block } from '../segment/format.ts';
import { segmentPath } from '../segment/segment-files.ts';
import type { Borrow } from './loans.ts';
import { OpenFiles } from './open-files.ts';
import { RangeCache } from './range-cache.ts';
import type { Range, Reader } from './read-queue.ts';

const MiB = 1024 * 1024;
/** Two, so that the journal and the sealer always find one of Node's four I/O threads free. */
const LOCAL = { budgetBytes: 48 * MiB, concurrency: 2, aheadBytes: 16 * MiB };
const COLD = { budgetBytes: 96 * MiB, concurrency: 24, aheadBytes: 64 * MiB };
/** Up to this size an extent is read in one go with its index, which spares a request and lets neighbours join in. */
const WHOLE_EXTENT_BYTES = MiB;
/** The same for a reader whose share of the cache holds that much. */
const MAX_WHOLE_EXTENT_BYTES = 4 * MiB;
/** Consumers retry at once, so the same complaint is logged no more often than this. */
const COMPLAINT_INTERVAL_MS = 30_000;

/** What storage needs of the archive. */
export interface ColdStore {
  get(key: string, position: number, sizeBytes: number, into: ArrayBuffer | Uint8Array): Promise<Uint8Array>;
}

/** A read has failed on an extent that the catalog no longer has. Whoever planned it plans again. */
export class ExtentReplaced extends Error {}

/** The unit of reading: a block, or a small extent with its index. */
export interface Piece extends Block {
  extent: PlacedExtent;
  endOffset: number;
  hasIndex: boolean;
}

/** Is given one block's batches, and returns whether it wants the next. */
type UseBatches = (batches: Buffer, borrow: Borrow) => boolean;

export interface TierParts {
  catalog: Catalog;
  disk: Disk;
  segmentFolder: string;
  coldStore: ColdStore;
  clock: Clock;
  logger: Logger;
  tally?: Tally;
}

export async function readFileRange(
  disk: Pick<OpenFiles, 'open'>,
  path: string,
  position: number,
  sizeBytes: number,
  place?: Buffer,
): Promise<Buffer> {
  const file = await disk.open(path, 'read');
  const bytes = place ?? borrow(sizeBytes).subarray(0, sizeBytes);
  // A file that is cut short fails the checksums of what it lacks, and no others.
  return bytes.fill(0, await file.read(bytes, position).finally(() => file.close()));
}

export async function readColdRange(
  store: ColdStore,
  key: string,
  position: number,
  sizeBytes: number,
  place?: Buffer,
): Promise<Buffer> {
  return asBuffer(await store.get(key, position, sizeBytes, place ?? (borrow(sizeBytes).buffer as ArrayBuffer)));
}

function pieceOf(extent: PlacedExtent, block: Block, endOffset: number, hasIndex = false): Piece {
  const { baseOffset, maxTimestamp, position } = block;
  const sizeBytes = block.sizeBytes + (hasIndex ? extent.indexBytes : 0);
  return { extent, baseOffset, endOffset, maxTimestamp, position, sizeBytes, hasIndex };
}

/** Checks only the blocks that it passes on, so that damage in one leaves the others readable. */
function useExtent(bytes: Buffer, extent: PlacedExtent, offset: number, use: UseBatches, borrow: Borrow): boolean {
  const blocks = decodeIndex(bytes.subarray(extent.sizeBytes), extent);
  return blocks.every((block, index) => {
    if ((blocks[index + 1]?.baseOffset ?? extent.endOffset) <= offset) return true;
    const at = block.position - extent.position;
    return use(decodeBlock(bytes.subarray(at, at + block.sizeBytes), extent, block), borrow);
  });
}

/** Reads checked pieces of segments from the local disk, or else from the archive. */
export class Tiers {
  readonly #parts: TierParts;
  readonly #local: RangeCache;
  readonly #cold: RangeCache;
  readonly #complaints = new LogRation({ periodMs: COMPLAINT_INTERVAL_MS, lines: 100 });

  constructor(parts: TierParts) {
    this.#parts = parts;
    const files = new OpenFiles(parts.disk);
    const pathOf = (id: string): string => segmentPath(parts.segmentFolder, Number(id));
    this.#local = new RangeCache((id, ...range) => readFileRange(files, pathOf(id), ...range), LOCAL, parts.clock);
    this.#cold = new RangeCache((...range) => readColdRange(parts.coldStore, ...range), COLD, parts.clock);
  }

  get caches(): Record<'local' | 'archive', RangeCache> {
    return { local: this.#local, archive: this.#cold };
  }

  /** How much all readers together may read ahead in the tier that holds this extent. */
  aheadBytes(extent: PlacedExtent): number {
    return (extent.local ? LOCAL : COLD).aheadBytes;
  }

  async piecesOf(extent: PlacedExtent, shareBytes = 0): Promise<Piece[]> {
    const { position, sizeBytes, indexPosition, indexBytes, endOffset } = extent;
    const wholeBytes = Math.max(WHOLE_EXTENT_BYTES, Math.min(shareBytes, MAX_WHOLE_EXTENT_BYTES));
    const isWhole = sizeBytes <= wholeBytes && indexPosition === position + sizeBytes;
    if (indexBytes === 0 || isWhole) return [pieceOf(extent, extent, endOffset, indexBytes > 0)];
    const blocks = await this.#read(extent, indexPosition, indexBytes, (bytes) => decodeIndex(bytes, extent));
    return blocks.map((block, index) => pieceOf(extent, block, blocks[index + 1]?.baseOffset ?? endOffset));
  }

  /**
   * Passes on the blocks from the one that holds `offset`, and returns whether `use` wants more. Their memory is valid
   * only during `use`, unless it borrows them. It gets a block again if a later one has to come from another tier.
   */
  withBatches(piece: Piece, offset: number, use: UseBatches): Promise<boolean> {
    const { extent, position, sizeBytes, hasIndex } = piece;
    return this.#read(extent, position, sizeBytes, (bytes, borrow) =>
      hasIndex ? useExtent(bytes, extent, offset, use, borrow) : use(decodeBlock(bytes, extent, piece), borrow),
    );
  }

  /** Has a piece read and kept: at once if it `isNeeded`, or else when there is room. A failure is left for its reader. */
  expect({ extent, position, sizeBytes }: Piece, reader: Reader, isNeeded: boolean): void {
    const [cache, range] = this.#locate(extent, position, sizeBytes);
    cache.expect(range, reader, isNeeded);
  }

  clear(): void {
    this.#local.clear();
    this.#cold.clear();
  }

  #locate({ local, segmentId, key }: PlacedExtent, start: number, sizeBytes: number): [RangeCache, Range] {
    const source = local ? String(segmentId) : key!;
    return [local ? this.#local : this.#cold, { source, start, end: start + sizeBytes }];
  }

  async #read<T>(
    extent: PlacedExtent,
    position: number,
    sizeBytes: number,
    decode: (bytes: Buffer, borrow: Borrow) => T,
  ): Promise<T> {
    const wasLocal = extent.local;
    const [cache, range] = this.#locate(extent, position, sizeBytes);
    try {
      return await cache.read(range, decode);
    } catch (error) {
      cache.discard(range);
      const source = wasLocal ? segmentPath(this.#parts.segmentFolder, extent.segmentId) : range.source;
      const [current] = await this.#parts.catalog.extentsFrom(extent, { offset: extent.endOffset - 1 }, 1);
      if (current?.segmentId !== extent.segmentId || current.position !== extent.position) throw new ExtentReplaced();
      const key = wasLocal ? current.key : null;
      const wasEvicted = key && systemCode(error) === 'ENOENT';
      const isLost = isFailure(error, 'missing') || (systemCode(error) === 'ENOENT' && !wasEvicted);
      if (isLost || isFailure(error, 'damaged')) this.#parts.tally?.damage.add('read');
      if (!wasEvicted) this.#complain(`Reading ${source} failed. ${messageOf(error)}`);
      if (!key) throw systemCode(error) === 'ENOENT' ? new VarveError('missing', `${source} is missing.`) : error;
      return this.#read(Object.assign(extent, { local: false, key }), position, sizeBytes, decode);
    }
  }

  #complain(message: string): void {
    this.#complaints.offer(this.#parts.clock, { subject: message }, () => this.#parts.logger.error(message));
  }
}
