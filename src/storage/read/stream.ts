import type { Catalog } from '../../catalog/catalog.ts';
import type { PlacedExtent } from '../../catalog/rows.ts';
import { VarveError } from '../../system/errors.ts';
import type { Partition } from '../partition.ts';
import { ExtentReplaced, type Piece, type Tiers } from './tiers.ts';

const EXTENTS_PER_QUERY = 32;
/** Bounds the plan when extents are tiny. */
const MAX_PLANNED_PIECES = 512;
/** The window is topped up once this much of it, or half, has been read. That makes for large reads. */
const TOP_UP_BYTES = 16 * 1024 * 1024;

/** One reader's way through a partition's segments: the pieces that lie ahead of it, and how far to read ahead. */
export class Stream {
  readAtMs = 0;
  readonly #partition: Partition;
  readonly #catalog: Catalog;
  readonly #tiers: Tiers;
  #pieces: Piece[] = [];
  /** Looked up, but their indexes are not read yet. */
  #extents: PlacedExtent[] = [];
  #startOffset: number;
  #endOffset: number;
  #plannedBytes = 0;
  #consumedBytes = 0;
  #expectedTo = 0;
  #windowBytes = 0;
  #extending: Promise<void> | undefined;

  constructor(partition: Partition, offset: number, catalog: Catalog, tiers: Tiers) {
    this.#partition = partition;
    this.#startOffset = this.#endOffset = offset;
    this.#catalog = catalog;
    this.#tiers = tiers;
  }

  /** Roughly how many rows it holds in memory. */
  get weight(): number {
    return 1 + this.#pieces.length + this.#extents.length;
  }

