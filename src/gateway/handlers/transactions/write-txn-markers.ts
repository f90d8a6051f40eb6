import { setImmediate as nextTurn } from 'node:timers/promises';
import { writeMarker } from '../../../coordinator/transactions/markers.ts';
import { BUMPING_VERSION, FENCING_EPOCH } from '../../../coordinator/transactions/transaction.ts';
import { ErrorCode, refusal } from '../../../protocol/errors.ts';
import { WriteTxnMarkers, type WriteTxnMarkersRequestMarkers } from '../../../protocol/generated/messages.ts';
import { defineHandler, TURN_MS, type Services } from '../../handler.ts';

type Asked = WriteTxnMarkersRequestMarkers;

/** For an operator who ends a transaction in a partition by hand. The coordinator does not learn of it. */
export const writeTxnMarkers = defineHandler(WriteTxnMarkers, [0, 2], async (request, services) => {
  const { clock } = services;
  const markers = [];
  let turnEndMs = clock.now() + TURN_MS;
  for (const marker of request.markers) {
    const topics = [];
    for (const { name, partitionIndexes } of marker.topics) {
      const partitions = [];
      for (const partitionIndex of partitionIndexes) {
        if (clock.now() > turnEndMs) turnEndMs = await nextTurn().then(() => clock.now() + TURN_MS);
        const errorCode = await write(marker, name, partitionIndex, services).catch((error) => refusal(error).code);
        partitions.push({ partitionIndex, errorCode });
      }
      if (partitions.length > 0) topics.push({ name, partitions });
    }
    markers.push({ producerId: marker.producerId, topics });
  }
  await services.log.appender.synced();
  return { markers };
});

async function write(asked: Asked, name: string, index: number, services: Services): Promise<ErrorCode> {
  const { producerId, producerEpoch, coordinatorEpoch } = asked;
  const topic = await services.topics.byName(name);
  const partition = topic && (await services.log.partitions.get(topic, index));
  if (!partition) return ErrorCode.UNKNOWN_TOPIC_OR_PARTITION;
  if (producerId < 0 || producerEpoch < 0) return ErrorCode.INVALID_REQUEST;
  const known = partition.knownProducers?.all.get(producerId);
  if (known && producerEpoch >= known.epoch) {
    // Such a transaction ends with a higher epoch than it runs with, so this marker is a late one of the one before.
    const isLate = asked.transactionVersion >= BUMPING_VERSION && producerEpoch === known.epoch;
    if (isLate && known.transactionStart >= 0 && producerEpoch < FENCING_EPOCH) return ErrorCode.INVALID_PRODUCER_EPOCH;
    if (coordinatorEpoch < known.coordinatorEpoch) return ErrorCode.TRANSACTION_COORDINATOR_FENCED;
  }
  await writeMarker(services, [topic, index], asked, { commits: asked.transactionResult, coordinatorEpoch });
  return ErrorCode.NONE;
}
