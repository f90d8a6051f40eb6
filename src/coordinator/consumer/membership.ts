// How members come, change and go, whichever protocol they use.
import { isDeepStrictEqual } from 'node:util';
import { ErrorCode, KafkaError } from '../../protocol/errors.ts';
import { MAX_GROUP_SIZE } from '../classic/join.ts';
import type { Identity } from '../classic/members.ts';
import { downgrade } from './downgrade.ts';
import type { ConsumerGroup } from './group.ts';
import { BLANK_PROFILE, Epoch, subscriptionKey, type Member, type Profile } from './member.ts';
import { quoted } from './refusals.ts';
import { followTopics, forgetUnusedPatterns, nextEpoch } from './target.ts';

/** The longest session that a group can be configured to have. */
const RECOVERED_SESSION_MS = 60_000;
const NO_SUBSCRIPTION = subscriptionKey(BLANK_PROFILE);

/** The sender of a request. Throws if it is not a member. */
export function identify(group: ConsumerGroup, { memberId, groupInstanceId: instanceId }: Identity): Member {
  const member = instanceId === null ? group.members.get(memberId) : group.members.ofInstance(instanceId);
  if (member?.id === memberId) return member;
  if (instanceId === null) {
    const message = `Member ${quoted(memberId)} is not a member of group ${quoted(group.id)}.`;
    throw new KafkaError(ErrorCode.UNKNOWN_MEMBER_ID, message);
  }
  if (!member) throw new KafkaError(ErrorCode.UNKNOWN_MEMBER_ID, `Instance id ${quoted(instanceId)} is unknown.`);
  throw new KafkaError(
    ErrorCode.FENCED_INSTANCE_ID,
    `Static member ${quoted(memberId)} with instance id ${quoted(instanceId)} was fenced by member ${quoted(member.id)}.`,
  );
}

export function checkRoom({ members }: ConsumerGroup, { memberId, groupInstanceId }: Identity): void {
  if (members.size < MAX_GROUP_SIZE || members.get(memberId) || members.ofInstance(groupInstanceId)) return;
  const message = `The consumer group has reached its maximum capacity of ${MAX_GROUP_SIZE} members.`;
  throw new KafkaError(ErrorCode.GROUP_MAX_SIZE_REACHED, message);
}

/** A static member has restarted. It takes over its former self's partitions, and nobody else notices. */
export function replaceMember(group: ConsumerGroup, former: Member, memberId: string): void {
  const { records } = group;
  const progress = { ...group.ownership.of(former.id), epoch: Epoch.join, previousEpoch: Epoch.join };
  // The id's present holder is overwritten, and its partitions need an owner.
  const displaces = memberId !== former.id && group.members.get(memberId) !== undefined;
  group.store(
    ...records.removal(former.id),
    records.member(memberId, former.profile),
    records.target(memberId, group.targetOf(former.id)),
    records.progress(memberId, progress),
    ...(displaces ? [nextEpoch(group)] : []),
  );
  group.deadlines.cancel(memberId);
  // In case the rest of its request is refused.
  keepAlive(group, memberId, RECOVERED_SESSION_MS);
}

/** Adds or changes a member and renews its session. Starts an epoch if the target may have to change. */
export function updateMember(
  group: ConsumerGroup,
  memberId: string,
  changes: Partial<Profile>,
  sessionMs: number,
): void {
  const { members } = group;
  const { assignor } = members;
  const former = members.get(memberId);
  const profile = { ...(former?.profile ?? BLANK_PROFILE), ...changes };
  if (!isDeepStrictEqual(profile, former?.profile)) group.store(group.records.member(memberId, profile));
  keepAlive(group, memberId, sessionMs);
  const resubscribed = members.get(memberId)!.subscriptionKey !== (former?.subscriptionKey ?? NO_SUBSCRIPTION);
  followTopics(group, resubscribed || members.assignor !== assignor);
}

/** Frees the members' partitions. If only classic members remain, the group becomes a classic one. */
export function removeMembers(group: ConsumerGroup, memberIds: ReadonlySet<string>): void {
  if (memberIds.size === 0 || downgrade(group, memberIds)) return;
  const { records } = group;
  group.store(nextEpoch(group));
  for (const memberId of memberIds) group.store(...records.removal(memberId));
  // This epoch also covers the topics that only they subscribed to, so the next heartbeat need not start another.
  const metadataHash = group.topics.hashIfKnown() ?? group.topicsHash;
  if (metadataHash !== group.topicsHash) group.store(records.epoch({ epoch: group.epoch, metadataHash }));
  if (group.members.size > 0) return;
  forgetUnusedPatterns(group);
  group.store(records.targetEpoch({ assignmentEpoch: group.epoch, assignmentTimestamp: group.host.context.now() }));
}

export function keepAlive(group: ConsumerGroup, memberId: string, sessionMs: number): void {
  group.sessions.set(memberId, sessionMs, () => removeMembers(group, new Set([memberId])));
}

/** Removes the member after its rebalance timeout, unless the deadline is cancelled. An earlier one stands. */
export function setDeadline(group: ConsumerGroup, memberId: string): void {
  if (group.deadlines.has(memberId)) return;
  const { rebalanceTimeoutMs } = group.members.get(memberId)!.profile;
  group.deadlines.set(memberId, rebalanceTimeoutMs, () => removeMembers(group, new Set([memberId])));
}

/** Starts the timers of members that came from records, with a whole session in which to be heard from. */
export function resumeMembers(group: ConsumerGroup): void {
  for (const { id, profile } of group.members) {
    keepAlive(group, id, profile.classicMemberMetadata?.sessionTimeoutMs ?? RECOVERED_SESSION_MS);
    if (group.ownership.of(id).revoking.size > 0) setDeadline(group, id);
  }
}
