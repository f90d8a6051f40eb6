import { ConsumerGroupHeartbeat } from '../../../protocol/generated/messages.ts';
import { randomUuid } from '../../../protocol/uuid.ts';
import { defineHandler } from '../../handler.ts';
import { clientOf } from './client-of.ts';
import { explained } from './refused.ts';

/**
 * From v1 a member makes up its own id. Differs from Kafka in that a target follows a change at once, a pattern is
 * matched within the request that brings it, and the interval is short during a rebalance.
 */
export const consumerGroupHeartbeat = defineHandler(ConsumerGroupHeartbeat, [0, 1], (request, { groups }, call) => {
  const needsId = call.version === 0 && request.memberId === '' && request.memberEpoch === 0;
  const memberId = needsId ? randomUuid() : request.memberId;
  return groups
    .consumerHeartbeat({ ...request, memberId, ...clientOf(call), viewer: call.screen?.viewer })
    .catch(explained);
});
