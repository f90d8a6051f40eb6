import { LRUCache } from 'lru-cache';
import type { Catalog } from '../../catalog/catalog.ts';
import type { Clock } from '../../system/clock.ts';
import type { Partition } from '../partition.ts';
import type { Batches, ReadLimits } from '../tail.ts';
import { SealedLoad } from './sealed-load.ts';
import { Stream } from './stream.ts';
import { Tiers, type TierParts } from './tiers.ts';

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

/** Serves offsets that have left the tail, from whichever tier holds them. */
export class SealedReader {
  /** A read during which this changes may have served extents that are replaced now. */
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
    const { rewriteCount } = this;
    const others = this.#streams.get(partition) ?? [];
    let stream = others.find((each) => each.reaches(partition, offset));
    let blocks = await stream?.blocksFrom(offset, maxBytes);
    if (!stream || !blocks) {
      stream = new Stream(partition, offset, this.#catalog, this.#tiers);
      blocks = (await stream.blocksFrom(offset, maxBytes))!;
    }
    if (rewriteCount !== this.rewriteCount) return this.plan(partition, offset, maxBytes);
    const rest = (this.#streams.get(partition) ?? []).filter((each) => each !== stream);
    this.#streams.set(partition, [stream, ...rest].slice(0, STREAMS_PER_PARTITION));
    this.#markActive(stream);
    return {
      sizeBytes: blocks.reduce((sum, { block }) => sum + block.sizeBytes, 0),
      load: (limits) => {
        const loading = new SealedLoad(this.#tiers, blocks, offset, limits);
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
    return extent && (await this.#tiers.blocksOf(extent)).find((block) => block.maxTimestamp >= timestamp)?.baseOffset;
  }

  /** Drops the plans that may name a partition's replaced extents. */
  forgetPlans(): void {
    this.rewriteCount++;
    this.#streams.clear();
  }

  clear(): void {
    this.#streams.clear();
    this.#tiers.clear();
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
