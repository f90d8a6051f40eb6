import type { Catalog } from '../catalog/catalog.ts';
import type { PartitionSummary } from '../catalog/log-queries.ts';
import { batchLeaderEpoch, batchMaxTimestamp, splitBatches } from '../protocol/batch.ts';
import { RecordCursor } from '../protocol/record-cursor.ts';
import type { Appender } from './appender.ts';
import type { Partition } from './partition.ts';
import type { Partitions } from './partitions.ts';
import type { SealedReader } from './read/sealed-reader.ts';

const SCAN_BYTES = 256 * 1024;

export interface FoundRecord {
  offset: number;
  timestamp: number;
  leaderEpoch: number;
}

/** Every partition's records, in whichever tier. */
export class Log {
  /** The same for all partitions on one machine. */
  readonly leaderEpoch: number;
  readonly partitions: Partitions;
  readonly appender: Appender;
  readonly sealed: SealedReader;
  readonly #catalog: Catalog;

  constructor(parts: Pick<Log, 'leaderEpoch' | 'partitions' | 'appender' | 'sealed'>, catalog: Catalog) {
    this.leaderEpoch = parts.leaderEpoch;
    this.partitions = parts.partitions;
    this.appender = parts.appender;
    this.sealed = parts.sealed;
    this.#catalog = catalog;
  }

  /** Every durable batch from the one that holds `offset`. */
  async *batches(partition: Partition, offset: number): AsyncGenerator<Buffer> {
    while (offset < partition.durableOffset) {
      const { bytes, nextOffset } =
        offset >= partition.tailOffset
          ? this.appender.tail.read(partition, offset, SCAN_BYTES, true)
          : await (await this.sealed.plan(partition, offset, SCAN_BYTES)).load(SCAN_BYTES, true);
      yield* splitBatches(bytes);
      offset = nextOffset;
    }
  }

  /** The first record whose time is at or after `timestamp`. */
  async findTime(partition: Partition, timestamp: number): Promise<FoundRecord | undefined> {
    const start = await this.#seekTime(partition, timestamp);
    if (start === undefined) return undefined;
    for await (const batch of this.batches(partition, start)) {
      if (batchMaxTimestamp(batch) < timestamp) continue;
      for (const record = new RecordCursor(batch); record.next();) {
        if (record.timestamp < timestamp) continue;
        return { offset: record.offset, timestamp: record.timestamp, leaderEpoch: batchLeaderEpoch(batch) };
      }
    }
    return undefined;
  }

  /** The first record that has the highest time. */
  async findNewest(partition: Partition): Promise<FoundRecord | undefined> {
    // The tail first: a batch that leaves it meanwhile is in the catalog by then.
    const inTail = this.appender.tail.maxTimestamp(partition);
    const newest = Math.max(inTail, (await this.summarize(partition)).maxTimestamp);
    return newest < 0 ? undefined : this.findTime(partition, newest);
  }

  summarize(partition: Partition): Promise<PartitionSummary> {
    return this.#catalog.summarizePartition(partition.id);
  }

  async #seekTime(partition: Partition, timestamp: number): Promise<number | undefined> {
    let offset = partition.startOffset;
    // More of the tail may be dropped while the catalog answers.
    while (offset < partition.tailOffset) {
      const searchedTo = partition.tailOffset;
      const found = await this.sealed.findTime(partition, offset, timestamp);
      if (found !== undefined) return found;
      offset = searchedTo;
    }
    return this.appender.tail.findTime(partition, offset, timestamp);
  }
}
