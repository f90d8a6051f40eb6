// The one request by which a member on the consumer protocol joins, stays, learns its partitions and leaves.
import { ErrorCode, KafkaError } from '../../protocol/errors.ts';
import type { ConsumerGroupHeartbeatRequest } from '../../protocol/generated/messages.ts';
import type { ConsumerGroupHeartbeatResponseInput } from '../../protocol/generated/messages.ts';
import type { GroupSettings } from '../../storage/group-configs.ts';
import type { Identity } from '../classic/members.ts';
import { ConsumerGroup, type GroupHost } from './group.ts';
import { BLANK_PROFILE, Epoch, MemberState, sortedNames, type Profile, type Progress } from './member.ts';
import { checkRoom, identify, removeMembers, replaceMember, setDeadline, updateMember } from './membership.ts';
import { fromList, hold, isSubset, NO_PARTITIONS, samePartitions, toList, type Partitions } from './partitions.ts';
import { reconcile, revokeUnsubscribed } from './reconcile.ts';
import { groupNotFound, quoted } from './refusals.ts';
import { isResting, updateTarget } from './target.ts';
import { createGroup } from './upgrade.ts';
import type { Viewer } from './viewers.ts';

/** The shortest interval that a rebalance asks for. A large group gets a millisecond for each member. */
export const HURRIED_INTERVAL_MS = 250;

export interface ConsumerHeartbeat extends ConsumerGroupHeartbeatRequest {
  clientId: string;
  clientHost: string;
  principal?: string | undefined;
  /** None sees every topic. */
  viewer?: Viewer | undefined;
}

export type HeartbeatReply = ConsumerGroupHeartbeatResponseInput;

export function consumerHeartbeat(host: GroupHost, request: ConsumerHeartbeat, timing: GroupSettings): HeartbeatReply {
  const { groupId, memberId, memberEpoch, subscribedTopicRegex } = request;
  const sender = { memberId, groupInstanceId: request.instanceId };
  const found = host.groups.get(groupId);
  if (!(found instanceof ConsumerGroup) && memberEpoch !== Epoch.join) {
    if (found || memberEpoch < 0) throw groupNotFound(groupId, found && 'consumer');
    throw new KafkaError(ErrorCode.GROUP_ID_NOT_FOUND, `Consumer group ${quoted(groupId)} not found.`);
  }
  host.directory.require(subscribedTopicRegex && memberEpoch >= 0 ? [subscribedTopicRegex] : []);
  const group = found instanceof ConsumerGroup ? found : createGroup(host, groupId, found);
  if (memberEpoch < 0) return leave(group, sender, memberEpoch);
  group.topics.refresh();

  const owned = request.topicPartitions && fromList(request.topicPartitions);
  // A restarted static member inherits partitions, but not a subscription that it no longer sends.
  const { profile = BLANK_PROFILE, subscriptionKey } = group.members.get(memberId) ?? {};
  if (memberEpoch === Epoch.join) admit(group, sender);
  else checkEpoch(group.ownership.of(identify(group, sender).id), memberEpoch, owned);
  const changes = changesTo(profile, request);
  group.topics.postpone(newPatternBesideNames(group, changes));
  const { viewers } = group.topics;
  const { version } = viewers;
  viewers.set(memberId, changes.subscribedTopicRegex, request.viewer);
  try {
    updateMember(group, memberId, changes, timing.sessionTimeoutMs);
  } finally {
    if (!group.members.get(memberId)) viewers.set(memberId);
  }
  // A target from before this viewer may hold topics that it does not see.
  if (viewers.version !== version) group.restUntil = 0;
  if (!isResting(group)) updateTarget(group);

  const before = group.ownership.of(memberId);
  reconcile(group, memberId, owned);
  if (group.members.get(memberId)!.subscriptionKey !== subscriptionKey) revokeUnsubscribed(group, memberId, owned);
  const after = group.ownership.of(memberId);
  if (after !== before || after.state !== MemberState.revoking) group.deadlines.cancel(memberId);
  if (after.state === MemberState.revoking) setDeadline(group, memberId);

  const showsAssignment = isFull(request) || !samePartitions(before.assigned, after.assigned);
  const heartbeatIntervalMs = intervalFor(group, after, timing.heartbeatIntervalMs);
  group.dueAtMs.set(memberId, host.context.now() + heartbeatIntervalMs);
  return {
    memberId,
    memberEpoch: after.epoch,
    heartbeatIntervalMs,
    assignment: showsAssignment ? { topicPartitions: toList(after.assigned) } : null,
  };
}

