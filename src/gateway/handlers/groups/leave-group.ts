import { LeaveGroup } from '../../../protocol/generated/messages.ts';
import { defineHandler } from '../../handler.ts';
import { refused } from './refused.ts';

/** Before v3 a request names one member, whose outcome is the reply's. */
export const leaveGroup = defineHandler(LeaveGroup, [0, 5], (request, { groups }, { version }) => {
  const leavers = version < 3 ? [{ memberId: request.memberId, groupInstanceId: null }] : request.members;
  return groups.leave(request.groupId, leavers).then((outcomes) => {
    if (version < 3) return { errorCode: outcomes[0] };
    return { members: leavers.map((leaver, index) => ({ ...leaver, errorCode: outcomes[index] })) };
  }, refused);
});
