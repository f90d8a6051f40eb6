// Serves a consumer group's classic members. Each rebalances alone: its generation is its member epoch, a join
// reports what it owns, a sync fetches what it may own, and a heartbeat says when to join again.
import { ErrorCode, KafkaError, refusal } from '../../protocol/errors.ts';
import type { HeartbeatRequest, SyncGroupRequest } from '../../protocol/generated/messages.ts';
import { randomUuid } from '../../protocol/uuid.ts';
import type { ClassicGroup, JoinReply, SyncReply } from '../classic/group.ts';
import { protocolsOfJoin, type Join } from '../classic/join.ts';
import type { Identity } from '../classic/members.ts';
import { downgrade } from './downgrade.ts';
import { byTopicId, classicProfile, CONSUMER_PROTOCOL_TYPE } from './embedded-protocol.ts';
import { readSubscription, writeAssignment } from './embedded-protocol.ts';
import type { ConsumerGroup } from './group.ts';
import { MemberState, type Member } from './member.ts';
import { checkRoom, identify, keepAlive, removeMembers, replaceMember } from './membership.ts';
import { setDeadline, updateMember } from './membership.ts';
import { has, some } from './partitions.ts';
import { reconcile } from './reconcile.ts';
import { followTopics, updateTarget } from './target.ts';

export function joinAsClassic(group: ConsumerGroup, join: Join): JoinReply {
  const { groupInstanceId: instanceId, protocolType } = join;
  group.topics.refresh();
  checkRoom(group, join);
  const protocols = protocolsOfJoin(join);
  const fits =
    protocolType === CONSUMER_PROTOCOL_TYPE && join.protocols.some(({ name }) => group.members.allSupport(name));
  if (!fits) return { errorCode: ErrorCode.INCONSISTENT_GROUP_PROTOCOL };
  const memberId = join.memberId || randomUuid();
  if (!join.memberId && instanceId === null && join.takesMemberId) {
    return { errorCode: ErrorCode.MEMBER_ID_REQUIRED, memberId };
  }
  const preferred = join.protocols[0]!;
  const subscription = readSubscription(preferred.metadata);
  if (!subscription) return { errorCode: ErrorCode.INCONSISTENT_GROUP_PROTOCOL };

  const former = group.members.ofInstance(instanceId);
  if (join.memberId && instanceId !== null) identify(group, join);
  else if (former) replaceMember(group, former, memberId);
  const profile = classicProfile({ ...join, instanceId, protocols }, subscription);
  updateMember(group, memberId, profile, join.sessionTimeoutMs);
  updateTarget(group);
  reconcile(group, memberId, byTopicId(group.host.directory, subscription.ownedPartitions));
  group.deadlines.cancel(memberId);
  setDeadline(group, memberId);

  const reply = { memberId, generationId: group.ownership.of(memberId).epoch, protocolType };
  const replacesModern = former && !former.profile.classicMemberMetadata;
  if (!replacesModern || !downgrade(group, new Set())) return { ...reply, protocolName: preferred.name };
  const { protocol } = group.host.groups.get(group.id) as ClassicGroup;
  return { ...reply, protocolName: protocol };
}

export function syncAsClassic(group: ConsumerGroup, request: SyncGroupRequest): SyncReply {
  const { directory } = group.host;
  directory.require();
  const { id, profile } = identifyClassic(group, request);
  const { supportedProtocols, sessionTimeoutMs } = profile.classicMemberMetadata!;
  const { protocolType, protocolName } = request;
  const isAsJoined = protocolName === null || protocolName === supportedProtocols[0]!.name;
  if (!isAsJoined || (protocolType ?? CONSUMER_PROTOCOL_TYPE) !== CONSUMER_PROTOCOL_TYPE) {
    return { errorCode: ErrorCode.INCONSISTENT_GROUP_PROTOCOL };
  }
  const { epoch, state, assigned } = group.ownership.of(id);
  // A member that has partitions to give up learns which from this reply.
  if (epoch < group.epoch && state !== MemberState.revoking) return { errorCode: ErrorCode.REBALANCE_IN_PROGRESS };
  group.deadlines.cancel(id);
  keepAlive(group, id, sessionTimeoutMs);
  return { protocolType, protocolName, assignment: writeAssignment(directory, profile, assigned) };
}

export function heartbeatAsClassic(group: ConsumerGroup, request: HeartbeatRequest): ErrorCode {
  const { id, profile } = identifyClassic(group, request);
  followTopics(group);
  keepAlive(group, id, profile.classicMemberMetadata!.sessionTimeoutMs);
  if (!mustRejoin(group, id)) return ErrorCode.NONE;
  setDeadline(group, id);
  return ErrorCode.REBALANCE_IN_PROGRESS;
}

/** Gives each leaver's outcome. Tools remove members of either protocol this way, static ones by instance id alone. */
export function leaveAsClassic(group: ConsumerGroup, leavers: readonly Identity[]): ErrorCode[] {
  group.host.directory.require();
  const leaving = new Set<string>();
  const outcomes = leavers.map(({ memberId, groupInstanceId }) => {
    memberId ||= group.members.ofInstance(groupInstanceId)?.id ?? '';
    try {
      leaving.add(identify(group, { memberId, groupInstanceId }).id);
      return ErrorCode.NONE;
    } catch (error) {
      return refusal(error).code;
    }
  });
  removeMembers(group, leaving);
  return outcomes;
}

function identifyClassic(group: ConsumerGroup, request: Identity & { generationId: number }): Member {
  const member = identify(group, request);
  if (!member.profile.classicMemberMetadata) throw new KafkaError(ErrorCode.UNKNOWN_MEMBER_ID);
  if (request.generationId !== group.ownership.of(member.id).epoch) throw new KafkaError(ErrorCode.ILLEGAL_GENERATION);
  return member;
}

/** A member that waits for partitions joins again only when all of them are free, since a join may stop its reading. */
function mustRejoin(group: ConsumerGroup, memberId: string): boolean {
  const { ownership } = group;
  const { epoch, state, assigned } = ownership.of(memberId);
  if (epoch < group.epoch || state === MemberState.revoking) return true;
  const isElsewhere = (topicId: string, partition: number): boolean =>
    !has(assigned, topicId, partition) && ownership.isOwned(topicId, partition);
  return state === MemberState.waiting && !some(group.targetOf(memberId), isElsewhere);
}
