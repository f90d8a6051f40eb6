import { randomUUID } from 'node:crypto';
import { ErrorCode } from '../../protocol/errors.ts';
import type { JoinGroupRequest } from '../../protocol/generated/messages.ts';
import { NO_BYTES } from '../../protocol/reader.ts';
import { fitsRecord } from '../group-records.ts';
import { recordGroup } from './group-metadata.ts';
import type { ClassicGroup, JoinReply } from './group.ts';
import { sameProtocols, type Member, type Protocols } from './members.ts';
import { endJoinsIfAllCame, joinReply, keepAlive, rebalance, startFirstRebalance } from './rebalance.ts';
import { Timer } from './timer.ts';

export const MIN_SESSION_TIMEOUT_MS = 6000;
const MAX_SESSION_TIMEOUT_MS = 30 * 60_000;
/** Members and pending ids together. The record of a much larger group would not fit a batch. */
export const MAX_GROUP_SIZE = 50_000;
/** A client that retries its first join leaves a member behind each time, which must not wait for ever. */
const NEW_MEMBER_TIMEOUT_MS = 5 * 60_000;
/** Keeps a member's id within a string's limit, however long the name that it starts with. */
const MAX_ID_PREFIX_LENGTH = 10_000;
/** Of what a join holds while it waits, and its member does not keep: the reason, and protocols named twice. */
const MAX_SPARE_BYTES = 4096;

export interface Join extends JoinGroupRequest {
  clientId: string;
  clientHost: string;
  principal?: string | undefined;
  /** Whether the client knows to join again with the id that it is given. */
  takesMemberId: boolean;
  /** Whether the client, as leader, can be told to leave the assignments as they are. */
  canSkipAssignment: boolean;
}

type Outcome = JoinReply | Promise<JoinReply>;

/** The checks that need no group. */
export function checkJoin(join: Join): ErrorCode {
  const { groupId, sessionTimeoutMs } = join;
  if (groupId === '' || !fitsRecord(groupId)) return ErrorCode.INVALID_GROUP_ID;
  if (sessionTimeoutMs < MIN_SESSION_TIMEOUT_MS || sessionTimeoutMs > MAX_SESSION_TIMEOUT_MS) {
    return ErrorCode.INVALID_SESSION_TIMEOUT;
  }
  const names = [join.clientId, join.groupInstanceId, join.protocolType, ...join.protocols.map(({ name }) => name)];
  return names.every(fitsRecord) && spareBytes(join) <= MAX_SPARE_BYTES ? ErrorCode.NONE : ErrorCode.INVALID_REQUEST;
}

function spareBytes(join: Join): number {
  if (join.protocols.length < 2) return join.reason?.length ?? 0;
  const kept = protocolsOfJoin(join);
  const repeated = join.protocols.filter(({ name, metadata }) => kept.get(name) !== metadata);
  return repeated.reduce(
    (sum, { name, metadata }) => sum + 64 + name.length + metadata.length,
    join.reason?.length ?? 0,
  );
}

/** A protocol named twice counts once. */
export function protocolsOfJoin(join: Join): Protocols {
  const protocols = new Map<string, Buffer>();
  for (const { name, metadata } of join.protocols) if (!protocols.has(name)) protocols.set(name, metadata);
  return protocols;
}

