import { LRUCache } from 'lru-cache';
import type { Catalog } from '../../catalog/catalog.ts';
import type { PartitionId } from '../../catalog/rows.ts';
import type { Clock } from '../../system/clock.ts';
import type { Partition } from '../partition.ts';
import type { Batches, ReadLimits } from '../tail.ts';
import { SealedLoad } from './sealed-load.ts';
import { Stream, type PlannedBlock } from './stream.ts';
import { ExtentReplaced, Tiers, type TierParts } from './tiers.ts';

const STREAMS_PER_PARTITION = 8;
const MAX_PLANNED_ROWS = 100_000;
/** Streams that have read within one or two of these share the read-ahead. */
const ACTIVE_MS = 2000;
/** A block that is read ahead must outlast, in the cache, both what is served and what is read ahead before its turn. */
const READ_AHEAD_SHARE = 1 / 3;

/** A read whose blocks are known but not fetched yet, so that a Fetch can divide its limit among partitions. */
export interface SealedRead {
  sizeBytes: number;
  load(limits: ReadLimits): SealedLoad;
}

export function nameOf({ topicId, partition }: PartitionId): string {
  return `${topicId} ${partition}`;
}

/** Serves offsets that have left the tail, from whichever tier holds them. */
export class SealedReader {
  /** A read during which this changes may have served records that are compacted away now. */
  rewriteCount = 0;
  readonly #catalog: Catalog;
  readonly #clock: Clock;
  readonly #tiers: Tiers;
  readonly #streams = new LRUCache<Partition, Stream[]>({
    maxSize: MAX_PLANNED_ROWS,
    sizeCalculation: (streams) => streams.reduce((sum, { weight }) => sum + weight, 0),
  });
  #active = { sinceMs: 0, streams: new Set<Stream>(), countBefore: 0 };

  constructor(parts: TierParts & { clock: Clock }) {
    this.#catalog = parts.catalog;
    this.#clock = parts.clock;
    this.#tiers = new Tiers(parts);
  }

  async plan(partition: Partition, offset: number, maxBytes: number): Promise<SealedRead> {
    let [stream, blocks] = await this.#findBlocks(partition, offset, maxBytes);
    const planAgain = async (): Promise<PlannedBlock[]> =>
      ([stream, blocks] = await this.#findBlocks(partition, offset, maxBytes, stream))[1];
    return {
      sizeBytes: blocks.reduce((sum, { block }) => sum + block.sizeBytes, 0),
      load: (limits) => {
        const loading = new SealedLoad(this.#tiers, blocks, offset, limits, planAgain);
        const readers = Math.max(this.#active.streams.size, this.#active.countBefore);
        stream.readAhead(limits.maxBytes, READ_AHEAD_SHARE / readers).catch(() => {});
        return loading;
      },
    };
  }

  async read(partition: Partition, offset: number, limits: ReadLimits): Promise<Batches> {
    const load = (await this.plan(partition, offset, limits.maxBytes)).load(limits);
    await load.done;
    return load.take();
  }

  /** The base offset of the first sealed block from `offset` on that reaches `timestamp`. */
  async findTime(partition: Partition, offset: number, timestamp: number): Promise<number | undefined> {
    const [extent] = await this.#catalog.extentsFrom(partition.id, { offset, timestamp }, 1);
    try {
      const blocks = extent ? await this.#tiers.blocksOf(extent) : [];
      return blocks.find((block) => block.maxTimestamp >= timestamp)?.baseOffset;
    } catch (error) {
      if (error instanceof ExtentReplaced) return this.findTime(partition, offset, timestamp);
      throw error;
    }
  }

  /**
   * Drops the plans of partitions that have been compacted, or else all. Extents that have only moved need no such
   * care: their old copies hold the same batches, and a read that misses one is planned again.
   */
  forgetPlans(compacted?: PartitionId[]): void {
    this.rewriteCount++;
    const names = compacted && new Set(compacted.map(nameOf));
    for (const partition of [...this.#streams.keys()]) {
      if (names?.has(nameOf(partition.id)) ?? true) this.#streams.delete(partition);
    }
  }

  clear(): void {
    this.#streams.clear();
    this.#tiers.clear();
  }

  /** Goes on with a stream that reaches the offset, unless one has proved `stale`. */
  async #findBlocks(
    partition: Partition,
    offset: number,
    maxBytes: number,
    stale?: Stream,
  ): Promise<[Stream, PlannedBlock[]]> {
    const { rewriteCount } = this;
    let stream = stale?.afresh(offset) ?? this.#streams.get(partition)?.find((each) => each.reaches(partition, offset));
    let blocks = await stream?.blocksFrom(offset, maxBytes);
    if (!stream || !blocks) {
      stream = new Stream(partition, offset, this.#catalog, this.#tiers);
      blocks = (await stream.blocksFrom(offset, maxBytes))!;
    }
    if (rewriteCount !== this.rewriteCount) return this.#findBlocks(partition, offset, maxBytes, stream);
    const rest = (this.#streams.get(partition) ?? []).filter((each) => each !== stream && each !== stale);
    this.#streams.set(partition, [stream, ...rest].slice(0, STREAMS_PER_PARTITION));
    this.#markActive(stream);
    return [stream, blocks];
  }

  #markActive(stream: Stream): void {
    const nowMs = this.#clock.now();
    const { sinceMs, streams } = this.#active;
    if (nowMs - sinceMs > ACTIVE_MS) {
      this.#active = {
        sinceMs: nowMs,
        streams: new Set(),
        countBefore: nowMs - sinceMs > 2 * ACTIVE_MS ? 0 : streams.size,
      };
    }
    this.#active.streams.add(stream);
  }
}