/** A client sends every field when it joins, and after a request whose reply it may have missed. */
function isFull(request: ConsumerHeartbeat): boolean {
  const subscribes = request.subscribedTopicNames !== null || request.subscribedTopicRegex !== null;
  return subscribes && request.rebalanceTimeoutMs !== -1 && request.topicPartitions !== null;
}

/** A field that is left out has not changed. */
function changesTo(profile: Profile, request: ConsumerHeartbeat): Profile {
  const { subscribedTopicNames: names, rebalanceTimeoutMs } = request;
  return {
    instanceId: request.instanceId ?? profile.instanceId,
    rackId: request.rackId ?? profile.rackId,
    clientId: request.clientId,
    clientHost: request.clientHost,
    subscribedTopicNames: names ? sortedNames(names) : profile.subscribedTopicNames,
    subscribedTopicRegex: request.subscribedTopicRegex ?? profile.subscribedTopicRegex,
    rebalanceTimeoutMs: rebalanceTimeoutMs === -1 ? profile.rebalanceTimeoutMs : rebalanceTimeoutMs,
    serverAssignor: request.serverAssignor ?? profile.serverAssignor,
    classicMemberMetadata: null,
  };
}

/** Kafka assigns the named topics first and a new pattern's matches a heartbeat later. librdkafka expects that order. */
function newPatternBesideNames({ members }: ConsumerGroup, profile: Profile): string | null {
  const { subscribedTopicNames: names, subscribedTopicRegex: source } = profile;
  return names.length > 0 && source && members.patterns.of(source) === 0 ? source : null;
}

function admit(group: ConsumerGroup, sender: Identity): void {
  checkRoom(group, sender);
  const former = group.members.ofInstance(sender.groupInstanceId);
  if (!former) return;
  // A classic member has no way to say that it has left for now.
  if (former.profile.classicMemberMetadata || group.ownership.of(former.id).epoch === Epoch.leaveForNow) {
    return replaceMember(group, former, sender.memberId);
  }
  throw new KafkaError(
    ErrorCode.UNRELEASED_INSTANCE_ID,
    `Static member ${quoted(sender.memberId)} with instance id ${quoted(sender.groupInstanceId!)} cannot join the ` +
      `group because the instance id is owned by ${quoted(former.id)} member.`,
  );
}

function checkEpoch({ epoch, previousEpoch, assigned }: Progress, claimed: number, owned: Partitions | null): void {
  const missedReply = claimed < epoch && claimed === previousEpoch && owned && isSubset(owned, assigned);
  if (claimed === epoch || missedReply) return;
  throw new KafkaError(
    ErrorCode.FENCED_MEMBER_EPOCH,
    `The consumer group member has a ${claimed > epoch ? 'greater' : 'smaller'} member epoch (${claimed}) than the ` +
      `one known by the group coordinator (${epoch}). The member must abandon all its partitions and rejoin.`,
  );
}

function leave(group: ConsumerGroup, sender: Identity, memberEpoch: number): HeartbeatReply {
  const { id } = identify(group, sender);
  if (memberEpoch === Epoch.leave) {
    removeMembers(group, new Set([id]));
  } else {
    // Its partitions wait for its return until its session ends. It starts from epoch zero then, and so do they.
    const progress = group.ownership.of(id);
    const assigned = hold(progress.assigned, () => Epoch.join);
    group.store(group.records.progress(id, { ...progress, epoch: memberEpoch, assigned, revoking: NO_PARTITIONS }));
    group.deadlines.cancel(id);
    group.dueAtMs.delete(id);
  }
  return { memberId: id, memberEpoch };
}

/** A member learns of a change only by asking, so it asks sooner while it waits or the group is on the move. */
function intervalFor(group: ConsumerGroup, { state }: Progress, intervalMs: number): number {
  const isRecent = group.host.context.now() - group.targetTimestamp < intervalMs;
  const isMoving = group.state === 'Assigning' || (group.state === 'Reconciling' && isRecent);
  // Until one of the group's topics exists, there is nothing to hand over.
  if (state === MemberState.stable && (!isMoving || group.topicsHash === 0)) return intervalMs;
  return Math.min(intervalMs, Math.max(HURRIED_INTERVAL_MS, group.members.size));
}