  /** A stream from `offset` on that knows nothing yet of what lies ahead, but reads as far ahead as this one. */
  afresh(offset: number): Stream {
    const stream = new Stream(this.#partition, offset, this.#catalog, this.#tiers);
    stream.#consumedBytes = this.#consumedBytes;
    return stream;
  }

  reaches(partition: Partition, offset: number): boolean {
    return partition === this.#partition && this.#startOffset <= offset && offset <= this.#endOffset;
  }

  /**
   * The piece that holds `offset`, and those after it up to `maxBytes`. Nothing if another reader has moved the stream
   * on meanwhile.
   */
  async piecesFrom(offset: number, maxBytes: number): Promise<Piece[] | undefined> {
    this.#advance(offset);
    await this.#plan(maxBytes);
    if (this.#startOffset > offset) return undefined;
    this.#advance(offset);
    return this.#pieces.slice(0, this.#countWithin(maxBytes));
  }

  /** The window begins at `offset`. It grows with what has been read, so a single look costs little. */
  async readAhead(offset: number, readerCount: number): Promise<void> {
    const first = this.#pieces[0];
    if (!first || this.#consumedBytes === 0) return;
    const windowBytes = Math.min(4 * this.#consumedBytes, this.#tiers.aheadBytes(first.extent) / readerCount);
    this.#windowBytes = windowBytes;
    const wantedBytes = this.#bytesBefore(offset) + windowBytes;
    if (wantedBytes - this.#bytesBefore(this.#expectedTo) < Math.min(windowBytes / 2, TOP_UP_BYTES)) return;
    await this.#plan(wantedBytes);
    let aheadBytes = 0;
    for (const piece of this.#pieces) {
      if (piece.endOffset <= offset) continue;
      if (aheadBytes > 0 && aheadBytes + piece.sizeBytes > windowBytes) break;
      aheadBytes += piece.sizeBytes;
      if (piece.endOffset > this.#expectedTo) this.#tiers.expect(piece, this, false);
      this.#expectedTo = Math.max(this.#expectedTo, piece.endOffset);
    }
    // So that the next top-up does not have to wait for an index.
    await this.#plan(wantedBytes + windowBytes);
  }

  get #bytesAfterFirst(): number {
    return this.#plannedBytes - (this.#pieces[0]?.sizeBytes ?? 0);
  }

  /** The first read from the archive keeps to one extent, so that a seek takes as few requests at its end as anywhere. */
  get #isSeeking(): boolean {
    return this.#consumedBytes === 0 && (this.#pieces[0]?.extent ?? this.#extents[0])?.local === false;
  }

  #advance(offset: number): void {
    const passed = this.#pieces.findIndex(({ endOffset }) => endOffset > offset);
    for (const { sizeBytes } of this.#pieces.splice(0, passed < 0 ? Infinity : passed)) {
      this.#plannedBytes -= sizeBytes;
      this.#consumedBytes += sizeBytes;
    }
    this.#startOffset = Math.min(this.#pieces[0]?.baseOffset ?? offset, offset);
  }

  #bytesBefore(offset: number): number {
    let bytes = 0;
    for (const { endOffset, sizeBytes } of this.#pieces) {
      if (endOffset > offset) break;
      bytes += sizeBytes;
    }
    return bytes;
  }

  /** The first piece does not count, since the offset may lie at its end. */
  #countWithin(maxBytes: number): number {
    let count = 1;
    for (let bytes = 0; bytes < maxBytes && count < this.#pieces.length;) bytes += this.#pieces[count++]!.sizeBytes;
    return count;
  }

  /** What lies before a failure is still served: the reader meets the error when it gets there. */
  async #plan(wantedBytes: number): Promise<void> {
    const isShort = (): boolean =>
      this.#bytesAfterFirst < wantedBytes && this.#pieces.length < MAX_PLANNED_PIECES && !this.#isSeeking;
    try {
      while (this.#pieces.length === 0 || (isShort() && this.#endOffset < this.#partition.tailOffset)) {
        await (this.#extending ??= this.#extend(wantedBytes).finally(() => (this.#extending = undefined)));
      }
    } catch (error) {
      if (this.#pieces.length === 0) throw error;
    }
  }

  async #extend(wantedBytes: number): Promise<void> {
    const { id } = this.#partition;
    if (this.#extents.length === 0) {
      this.#extents = await this.#catalog.extentsFrom(id, { offset: this.#endOffset }, EXTENTS_PER_QUERY);
    }
    let bytes = this.#bytesAfterFirst;
    const count = this.#extents.findIndex(({ sizeBytes }) => (bytes += sizeBytes) >= wantedBytes) + 1;
    const extents = this.#extents.slice(0, this.#isSeeking ? 1 : count || Infinity);
    const indexes = await Promise.allSettled(extents.map((extent) => this.#tiers.piecesOf(extent, this.#windowBytes)));
    for (const index of indexes.length > 0 ? indexes : [undefined]) {
      const extent = this.#extents[0];
      if (!index || !extent || extent.baseOffset > this.#endOffset) return this.#failAtGap();
      if (index.status === 'fulfilled') this.#add(this.#extents.shift()!, index.value);
      else if (index.reason instanceof ExtentReplaced) return void (this.#extents = []);
      else throw index.reason;
    }
  }

  /** A trim whose commit was in doubt leaves one too. The reader is then told that it is out of range. */
  async #failAtGap(): Promise<never> {
    const partition = this.#partition;
    const { id, topic } = partition;
    const [stored] = await this.#catalog.partitionStates(id.topicId, [id.partition]);
    partition.startOffset = Math.max(partition.startOffset, stored!.startOffset);
    throw new VarveError('damaged', `The catalog lacks offset ${this.#endOffset} of ${topic.name}-${id.partition}.`);
  }

  #add(extent: PlacedExtent, pieces: Piece[]): void {
    for (const piece of pieces) {
      if (piece.endOffset <= this.#endOffset) continue;
      this.#pieces.push(piece);
      this.#plannedBytes += piece.sizeBytes;
    }
    this.#endOffset = extent.endOffset;
  }
}
