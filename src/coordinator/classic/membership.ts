// The requests by which members stay and go.
import { ErrorCode } from '../../protocol/errors.ts';
import type { HeartbeatRequest } from '../../protocol/generated/messages.ts';
import type { Commit } from '../offsets/commit.ts';
import type { ClassicGroup } from './group.ts';
import type { Identity } from './members.ts';
import { keepAlive, rebalance } from './rebalance.ts';

export function heartbeat(group: ClassicGroup, request: HeartbeatRequest): ErrorCode {
  const member = group.identify(request, request.generationId);
  if (typeof member === 'number') return member;
  keepAlive(group, member);
  return group.state === 'PreparingRebalance' ? ErrorCode.REBALANCE_IN_PROGRESS : ErrorCode.NONE;
}

/** Whether the sender may commit offsets. A member's commit also counts as a heartbeat. */
export function admitCommit(group: ClassicGroup, commit: Commit): ErrorCode {
  const { generation, transaction } = commit;
  // Without a generation, it comes from a tool or from a consumer that assigns its own partitions.
  if (generation < 0 && group.state === 'Empty') return ErrorCode.NONE;
  // Producers older than Kafka 2.5 do not name the member for which they commit.
  if (transaction && generation < 0 && commit.memberId === '' && commit.groupInstanceId === null) return ErrorCode.NONE;
  const member = group.identify(commit, generation);
  if (typeof member === 'number') return member;
  if (transaction) return ErrorCode.NONE;
  if (group.state === 'CompletingRebalance') return ErrorCode.REBALANCE_IN_PROGRESS;
  keepAlive(group, member);
  return ErrorCode.NONE;
}

/** Gives each leaver's outcome. All of them together cause one rebalance. */
export function leaveGroup(group: ClassicGroup, leavers: readonly Identity[]): ErrorCode[] {
  const outcomes = leavers.map((leaver) => leave(group, leaver));
  if (outcomes.includes(ErrorCode.NONE)) rebalance(group);
  return outcomes;
}

function leave(group: ClassicGroup, { memberId, groupInstanceId }: Identity): ErrorCode {
  if (group.removePending(memberId)) return ErrorCode.NONE;
  // A tool removes a static member by its instance id alone.
  memberId ||= group.members.ofInstance(groupInstanceId)?.id ?? '';
  const member = group.members.identify({ memberId, groupInstanceId });
  if (typeof member === 'number') return member;
  group.remove(member);
  return ErrorCode.NONE;
}
