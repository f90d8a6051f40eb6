import type { Catalog } from '../../catalog/catalog.ts';
import type { PlacedExtent } from '../../catalog/rows.ts';
import { VarveError } from '../../system/errors.ts';
import type { Partition } from '../partition.ts';
import type { Block } from '../segment/format.ts';
import { ExtentReplaced, type Tiers } from './tiers.ts';

const EXTENTS_PER_QUERY = 32;
/** Bounds the plan when extents are tiny. */
const MAX_PLANNED_BLOCKS = 512;

export interface PlannedBlock {
  extent: PlacedExtent;
  block: Block;
  endOffset: number;
}

/** One reader's way through a partition's segments: the blocks that lie ahead of it, and how far to read ahead. */
export class Stream {
  readonly #partition: Partition;
  readonly #catalog: Catalog;
  readonly #tiers: Tiers;
  #blocks: PlannedBlock[] = [];
  /** Looked up, but their indexes are not read yet. */
  #extents: PlacedExtent[] = [];
  #startOffset: number;
  #endOffset: number;
  #plannedBytes = 0;
  #consumedBytes = 0;
  #prefetchedTo = 0;
  #extending: Promise<void> | undefined;

  constructor(partition: Partition, offset: number, catalog: Catalog, tiers: Tiers) {
    this.#partition = partition;
    this.#startOffset = this.#endOffset = offset;
    this.#catalog = catalog;
    this.#tiers = tiers;
  }

  /** Roughly how many rows it holds in memory. */
  get weight(): number {
    return 1 + this.#blocks.length + this.#extents.length;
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
   * The block that holds `offset`, and those after it up to `maxBytes`. Nothing if another reader has moved the stream
   * on meanwhile.
   */
  async blocksFrom(offset: number, maxBytes: number): Promise<PlannedBlock[] | undefined> {
    this.#advance(offset);
    await this.#plan(maxBytes);
    if (this.#startOffset > offset) return undefined;
    this.#advance(offset);
    return this.#blocks.slice(0, this.#countWithin(maxBytes));
  }

  /** The window grows with what has been read, so a single look costs little. It is topped up in halves, for large reads. */
  async readAhead(fetchBytes: number, shareOfBudget: number): Promise<void> {
    const first = this.#blocks[0];
    if (!first) return;
    const windowBytes = Math.min(4 * this.#consumedBytes, this.#tiers.budgetBytes(first.extent) * shareOfBudget);
    const middle = this.#blocks[this.#countWithin(fetchBytes + windowBytes / 2) - 1]!;
    if (windowBytes === 0 || middle.endOffset < this.#prefetchedTo) return;
    await this.#plan(fetchBytes + windowBytes);
    for (const { extent, block, endOffset } of this.#blocks.slice(0, this.#countWithin(fetchBytes + windowBytes))) {
      if (endOffset > this.#prefetchedTo) this.#tiers.prefetch(extent, block);
      this.#prefetchedTo = Math.max(this.#prefetchedTo, endOffset);
    }
  }

  get #bytesAfterFirst(): number {
    return this.#plannedBytes - (this.#blocks[0]?.block.sizeBytes ?? 0);
  }

  #advance(offset: number): void {
    const passed = this.#blocks.findIndex(({ endOffset }) => endOffset > offset);
    for (const { block } of this.#blocks.splice(0, passed < 0 ? Infinity : passed)) {
      this.#plannedBytes -= block.sizeBytes;
      this.#consumedBytes += block.sizeBytes;
    }
    this.#startOffset = Math.min(this.#blocks[0]?.block.baseOffset ?? offset, offset);
  }

  /** The first block does not count, since the offset may lie at its end. */
  #countWithin(maxBytes: number): number {
    let count = 1;
    for (let bytes = 0; bytes < maxBytes && count < this.#blocks.length;)
      bytes += this.#blocks[count++]!.block.sizeBytes;
    return count;
  }

  /** What lies before a failure is still served: the reader meets the error when it gets there. */
  async #plan(wantedBytes: number): Promise<void> {
    const isShort = (): boolean => this.#bytesAfterFirst < wantedBytes && this.#blocks.length < MAX_PLANNED_BLOCKS;
    try {
      while (this.#blocks.length === 0 || (isShort() && this.#endOffset < this.#partition.tailOffset)) {
        await (this.#extending ??= this.#extend(wantedBytes).finally(() => (this.#extending = undefined)));
      }
    } catch (error) {
      if (this.#blocks.length === 0) throw error;
    }
  }

  async #extend(wantedBytes: number): Promise<void> {
    const { id, topic } = this.#partition;
    if (this.#extents.length === 0) {
      this.#extents = await this.#catalog.extentsFrom(id, { offset: this.#endOffset }, EXTENTS_PER_QUERY);
    }
    let bytes = this.#bytesAfterFirst;
    const count = this.#extents.findIndex(({ sizeBytes }) => (bytes += sizeBytes) >= wantedBytes) + 1;
    const extents = this.#extents.slice(0, count || Infinity);
    const indexes = await Promise.allSettled(extents.map((extent) => this.#tiers.blocksOf(extent)));
    for (const index of indexes.length > 0 ? indexes : [undefined]) {
      const extent = this.#extents[0];
      if (!index || !extent || extent.baseOffset > this.#endOffset) {
        throw new VarveError(
          'damaged',
          `The catalog lacks offset ${this.#endOffset} of ${topic.name}-${id.partition}.`,
        );
      }
      if (index.status === 'fulfilled') this.#add(this.#extents.shift()!, index.value);
      else if (index.reason instanceof ExtentReplaced) return void (this.#extents = []);
      else throw index.reason;
    }
  }

  #add(extent: PlacedExtent, blocks: Block[]): void {
    blocks.forEach((block, index) => {
      const endOffset = blocks[index + 1]?.baseOffset ?? extent.endOffset;
      if (endOffset <= this.#endOffset) return;
      this.#blocks.push({ extent, block, endOffset });
      this.#plannedBytes += block.sizeBytes;
    });
    this.#endOffset = extent.endOffset;
  }
}