export function joinGroup(group: ClassicGroup, join: Join, initialDelayMs: number): Outcome {
  const { memberId, groupInstanceId } = join;
  const protocols = protocolsOfJoin(join);
  const typeFits = group.state === 'Empty' ? join.protocolType !== '' : join.protocolType === group.protocolType;
  if (!typeFits || group.members.firstShared(protocols) === undefined) {
    return { errorCode: ErrorCode.INCONSISTENT_GROUP_PROTOCOL, memberId };
  }

  if (memberId !== '') {
    const wasPending = groupInstanceId === null && group.removePending(memberId);
    if (wasPending) return admit(group, newMember(group, memberId, join, protocols), join, initialDelayMs);
    const member = group.members.identify(join);
    if (typeof member === 'number') return { errorCode: member, memberId };
    return rejoin(group, member, join, protocols);
  }

  const prefix = (groupInstanceId ?? join.clientId).slice(0, MAX_ID_PREFIX_LENGTH);
  // The round trip mends a surrogate pair that the cut split, as writing the id would.
  const newId = Buffer.from(`${prefix}-${randomUUID()}`).toString();
  const replaced = group.members.ofInstance(groupInstanceId);
  if (replaced) return replace(group, replaced, newMember(group, newId, join, protocols), join);
  if (group.members.size + group.pending.size >= MAX_GROUP_SIZE) return { errorCode: ErrorCode.GROUP_MAX_SIZE_REACHED };
  if (groupInstanceId === null && join.takesMemberId) return offerId(group, newId, join);
  return admit(group, newMember(group, newId, join, protocols), join, initialDelayMs);
}

function newMember(group: ClassicGroup, id: string, join: Join, protocols: Protocols): Member {
  const { groupInstanceId: instanceId, clientId, clientHost, sessionTimeoutMs, rebalanceTimeoutMs } = join;
  const initial = { session: new Timer(group.context), assignment: NO_BYTES, isNew: false };
  return { id, instanceId, clientId, clientHost, sessionTimeoutMs, rebalanceTimeoutMs, protocols, ...initial };
}

function offerId(group: ClassicGroup, memberId: string, join: Join): JoinReply {
  const timer = new Timer(group.context);
  timer.set(join.sessionTimeoutMs, () => {
    group.removePending(memberId);
    endJoinsIfAllCame(group);
  });
  group.pending.set(memberId, timer);
  return { errorCode: ErrorCode.MEMBER_ID_REQUIRED, memberId };
}

function admit(group: ClassicGroup, member: Member, join: Join, initialDelayMs: number): Outcome {
  member.isNew = true;
  group.protocolType = join.protocolType;
  group.members.add(member);
  keepAlive(group, member, NEW_MEMBER_TIMEOUT_MS);
  if (group.initialWait) group.initialWait.hasNewMember = true;
  if (group.state !== 'Empty') return awaitRebalance(group, member);
  const reply = group.joins.park(member.id);
  startFirstRebalance(group, initialDelayMs);
  return reply;
}

function rejoin(group: ClassicGroup, member: Member, join: Join, protocols: Protocols): Outcome {
  // An unchanged member has only missed its reply. But a stable group's leader joins to ask for a rebalance.
  const mayRepeat = group.state === 'CompletingRebalance' || (group.state === 'Stable' && member.id !== group.leaderId);
  if (mayRepeat && sameProtocols(member.protocols, protocols)) return joinReply(group, member);
  group.members.setProtocols(member, protocols);
  member.sessionTimeoutMs = join.sessionTimeoutMs;
  member.rebalanceTimeoutMs = join.rebalanceTimeoutMs;
  return awaitRebalance(group, member);
}

/** A static member has restarted. It fences its former self, and a stable group carries on undisturbed. */
function replace(group: ClassicGroup, former: Member, member: Member, join: Join): Outcome {
  const formerLeaderId = group.leaderId;
  if (group.unsynced.has(former)) group.unsynced.add(member);
  group.remove(former, ErrorCode.FENCED_INSTANCE_ID);
  member.assignment = former.assignment;
  group.members.add(member);
  if (formerLeaderId === former.id) group.leaderId = member.id;
  keepAlive(group, member);

  const undisturbed = group.state === 'Stable' && group.members.vote(group.protocol) === group.protocol;
  if (!undisturbed || !recordGroup(group)) return awaitRebalance(group, member);
  // An older client that learnt it leads would compute assignments that nobody will be sent.
  if (!join.canSkipAssignment) return joinReply(group, member, formerLeaderId);
  return { ...joinReply(group, member), skipAssignment: member.id === group.leaderId };
}

function awaitRebalance(group: ClassicGroup, member: Member): Promise<JoinReply> {
  const reply = group.joins.park(member.id);
  rebalance(group);
  return reply;
}
