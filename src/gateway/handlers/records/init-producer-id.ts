import { ErrorCode } from '../../../protocol/errors.ts';
import { InitProducerId } from '../../../protocol/generated/messages.ts';
import { defineHandler } from '../../handler.ts';
import { refusalOr } from '../../outage.ts';
import { producerReply } from '../transactions/codes.ts';

/** A producer without a transactional id gets a new producer id each time. */
export const initProducerId = defineHandler(InitProducerId, [0, 5], async (request, services, call) => {
  const { transactionalId, producerId, producerEpoch } = request;
  if ((producerId === -1) !== (producerEpoch === -1)) return producerReply(ErrorCode.INVALID_REQUEST, true);
  try {
    if (transactionalId === null) return { producerId: await services.producerIds.next(), producerEpoch: 0 };
    const init = { ...request, transactionalId, principal: call.session.principal };
    return producerReply(await services.transactions.init(init), call.version >= 4);
  } catch (error) {
    // As Kafka does while it waits for a block of ids.
    return producerReply(refusalOr(ErrorCode.COORDINATOR_LOAD_IN_PROGRESS, error).code, true);
  }
});
