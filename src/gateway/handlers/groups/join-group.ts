import { JoinGroup } from '../../../protocol/generated/messages.ts';
import { defineHandler } from '../../handler.ts';
import { clientOf } from './client-of.ts';
import { refused } from './refused.ts';

export const joinGroup = defineHandler(JoinGroup, [0, 9], async (request, { groups }, call) => {
  const { version } = call;
  const reply = await groups
    .join({
      ...request,
      rebalanceTimeoutMs: request.rebalanceTimeoutMs === -1 ? request.sessionTimeoutMs : request.rebalanceTimeoutMs,
      ...clientOf(call),
      takesMemberId: version >= 4,
      canSkipAssignment: version >= 9,
    })
    .catch(refused);
  return { protocolName: null, ...reply };
});
