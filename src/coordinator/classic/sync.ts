import { ErrorCode } from '../../protocol/errors.ts';
import type { SyncGroupRequest } from '../../protocol/generated/messages.ts';
import { NO_BYTES } from '../../protocol/reader.ts';
import { recordGroup } from './group-metadata.ts';
import type { ClassicGroup, SyncReply } from './group.ts';
import type { Member } from './members.ts';
import { answerSyncs, rebalance } from './rebalance.ts';

export function syncGroup(group: ClassicGroup, request: SyncGroupRequest): SyncReply | Promise<SyncReply> {
  const member = group.identify(request, request.generationId);
  if (typeof member === 'number') return { errorCode: member };
  const { protocolType, protocol } = group;
  if ((request.protocolType ?? protocolType) !== protocolType || (request.protocolName ?? protocol) !== protocol) {
    return { errorCode: ErrorCode.INCONSISTENT_GROUP_PROTOCOL };
  }
  if (group.state === 'PreparingRebalance') return { errorCode: ErrorCode.REBALANCE_IN_PROGRESS };

  group.unsynced.delete(member);
  if (group.unsynced.size === 0) group.deadline.cancel();
  if (group.state === 'Stable') return syncReply(group, member);
  const reply = group.syncs.park(member.id);
  if (member.id === group.leaderId) assign(group, request);
  return reply;
}

function assign(group: ClassicGroup, { assignments }: SyncGroupRequest): void {
  const byMember = new Map(assignments.map(({ memberId, assignment }) => [memberId, assignment]));
  if (recordGroup(group, ({ id }) => byMember.get(id) ?? NO_BYTES)) {
    answerSyncs(group, (member) => syncReply(group, member));
  } else {
    // As Kafka answers when a group outgrows its record.
    answerSyncs(group, () => ({ errorCode: ErrorCode.UNKNOWN_SERVER_ERROR }));
    rebalance(group);
  }
}

function syncReply(group: ClassicGroup, { assignment }: Member): SyncReply {
  return { protocolType: group.protocolType, protocolName: group.protocol, assignment };
}
