import { LRUCache } from 'lru-cache';
import { BatchField, batchProducerId } from '../protocol/batch.ts';
import type { Partition } from '../storage/partition.ts';

const MAX_ENTRIES = 100_000;

/**
 * A partition takes any sequence from a producer that it does not know. So if a producer's first batch is turned
 * away for a retry, one sent behind it could go in first. This remembers the lowest sequence that such a producer tried.
 */
export class FirstSequences {
  readonly #lowest = new LRUCache<string, { epoch: number; sequence: number }>({
    maxSize: MAX_ENTRIES,
    sizeCalculation: () => 1,
  });

  note(partition: Partition, batch: Buffer): void {
    const key = keyOf(partition, batch);
    if (key === undefined) return;
    const epoch = batch.readInt16BE(BatchField.producerEpoch);
    const sequence = batch.readInt32BE(BatchField.baseSequence);
    const known = this.#lowest.get(key);
    const replaces = !known || epoch > known.epoch || (epoch === known.epoch && sequence < known.sequence);
    if (replaces && sequence >= 0) this.#lowest.set(key, { epoch, sequence });
  }

  /** False if the batch has overtaken another. Otherwise the partition is about to know the producer itself. */
  admits(partition: Partition, batch: Buffer): boolean {
    const key = keyOf(partition, batch);
    if (key === undefined) return true;
    if (batch.readInt32BE(BatchField.baseSequence) > (this.#lowest.get(key)?.sequence ?? Infinity)) return false;
    this.#lowest.delete(key);
    return true;
  }
}

/** Undefined if the partition knows the producer. */
function keyOf({ topic, id, knownProducers }: Partition, batch: Buffer): string | undefined {
  const producerId = batchProducerId(batch);
  return knownProducers?.all.has(producerId) ? undefined : `${topic.id} ${id.partition} ${producerId}`;
}
