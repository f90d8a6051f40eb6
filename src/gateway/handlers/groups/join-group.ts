import { JoinGroup } from '../../../protocol/generated/messages.ts';
import { defineHandler } from '../../handler.ts';
import { clientOf } from './client-of.ts';
import { refused } from './refused.ts';

export const joinGroup = defineHandler(JoinGroup, [0, 9], async (request, { groups }, call) => {
  const { version } = call;
  const { groupId, memberId, groupInstanceId, sessionTimeoutMs, protocolType, protocols, reason } = request;
  const rebalanceTimeoutMs = request.rebalanceTimeoutMs === -1 ? sessionTimeoutMs : request.rebalanceTimeoutMs;
  const { clientId, clientHost, principal } = clientOf(call);
  // Field by field, since spreading these costs more than the join.
  const reply = await groups
    .join({
      groupId,
      memberId,
      groupInstanceId,
      sessionTimeoutMs,
      rebalanceTimeoutMs,
      protocolType,
      protocols,
      reason,
      clientId,
      clientHost,
      principal,
      takesMemberId: version >= 4,
      canSkipAssignment: version >= 9,
    })
    .catch(refused);
  return 'protocolName' in reply ? reply : { protocolName: null, ...reply };
});
