import { STALE_SESSION } from '../../../coordinator/peers/peer.ts';
import type { Session } from '../../../coordinator/peers/sessions.ts';
import { findPeerTopic } from '../../../coordinator/peers/topic-names.ts';
import { writeMarker, type MarkerOrder } from '../../../coordinator/transactions/markers.ts';
import { BUMPING_VERSION } from '../../../coordinator/transactions/transaction.ts';
import { ErrorCode, refusal } from '../../../protocol/errors.ts';
import { WriteTxnMarkers, type WriteTxnMarkersRequestMarkers } from '../../../protocol/generated/messages.ts';
import { isShared } from '../../../storage/placement.ts';
import { hasPartition, type Topic } from '../../../storage/topics.ts';
import { defineHandler, type Services } from '../../handler.ts';
import { giveWay, TURN_MS } from '../../turn.ts';

type Asked = WriteTxnMarkersRequestMarkers;

/** From a coordinator on another gateway, or from an operator who ends a transaction in a partition without it. */
export const writeTxnMarkers = defineHandler(WriteTxnMarkers, [0, 2], async (request, services, call) => {
  const { clock, log, topics: known } = services;
  const session = services.peerSessions.of(call.signal);
  if (session) call.admitNext();
  const markers = [];
  let turnEndMs = clock.now() + TURN_MS;
  for (const marker of request.markers) {
    const topics = [];
    for (const { name, partitionIndexes } of marker.topics) {
      const topic = await (session
        ? findPeerTopic({ topics: known, placement: log.placement }, name, partitionIndexes)
        : known.byName(name));
      if (topic) await log.partitions.load(topic, partitionIndexes);
      const partitions = [];
      for (const partitionIndex of partitionIndexes) {
        if (clock.now() > turnEndMs) turnEndMs = await giveWay(clock);
        const writing = write(marker, topic, partitionIndex, services, session);
        partitions.push({ partitionIndex, errorCode: await writing.catch((error) => refusal(error).code) });
      }
      if (partitions.length > 0) topics.push({ name, partitions });
    }
    markers.push({ producerId: marker.producerId, topics });
  }
  await log.appender.synced();
  return { markers };
});

async function write(
  asked: Asked,
  topic: Topic | undefined,
  index: number,
  services: Services,
  session: Session | undefined,
): Promise<ErrorCode> {
  const { producerId, producerEpoch, coordinatorEpoch } = asked;
  const { placement, partitions } = services.log;
  if (!topic || !hasPartition(topic, index)) return ErrorCode.UNKNOWN_TOPIC_OR_PARTITION;
  if (!placement.leads(topic, index)) return ErrorCode.NOT_LEADER_OR_FOLLOWER;
  if (producerId < 0 || producerEpoch < 0) return ErrorCode.INVALID_REQUEST;
  const order: MarkerOrder = {
    ...{ producerId, producerEpoch, coordinatorEpoch, commits: asked.transactionResult },
    bumpsEpoch: asked.transactionVersion >= BUMPING_VERSION,
    refuse(known) {
      if (known && coordinatorEpoch < known.coordinatorEpoch) return ErrorCode.TRANSACTION_COORDINATOR_FENCED;
      return session?.isCurrent() === false ? STALE_SESSION : ErrorCode.NONE;
    },
  };
  if (isShared(placement) && !session) {
    // An epoch that an operator made up would shut the real coordinator out for good.
    const known = partitions.loaded(topic, index)?.knownProducers?.all.get(producerId);
    order.coordinatorEpoch = known?.coordinatorEpoch ?? -1;
  }
  await writeMarker(services, [topic, index], order);
  return ErrorCode.NONE;
}
