// The phases of a rebalance, and the timeouts that move a group through them.
import { ErrorCode } from '../../protocol/errors.ts';
import { NO_BYTES } from '../../protocol/reader.ts';
import { recordGroup } from './group-metadata.ts';
import type { ClassicGroup, JoinReply, SyncReply } from './group.ts';
import type { Member } from './members.ts';

/** Starts the member's session afresh. It cannot heartbeat while it waits for a reply, so then it does not expire. */
export function keepAlive(group: ClassicGroup, member: Member, timeoutMs = member.sessionTimeoutMs): void {
  member.session.set(timeoutMs, () => {
    if (!member.isNew && (group.joins.has(member.id) || group.syncs.has(member.id))) return;
    group.remove(member);
    rebalance(group);
  });
}

/** The answer to a join in the current generation. Only the leader learns of the others. */
export function joinReply(group: ClassicGroup, member: Member, leaderId = group.leaderId): JoinReply {
  return {
    generationId: group.generation,
    protocolType: group.protocolType,
    protocolName: group.protocol,
    leader: leaderId ?? '',
    memberId: member.id,
    members: (member.id === leaderId ? [...group.members] : []).map((each) => ({
      memberId: each.id,
      groupInstanceId: each.instanceId,
      metadata: group.metadataOf(each),
    })),
  };
}

export function answerSyncs(group: ClassicGroup, replyTo: (member: Member) => SyncReply): void {
  for (const member of group.members) if (group.syncs.answer(member.id, replyTo(member))) keepAlive(group, member);
}

/** Follows any change of members in a group that had some: starts a rebalance, or moves on the one under way. */
export function rebalance(group: ClassicGroup): void {
  if (group.state === 'CompletingRebalance') {
    for (const member of group.members) member.assignment = NO_BYTES;
    answerSyncs(group, () => ({ errorCode: ErrorCode.REBALANCE_IN_PROGRESS }));
  }
  if (group.state === 'CompletingRebalance' || group.state === 'Stable') {
    group.state = 'PreparingRebalance';
    group.unsynced.clear();
    awaitJoins(group);
  }
  endJoinsIfAllCame(group);
}

/** Members tend to start together, so an empty group waits for as long as more keep coming, to rebalance only once. */
export function startFirstRebalance(group: ClassicGroup, delayMs: number): void {
  const wait = (group.initialWait = { hasNewMember: false });
  const hold = (forMs: number, leftMs: number): void =>
    group.deadline.set(forMs, () => {
      if (!wait.hasNewMember || leftMs <= 0) return endJoins(group);
      wait.hasNewMember = false;
      hold(Math.min(delayMs, leftMs), leftMs - delayMs);
    });
  group.state = 'PreparingRebalance';
  if (delayMs > 0) hold(delayMs, group.rebalanceTimeoutMs() - delayMs);
  else endJoins(group);
}

export function endJoinsIfAllCame(group: ClassicGroup): void {
  const allCame = group.joins.size === group.members.size && group.pending.size === 0;
  if (group.state === 'PreparingRebalance' && allCame && !group.initialWait) endJoins(group);
}

function awaitJoins(group: ClassicGroup): void {
  group.deadline.set(group.rebalanceTimeoutMs(), () => endJoins(group));
}

function endJoins(group: ClassicGroup): void {
  group.deadline.cancel();
  group.initialWait = undefined;
  // A static member that did not come keeps its place until its session ends.
  for (const member of group.members)
    if (member.instanceId === null && !group.joins.has(member.id)) group.remove(member);
  if (group.leaderId === null || !group.joins.has(group.leaderId)) {
    const [firstToJoin] = group.joins.memberIds();
    // With only absent static members, nobody can lead. The next join or the end of their sessions moves things on.
    if (firstToJoin === undefined && group.members.size > 0) return awaitLeader(group);
    group.leaderId = firstToJoin ?? null;
  }
  group.generation++;
  group.protocol = group.members.vote(group.protocol);
  if (group.members.size === 0) recordGroup(group);
  else awaitSyncs(group);
}

/** A rebalance timeout of zero must neither spin nor remove a member before its sync can arrive. */
const MIN_WAIT_MS = 1000;

function flooredWaitMs(group: ClassicGroup): number {
  return Math.max(group.rebalanceTimeoutMs(), MIN_WAIT_MS);
}

function awaitLeader(group: ClassicGroup): void {
  group.deadline.set(flooredWaitMs(group), () => endJoins(group));
}

function awaitSyncs(group: ClassicGroup): void {
  group.state = 'CompletingRebalance';
  for (const member of group.members) {
    member.isNew = false;
    group.joins.answer(member.id, joinReply(group, member));
    group.unsynced.add(member);
    keepAlive(group, member);
  }
  group.deadline.set(flooredWaitMs(group), () => {
    for (const member of group.unsynced) group.remove(member);
    rebalance(group);
  });
}
