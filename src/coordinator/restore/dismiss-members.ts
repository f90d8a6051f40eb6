import { ClassicGroup } from '../classic/group.ts';
import { leaveGroup } from '../classic/membership.ts';
import { removeMembers } from '../consumer/membership.ts';
import type { GroupMachine } from '../group-machine.ts';

/**
 * Empties every group, and returns how many members there were. A member may have read records that are lost, and a
 * client that knows no leader epochs would keep that position and commit it. Once it is refused as unknown, it joins
 * again and starts from the restored offsets.
 */
export function dismissMembers({ groups }: GroupMachine): number {
  let count = 0;
  for (const group of groups.values()) {
    const ids = [...group.members].map(({ id }) => id);
    count += ids.length;
    if (group instanceof ClassicGroup) {
      const leavers = ids.map((memberId) => ({ memberId, groupInstanceId: null }));
      leaveGroup(group, leavers);
    } else {
      removeMembers(group, new Set(ids));
    }
  }
  return count;
}
