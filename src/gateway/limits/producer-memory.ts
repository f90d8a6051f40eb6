import { batchProducerId } from '../../protocol/batch.ts';
import { ErrorCode, KafkaError } from '../../protocol/errors.ts';
import type { Partition } from '../../storage/partition.ts';
import type { Partitions } from '../../storage/partitions.ts';
import type { Services } from '../handler.ts';

/** A partition's producers are loaded all at once. */
const MAX_PRODUCERS_PER_PARTITION = 100_000;
/** One producer's state in one partition, with its last five batches. */
const PRODUCER_BYTES = 500;

export function* weighProducers(partitions: Partitions): Generator<[number, number]> {
  for (const { knownProducers } of partitions.all()) {
    for (const producerId of knownProducers?.all.keys() ?? []) yield [producerId, PRODUCER_BYTES];
  }
}

/** Throws if the batch's producer is new to the partition, and there is no room to remember it. */
export function checkProducerRoom(partition: Partition, batch: Buffer, services: Services, principal?: string): void {
  const key = batchProducerId(batch);
  const known = partition.knownProducers?.all;
  if (known?.has(key)) return;
  if ((known?.size ?? 0) >= MAX_PRODUCERS_PER_PARTITION) {
    const fields = { topic: partition.topic.name, partition: partition.id.partition, principal };
    const why = `its partition has had ${MAX_PRODUCERS_PER_PARTITION} within --producer-expiry`;
    services.refusals.note('producers', `Refused a new producer: ${why}`, fields);
  } else if (services.producerMemory.admits({ key, principal, sizeBytes: PRODUCER_BYTES, isNew: true })) return;
  // There may be room for the batch behind this one, which must not overtake it.
  services.firstSequences.note(partition, batch);
  throw new KafkaError(ErrorCode.THROTTLING_QUOTA_EXCEEDED, 'The broker has no room for another producer id.');
}
