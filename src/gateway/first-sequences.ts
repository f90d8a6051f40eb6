import { LRUCache } from 'lru-cache';
import { BatchField, batchProducerId } from '../protocol/batch.ts';
import type { Partition } from '../storage/partition.ts';
import type { Placement } from '../storage/placement.ts';
import type { Clock } from '../system/clock.ts';

const MAX_ENTRIES = 100_000;
/** The retry may go to another gateway. Its entry must be gone here before the partition forgets the producer again. */
const KEPT_MS = 15 * 60_000;
/** Enough for the former leader to refuse a batch, and for its producer to send it here. */
const AFTER_MOVE_MS = 5000;

/**
 * A partition takes any sequence from a producer that it does not know. So if a producer's first batch is turned
 * away for a retry, one sent behind it could go in first. This remembers the lowest sequence that such a producer tried.
 */
export class FirstSequences {
  readonly #lowest = new LRUCache<string, { epoch: number; sequence: number }>({
    maxSize: MAX_ENTRIES,
    sizeCalculation: () => 1,
    ttl: KEPT_MS,
  });
  readonly #clock: Clock;
  #movedAtMs = -Infinity;

  constructor(placement: Pick<Placement, 'onChanged'>, clock: Clock) {
    this.#clock = clock;
    placement.onChanged(() => (this.#movedAtMs = clock.now()));
  }

  /** Whether the batch may have overtaken one that went to the partition's former leader, and so should be sent again. */
  doubts(partition: Partition, batch: Buffer): boolean {
    if (knowsProducer(partition, batch) || batch.readInt32BE(BatchField.baseSequence) <= 0) return false;
    return this.#clock.now() < this.#movedAtMs + AFTER_MOVE_MS;
  }

  note(partition: Partition, batch: Buffer): void {
    if (!knowsProducer(partition, batch)) this.noteUnserved(partition.topic.id, partition.id.partition, batch);
  }

  /** For a partition that is not served here, but may be by the next batch. The topic is given by its id or name. */
  noteUnserved(topicKey: string, index: number, batch: Buffer | null): void {
    if (!batch || batch.length < BatchField.baseSequence + 4 || batchProducerId(batch) < 0) return;
    const key = keyOf(topicKey, index, batch);
    const epoch = batch.readInt16BE(BatchField.producerEpoch);
    const sequence = batch.readInt32BE(BatchField.baseSequence);
    const known = this.#lowest.get(key);
    const replaces = !known || epoch > known.epoch || (epoch === known.epoch && sequence < known.sequence);
    if (replaces && sequence >= 0) this.#lowest.set(key, { epoch, sequence });
  }

  /** False if the batch has overtaken another. Otherwise the partition is about to know the producer itself. */
  admits(partition: Partition, batch: Buffer): boolean {
    if (knowsProducer(partition, batch)) return true;
    const { topic, id } = partition;
    const keys = [topic.id, topic.name].map((topicKey) => keyOf(topicKey, id.partition, batch));
    const sequence = batch.readInt32BE(BatchField.baseSequence);
    if (keys.some((key) => sequence > (this.#lowest.get(key)?.sequence ?? Infinity))) return false;
    for (const key of keys) this.#lowest.delete(key);
    return true;
  }
}

function knowsProducer({ knownProducers }: Partition, batch: Buffer): boolean {
  return knownProducers?.all.has(batchProducerId(batch)) ?? false;
}

function keyOf(topicKey: string, index: number, batch: Buffer): string {
  return `${topicKey} ${index} ${batchProducerId(batch)}`;
}
