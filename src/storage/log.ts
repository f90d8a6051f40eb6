import type { Catalog } from '../catalog/catalog.ts';
import type { PartitionSummary } from '../catalog/queries/log.ts';
import type { AbortedRange, PartitionId } from '../catalog/rows.ts';
import { Attribute, batchAttributes, BatchField, batchLeaderEpoch, batchMaxTimestamp } from '../protocol/batch.ts';
import { splitBatches, updateBatchCrc } from '../protocol/batch.ts';
import { ErrorCode, KafkaError } from '../protocol/errors.ts';
import { RecordCursor } from '../protocol/record-cursor.ts';
import type { Clock } from '../system/clock.ts';
import type { Appender } from './appender.ts';
import type { Partition } from './partition.ts';
import type { Partitions } from './partitions.ts';
import type { Placement } from './placement.ts';
import type { SealedReader } from './read/sealed-reader.ts';
import type { Batches } from './tail.ts';
import { hasPartition, type Topic, type Topics } from './topics.ts';

const SCAN_BYTES = 256 * 1024;
/** As Kafka's `offsets.commit.timeout.ms`. */
const ROOM_TIMEOUT_MS = 5000;

export interface FoundRecord {
  offset: number;
  timestamp: number;
  leaderEpoch: number;
}

/** Why a partition could not be loaded. */
export function absenceCode(topic: Topic, index: number): ErrorCode {
  return hasPartition(topic, index) ? ErrorCode.NOT_LEADER_OR_FOLLOWER : ErrorCode.UNKNOWN_TOPIC_OR_PARTITION;
}

/** Every partition's records, in whichever tier. */
export class Log {
  readonly placement: Placement;
  readonly partitions: Partitions;
  readonly appender: Appender;
  readonly sealed: SealedReader;
  readonly #catalog: Catalog;
  readonly #clock: Clock;

  constructor(parts: Pick<Log, 'placement' | 'partitions' | 'appender' | 'sealed'>, catalog: Catalog, clock: Clock) {
    this.placement = parts.placement;
    this.partitions = parts.partitions;
    this.appender = parts.appender;
    this.sealed = parts.sealed;
    this.#catalog = catalog;
    this.#clock = clock;
  }

  /** The present leader epoch of a partition that need not be loaded. */
  epochOf(topic: Topic, index: number): number {
    return this.partitions.epochOf(topic, index);
  }

  /** The durable batches from the one that holds `offset`, up to `endOffset`, some at a time. */
  async *chunks(
    partition: Partition,
    offset: number,
    endOffset = Infinity,
    maxBytes = SCAN_BYTES,
  ): AsyncGenerator<Batches> {
    const limits = { maxBytes, atLeastOne: true, endOffset };
    while (offset < Math.min(endOffset, partition.durableOffset)) {
      const chunk =
        offset >= partition.tailOffset
          ? this.appender.tail.read(partition, offset, limits)
          : await this.sealed.read(partition, offset, limits);
      offset = chunk.nextOffset;
      yield chunk;
    }
  }

  async *batches(partition: Partition, offset: number, endOffset?: number): AsyncGenerator<Buffer> {
    for await (const { bytes } of this.chunks(partition, offset, endOffset)) yield* splitBatches(bytes);
  }

  /** The aborted transactions that have records between two offsets, neither of which is above the stable one. */
  abortedWithin(partition: Partition, from: number, to: number): AbortedRange[] | Promise<AbortedRange[]> {
    if (from >= partition.abortedEnd || from >= to) return [];
    const { tailOffset } = partition;
    const inTail = this.appender.tail.abortedWithin(partition, from, to);
    if (from >= tailOffset) return inTail;
    return this.#catalog
      .abortedWithin(partition.id, from, to)
      .then((sealed) => [...sealed.filter(({ markerOffset }) => markerOffset < tailOffset), ...inTail]);
  }

