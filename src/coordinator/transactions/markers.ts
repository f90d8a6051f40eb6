import { buildMarker, type Marker } from '../../protocol/control-batch.ts';
import { ErrorCode, KafkaError, refusal } from '../../protocol/errors.ts';
import { OFFSETS_TOPIC, TRANSACTIONS_TOPIC } from '../../storage/internal-topics.ts';
import type { Log } from '../../storage/log.ts';
import type { Topic, Topics } from '../../storage/topics.ts';
import type { Clock } from '../../system/clock.ts';
import type { Offsets } from '../offsets/offsets.ts';
import type { Producer } from '../runtime/machine.ts';
import type { Transaction } from './transaction.ts';

export interface MarkerParts {
  topics: Pick<Topics, 'byName'>;
  log: Log;
  groups: { offsets: Pick<Offsets, 'writeMarker'>; prepare(): Promise<void> };
  clock: Clock;
}

/** Resolves once the marker has its place in the journal. Throws a KafkaError if the partition knows a higher epoch. */
export async function writeMarker(
  { log, groups, clock }: MarkerParts,
  [topic, index]: [Topic, number],
  producer: Producer,
  marker: Marker,
): Promise<void> {
  const partition = log.partitions.loaded(topic, index) ?? (await log.partitions.get(topic, index));
  if (!partition) throw new KafkaError(ErrorCode.UNKNOWN_TOPIC_OR_PARTITION);
  const known = partition.knownProducers?.all.get(producer.producerId);
  if (known && producer.producerEpoch < known.epoch) throw new KafkaError(ErrorCode.INVALID_PRODUCER_EPOCH);
  // The group coordinator has to see its markers, in order with its own writes.
  if (topic.name === OFFSETS_TOPIC.name) return groups.offsets.writeMarker(index, producer, marker);
  return log.append(topic, index, buildMarker(producer, marker, clock.now()));
}

/** A partition that is deleted, or in which an operator has fenced the producer, has nothing left to end. */
const NOTHING_TO_END: ErrorCode[] = [ErrorCode.UNKNOWN_TOPIC_OR_PARTITION, ErrorCode.INVALID_PRODUCER_EPOCH];

/** Marks every partition of a prepared transaction. It does no harm to do so again after a failure. */
export async function writeMarkers(parts: MarkerParts, transaction: Transaction, shard: number): Promise<void> {
  const states = (await parts.topics.byName(TRANSACTIONS_TOPIC.name))!;
  const coordinatorEpoch = parts.log.epochOf(states, shard);
  const marker = { commits: transaction.state === 'PrepareCommit', coordinatorEpoch };
  for (const [name, indexes] of transaction.partitions) {
    // The transaction's offsets may be waiting for their topic to be created.
    if (name === OFFSETS_TOPIC.name) await parts.groups.prepare();
    const topic = await parts.topics.byName(name);
    if (!topic) continue;
    await parts.log.partitions.load(topic, [...indexes]);
    for (const index of indexes) {
      await writeMarker(parts, [topic, index], transaction, marker).catch((error: unknown) => {
        if (!NOTHING_TO_END.includes(refusal(error).code)) throw error;
      });
    }
  }
}
