import type { Catalog } from '../catalog/catalog.ts';
import type { AbortedRange, BrokerState, PartitionId } from '../catalog/rows.ts';
import type { OffsetRange } from '../catalog/queries/verify.ts';
import { BatchField, batchLeaderEpoch, batchProducerId } from '../protocol/batch.ts';
import { buildMarker } from '../protocol/control-batch.ts';
import { writeInt64 } from '../protocol/int64.ts';
import type { Partition } from '../storage/partition.ts';
import { Partitions } from '../storage/partitions.ts';
import type { Clock } from '../system/clock.ts';
import { Ranges, type Loss } from './report.ts';
import type { TopicFinder } from './topic-finder.ts';

export const SEGMENT_LOST = 'their segment is lost';
export const OUSTED = 'a restore had taken over when they were written';

export function placeKey({ topicId, partition }: PartitionId, offset: number): string {
  return `${topicId} ${partition} ${offset}`;
}

/** The logs that a repair is adding to, and the account of what it keeps and loses. */
export class Intake {
  readonly catalog: Catalog;
  readonly clock: Clock;
  readonly topics: TopicFinder;
  readonly recovered = new Ranges<OffsetRange>();
  readonly lost = new Ranges<Loss>();
  readonly notes: string[] = [];
  /** Set where records may be lost that cannot be listed. */
  isInDoubt = false;
  /** The highest that any batch has shown. */
  readonly seen: Pick<BrokerState, 'leaderEpoch' | 'nextProducerId'>;
  readonly #firstEpoch: number;
  readonly #partitions: Partitions;
  readonly #lostTo = new Map<Partition, number>();

  constructor(
    parts: { catalog: Catalog; clock: Clock; topics: TopicFinder },
    { leaderEpoch, nextProducerId }: BrokerState,
  ) {
    this.catalog = parts.catalog;
    this.clock = parts.clock;
    this.topics = parts.topics;
    this.seen = { leaderEpoch, nextProducerId };
    this.#firstEpoch = leaderEpoch;
    this.#partitions = new Partitions(parts.catalog, parts.clock, () => -1);
  }

  /** Nothing for a deleted topic's. */
  async partition({ topicId, partition }: PartitionId, sample?: Buffer): Promise<Partition | undefined> {
    const topic = await this.topics.find(topicId, partition, sample);
    return topic && (this.#partitions.loaded(topic, partition) ?? this.#partitions.get(topic, partition));
  }

  /** Whether a batch is from a history that the archive has left behind. */
  isOusted(batch: Buffer): boolean {
    return batchLeaderEpoch(batch) < this.#firstEpoch;
  }

  /** Counts those of a batch's or an extent's offsets that a later epoch has given to other records. */
  loseIfReplaced(partition: Partition, lastBatch: Buffer, baseOffset: number, endOffset: number): void {
    const next = partition.epochStarts.find(({ epoch }) => epoch > batchLeaderEpoch(lastBatch));
    if (next) this.lose(partition, Math.max(baseOffset, next.startOffset, partition.startOffset), endOffset, OUSTED);
  }

  see(batch: Buffer): void {
    this.seen.leaderEpoch = Math.max(this.seen.leaderEpoch, batchLeaderEpoch(batch));
    this.seen.nextProducerId = Math.max(this.seen.nextProducerId, batchProducerId(batch) + 1);
  }

  keep({ topic, id }: Partition, baseOffset: number, endOffset: number): void {
    this.recovered.add({ topic: topic.name, partition: id.partition, baseOffset, endOffset });
  }

  /** Counts the offsets from `baseOffset` on that are not counted yet. */
  lose(partition: Partition, baseOffset: number, endOffset: number, why: string): void {
    baseOffset = Math.max(baseOffset, this.#lostTo.get(partition) ?? 0);
    if (baseOffset >= endOffset) return;
    this.#lostTo.set(partition, endOffset);
    this.lost.add({ topic: partition.topic.name, partition: partition.id.partition, baseOffset, endOffset, why });
  }

  /**
   * Passes over offsets that no one can read, and at which a consumer gets an error. The markers of open transactions
   * may be among them, so those count as aborted, lest the producer's next commit take them along.
   */
  skip(partition: Partition, baseOffset: number, endOffset: number, why: string): AbortedRange[] {
    this.lose(partition, baseOffset, endOffset, `${why}; consumers get an error there`);
    const open = [...(partition.knownProducers?.all.values() ?? [])].filter((each) => each.transactionStart >= 0);
    const nowMs = this.clock.now();
    return open.slice(0, endOffset - baseOffset).map(({ producerId, epoch, coordinatorEpoch }, index, { length }) => {
      const marker = buildMarker({ producerId, producerEpoch: epoch }, { commits: false, coordinatorEpoch }, nowMs);
      writeInt64(marker, endOffset - length + index, BatchField.baseOffset);
      return partition.producers.apply(marker, 0, nowMs)!;
    });
  }
}