  /**
   * Appends a batch of the broker's own, waiting a while for room. It is durable once `appender.synced` resolves.
   * Throws a KafkaError, such as NOT_LEADER_OR_FOLLOWER, or what `refuse` says in the tick of the append.
   */
  async append(
    topic: Topic,
    index: number,
    batch: Buffer,
    refuse?: (partition: Partition) => ErrorCode,
  ): Promise<void> {
    if (topic.settings.logAppendTime) {
      batch.writeInt16BE(batchAttributes(batch) | Attribute.logAppendTime, BatchField.attributes);
      updateBatchCrc(batch);
    }
    const deadlineMs = this.#clock.now() + ROOM_TIMEOUT_MS;
    for (;;) {
      const partition = this.partitions.loaded(topic, index) ?? (await this.partitions.get(topic, index));
      if (!partition) throw new KafkaError(absenceCode(topic, index));
      const refused = refuse?.(partition);
      if (refused) throw new KafkaError(refused);
      if (this.appender.append(partition, batch)) return;
      if (this.#clock.now() >= deadlineMs) throw new KafkaError(ErrorCode.REQUEST_TIMED_OUT, 'The journal is full.');
      await this.appender.waitForRoom(deadlineMs - this.#clock.now());
    }
  }

  /** Makes a durable offset the partition's first, if it is later than that. Returns the first offset. */
  async deleteBefore(partition: Partition, offset: number): Promise<number> {
    // The archive must not learn of it before it has all that was acknowledged until now.
    if (offset > partition.startOffset) await this.appender.sealAll();
    return this.trim(partition, offset);
  }

  /** As `deleteBefore`, for an offset that was chosen from sealed state alone. */
  async trim(partition: Partition, offset: number): Promise<number> {
    const { topic, id } = partition;
    if (offset <= partition.startOffset) return partition.startOffset;
    await this.#catalog.trimPartition(id, offset);
    for (const each of [partition, this.partitions.held(topic, id.partition)]) {
      if (each) each.startOffset = Math.max(each.startOffset, offset);
    }
    return partition.startOffset;
  }

  /** Neither a plan nor the tail may serve what compaction has dropped, since its aborted ranges are gone too. */
  turnReaders(topics: Topics, compacted: (PartitionId & { endOffset: number })[]): void {
    this.sealed.forgetPlans(compacted);
    for (const { topicId, partition, endOffset } of compacted) {
      const topic = topics.cachedById(topicId);
      if (topic) this.partitions.held(topic, partition)?.dropRunsBefore(endOffset);
    }
  }

  /** Forgets what memory holds of sealed records. */
  dropCaches(): void {
    this.appender.tail.dropBefore(Infinity);
    this.sealed.clear();
  }

  /** The first record whose time is at or after `timestamp`. */
  async findTime(partition: Partition, timestamp: number): Promise<FoundRecord | undefined> {
    const start = await this.seekTime(partition, timestamp);
    if (start === undefined) return undefined;
    for await (const batch of this.batches(partition, Math.max(start, partition.startOffset))) {
      if (batchMaxTimestamp(batch) < timestamp) continue;
      for (const record = new RecordCursor(batch); record.next();) {
        if (record.timestamp < timestamp || record.offset < partition.startOffset) continue;
        return { offset: record.offset, timestamp: record.timestamp, leaderEpoch: batchLeaderEpoch(batch) };
      }
    }
    return undefined;
  }

  /** The first record that has the highest time. */
  async findNewest(partition: Partition): Promise<FoundRecord | undefined> {
    const { id, startOffset } = partition;
    const [first] = await this.#catalog.extentsFrom(id, { offset: startOffset }, 1);
    // The highest time of an extent that is partly deleted may be a deleted record's.
    const wholeFrom = first && first.baseOffset < startOffset ? first.endOffset : startOffset;
    // The tail first: a batch that leaves it meanwhile is in the catalog by then.
    const inTail = this.appender.tail.maxTimestamp(partition, wholeFrom);
    let newest = Math.max(inTail, (await this.#catalog.summarizePartition(id, wholeFrom)).maxTimestamp);
    for await (const batch of this.batches(
      partition,
      startOffset,
      first && first.maxTimestamp > newest ? wholeFrom : 0,
    )) {
      for (const record = new RecordCursor(batch); record.next();) {
        if (record.offset >= startOffset) newest = Math.max(newest, record.timestamp);
      }
    }
    return newest < 0 ? undefined : this.findTime(partition, newest);
  }

  summarize(partition: Partition): Promise<PartitionSummary> {
    return this.#catalog.summarizePartition(partition.id);
  }

  /** An offset shortly before the first record that reaches `timestamp`, found without inflating anything. */
  async seekTime(partition: Partition, timestamp: number): Promise<number | undefined> {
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
