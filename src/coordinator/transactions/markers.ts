// The marker that ends a transaction in one partition that this gateway leads.
import type { ProducerRow } from '../../catalog/rows.ts';
import { buildMarker, type Marker } from '../../protocol/control-batch.ts';
import { ErrorCode, KafkaError } from '../../protocol/errors.ts';
import { OFFSETS_TOPIC } from '../../storage/internal-topics.ts';
import type { Log } from '../../storage/log.ts';
import type { Partition } from '../../storage/partition.ts';
import type { Topic } from '../../storage/topics.ts';
import type { Clock } from '../../system/clock.ts';
import type { Offsets } from '../offsets/offsets.ts';
import type { Producer } from '../runtime/machine.ts';
import type { Guards } from './guards.ts';
import { FENCING_EPOCH } from './transaction.ts';

export interface MarkerParts {
  log: Log;
  groups: { offsets: Pick<Offsets, 'writeMarker'> };
  guards: Guards;
  clock: Clock;
}

export interface MarkerOrder extends Producer, Marker {
  /** Whether its epoch is one higher than the one that the transaction ran with. */
  bumpsEpoch: boolean;
  /** A further reason to refuse it, which is asked for in the tick of the append. */
  refuse?(known: Readonly<ProducerRow> | undefined): ErrorCode;
}

/** If the marker may be appended in this tick, no write of its transaction may from now on. */
function admit(guards: Guards, partition: Partition | undefined, order: MarkerOrder): ErrorCode {
  if (!partition) return ErrorCode.NOT_LEADER_OR_FOLLOWER;
  const { producerId, producerEpoch, bumpsEpoch } = order;
  const known = partition.knownProducers?.all.get(producerId);
  if (known && producerEpoch < known.epoch) return ErrorCode.INVALID_PRODUCER_EPOCH;
  // Such a transaction ends with a higher epoch than it runs with, so this marker is a late one of the one before.
  const isLate = bumpsEpoch && producerEpoch === known?.epoch && known.transactionStart >= 0;
  if (isLate && producerEpoch < FENCING_EPOCH) return ErrorCode.INVALID_PRODUCER_EPOCH;
  const refused = order.refuse?.(known);
  if (refused) return refused;
  guards.end(partition, producerId, bumpsEpoch ? producerEpoch - 1 : producerEpoch);
  return ErrorCode.NONE;
}

/**
 * Resolves once the marker has its place in the journal. INVALID_PRODUCER_EPOCH says that the producer is past it.
 * One `batch` can serve all the partitions of a topic.
 */
export async function writeMarker(
  parts: MarkerParts,
  [topic, index]: [Topic, number],
  order: MarkerOrder,
  batch = buildMarker(order, order, parts.clock.now()),
): Promise<void> {
  const { log, groups, guards } = parts;
  const mayAppend = (partition: Partition | undefined): ErrorCode => admit(guards, partition, order);
  if (topic.name !== OFFSETS_TOPIC.name) return await log.append(topic, index, batch, mayAppend);
  // The group coordinator has to see its markers, in order with its own writes.
  const loaded = (): Partition | undefined => log.partitions.loaded(topic, index);
  if (!loaded()) await log.partitions.load(topic, [index]);
  let forget: (() => void) | undefined;
  // It may then wait for room, and whatever the group's coordinator takes meanwhile comes after it.
  const mayQueue = (): ErrorCode => {
    const partition = loaded();
    const refused = mayAppend(partition);
    if (!refused) forget = guards.expect({ ...order, partition: partition! });
    return refused;
  };
  const code = await groups.offsets.writeMarker(index, order, order, mayQueue).finally(() => forget?.());
  if (code) throw new KafkaError(code);
}
