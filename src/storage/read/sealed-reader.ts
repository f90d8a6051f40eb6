import { LRUCache } from 'lru-cache';
import type { Catalog } from '../../catalog/catalog.ts';
import type { PartitionId } from '../../catalog/rows.ts';
import type { Clock } from '../../system/clock.ts';
import type { Partition } from '../partition.ts';
import type { Batches, ReadLimits } from '../tail.ts';
import type { Loans } from './loans.ts';
import { ACTIVE_MS } from './range-cache.ts';
import { SealedLoad, type Plan } from './sealed-load.ts';
import { Stream } from './stream.ts';
import { ExtentReplaced, Tiers, type TierParts } from './tiers.ts';

const STREAMS_PER_PARTITION = 8;
const MAX_PLANNED_ROWS = 100_000;

/** A read whose pieces are known but not fetched yet, so that a Fetch can divide its limit among partitions. */
export interface SealedRead {
  sizeBytes: number;
  /** With `loans`, it copies only what the cache will not lend. */
  load(limits: ReadLimits, loans?: Loans): SealedLoad;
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
  /** Streams that have read within one or two times `ACTIVE_MS` share the read-ahead. */
  #active = { sinceMs: 0, streams: new Set<Stream>(), countBefore: 0 };

  constructor(parts: TierParts) {
    this.#catalog = parts.catalog;
    this.#clock = parts.clock;
    this.#tiers = new Tiers(parts);
  }

  get caches(): Tiers['caches'] {
    return this.#tiers.caches;
  }

  async plan(partition: Partition, offset: number, maxBytes: number): Promise<SealedRead> {
    let plan = await this.#findPieces(partition, offset, maxBytes);
    const planAgain = async (): Promise<Plan> =>
      (plan = await this.#findPieces(partition, offset, maxBytes, plan.stream));
    return {
      sizeBytes: plan.pieces.reduce((sum, { sizeBytes }) => sum + sizeBytes, 0),
      load: (limits, loans) => {
        const { stream } = plan;
        this.#markActive(stream);
        const loading = new SealedLoad(this.#tiers, plan, { offset, limits, loans, planAgain });
        if (loading.requestedTo >= partition.tailOffset) this.#active.streams.delete(stream);
        // By then the other partitions of the Fetch are counted too.
        queueMicrotask(() => {
          const readerCount = Math.max(this.#active.streams.size, this.#active.countBefore);
          stream.readAhead(loading.requestedTo, readerCount).catch(() => {});
        });
        return loading;
      },
    };
  }

  async read(partition: Partition, offset: number, limits: ReadLimits): Promise<Batches> {
    const load = (await this.plan(partition, offset, limits.maxBytes)).load(limits);
    await load.done;
    const { copies, nextOffset } = load.take();
    return { bytes: copies, nextOffset };
  }

  /** The base offset of the first sealed piece from `offset` on that reaches `timestamp`. */
  async findTime(partition: Partition, offset: number, timestamp: number): Promise<number | undefined> {
    const [extent] = await this.#catalog.extentsFrom(partition.id, { offset, timestamp }, 1);
    try {
      const pieces = extent ? await this.#tiers.piecesOf(extent) : [];
      return pieces.find((piece) => piece.maxTimestamp >= timestamp)?.baseOffset;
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
  async #findPieces(partition: Partition, offset: number, maxBytes: number, stale?: Stream): Promise<Plan> {
    const { rewriteCount } = this;
    let stream = stale?.afresh(offset) ?? this.#streams.get(partition)?.find((each) => each.reaches(partition, offset));
    let pieces = await stream?.piecesFrom(offset, maxBytes);
    if (!stream || !pieces) {
      stream = new Stream(partition, offset, this.#catalog, this.#tiers);
      pieces = (await stream.piecesFrom(offset, maxBytes))!;
    }
    if (rewriteCount !== this.rewriteCount) return this.#findPieces(partition, offset, maxBytes, stream);
    const rest = (this.#streams.get(partition) ?? []).filter((each) => each !== stream && each !== stale);
    this.#streams.set(partition, [stream, ...rest].slice(0, STREAMS_PER_PARTITION));
    stream.readAtMs = this.#clock.now();
    return { stream, pieces };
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
