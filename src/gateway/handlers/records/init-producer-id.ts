import { ErrorCode } from '../../../protocol/errors.ts';
import { InitProducerId } from '../../../protocol/generated/messages.ts';
import { defineHandler } from '../../handler.ts';

/** Serves idempotent producers, which get a new id each time. A transactional id is refused. */
export const initProducerId = defineHandler(InitProducerId, [0, 5], async (request, { producerIds }) => {
  const { transactionalId, producerId, producerEpoch } = request;
  if (transactionalId !== null || (producerId === -1) !== (producerEpoch === -1)) {
    return { errorCode: ErrorCode.INVALID_REQUEST, producerId: -1, producerEpoch: -1 };
  }
  return { producerId: await producerIds.next(), producerEpoch: 0 };
});
