import { ErrorCode } from '../../../protocol/errors.ts';
import { InitProducerId } from '../../../protocol/generated/messages.ts';
import { defineHandler } from '../../handler.ts';
import { producerReply } from '../transactions/codes.ts';

/** A producer without a transactional id gets a new producer id each time. */
export const initProducerId = defineHandler(InitProducerId, [0, 5], async (request, services, { version }) => {
  const { transactionalId, producerId, producerEpoch } = request;
  if ((producerId === -1) !== (producerEpoch === -1)) return producerReply(ErrorCode.INVALID_REQUEST, true);
  if (transactionalId === null) return { producerId: await services.producerIds.next(), producerEpoch: 0 };
  return producerReply(await services.transactions.init({ ...request, transactionalId }), version >= 4);
});
