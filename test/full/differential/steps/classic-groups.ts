// Every step leaves a classic group with no join parked, so the next finds both brokers in a known state.
import { encodePrefixed } from '../../../../src/protocol/codec.ts';
import { ErrorCode } from '../../../../src/protocol/errors.ts';
import * as api from '../../../../src/protocol/generated/messages.ts';
import type { Flight } from '../pair.ts';
import { poll, type Side } from '../side.ts';
import type { Step, World } from '../world.ts';

/** Nothing times out during a sequence. */
export const TIMEOUTS = { sessionTimeoutMs: 300_000, rebalanceTimeoutMs: 300_000 };
const FIRST_WITH_INSTANCE_ID = 5;
const MAX_MEMBERS = 3;

interface Member {
  memberId: string;
  groupInstanceId: string | null;
  protocolType: string;
  protocols: { name: string; metadata: Buffer }[];
}

export interface ClassicGroup {
  groupId: string;
  generationId: number;
  leader: string;
  members: Member[];
}

function chooseGroup({ random, classicIds, classicGroups }: World) {
  const groupId = classicIds[random.percent(75) ? 0 : 1];
  if (!classicGroups.has(groupId)) classicGroups.set(groupId, { groupId, generationId: 0, leader: '', members: [] });
  return classicGroups.get(groupId)!;
}

/** All members rank the protocols alike, because Kafka breaks a tied vote by hash order. */
function protocols({ random, logNames }: World) {
  const metadata = encodePrefixed(api.ConsumerProtocolSubscription, { topics: random.some(logNames, 2) }, 1);
  return random.mostly(['range', 'sticky'], ['range'], ['sticky'], ['other'], []).map((name) => ({ name, metadata }));
}

/** A member as a request names it: now and then with one thing wrong. */
function claim({ random, prefix }: World, { groupId, generationId, members }: ClassicGroup) {
  const { memberId, groupInstanceId } = random.pick(members) ?? { memberId: 'stranger', groupInstanceId: null };
  const wrong = [
    { generationId: generationId - 1 },
    { memberId: 'stranger' },
    { groupInstanceId: 'i0' },
    { groupId: `${prefix}absent` },
    { groupId: '' },
  ];
  return { groupId, generationId, memberId, groupInstanceId, ...random.mostly({}, ...wrong) };
}

async function isRebalancing(side: Side, groupId: string) {
  const { groups } = await side.call(api.DescribeGroups, 5, { groups: [groupId] });
  return groups[0].groupState === 'PreparingRebalance';
}

/** Whether a join waits for the other members. */
async function isParked({ pair }: World, groupId: string, flight: Flight<unknown>) {
  const sides = (['kafka', 'varve'] as const).map(async (side) => {
    let isAnswered = false;
    void flight[side].then(
      () => (isAnswered = true),
      () => (isAnswered = true),
    );
    await poll('a join to be taken in', async () => (await isRebalancing(pair[side], groupId)) || isAnswered);
    return !isAnswered;
  });
  const [kafka, varve] = await Promise.all(sides);
  if (kafka !== varve)
    throw new Error(`Only ${kafka ? 'Kafka' : 'Varve'} rebalances after ${JSON.stringify(flight.request)}`);
  return kafka;
}

function adopt(group: ClassicGroup, member: Member, reply?: api.JoinGroupResponse) {
  if (reply?.errorCode !== ErrorCode.NONE) return;
  const at = group.members.findIndex((each) => isSame(each, member));
  group.members[at < 0 ? group.members.length : at] = { ...member, memberId: reply.memberId };
  group.generationId = reply.generationId;
  // A static leader that rejoins is told of its old self as the leader.
  if (group.members.some(({ memberId }) => memberId === reply.leader)) group.leader = reply.leader;
  else group.leader = reply.memberId;
}

function isSame(a: Pick<Member, 'memberId' | 'groupInstanceId'>, b: typeof a) {
  return a.memberId === b.memberId || (a.groupInstanceId !== null && a.groupInstanceId === b.groupInstanceId);
}

/** Lets the others notice the rebalance and join again. */
async function rebalance(world: World, group: ClassicGroup, parked: [Member, Flight<api.JoinGroupResponse>][]) {
  const { pair, random } = world;
  const others = group.members.filter((member) => !parked.some(([joiner]) => isSame(joiner, member)));
  const { groupId, generationId } = group;
  for (const member of others) {
    const probe = random.pick([api.Heartbeat, api.SyncGroup]);
    await pair.ask<object, unknown>(probe, world.version(probe, 3), {
      ...member,
      protocolType: null,
      groupId,
      generationId,
    });
  }
  const joins = [...parked];
  for (const member of others) {
    const version = world.version(api.JoinGroup, member.groupInstanceId ? FIRST_WITH_INSTANCE_ID : 0);
    joins.push([member, pair.send(api.JoinGroup, version, { groupId, ...TIMEOUTS, ...member })]);
  }
  const replies = await pair.land(joins.map(([, flight]) => flight));
  for (const [at, reply] of replies.entries()) adopt(group, joins[at][0], reply);
  group.leader = replies.find((reply) => reply?.errorCode === ErrorCode.NONE)?.leader ?? group.leader;
}

async function join(world: World, version: number, group: ClassicGroup, member: Member, change: object = {}) {
  const flight = world.pair.send(api.JoinGroup, version, { groupId: group.groupId, ...TIMEOUTS, ...member, ...change });
  const hasOthers = group.members.some((each) => !isSame(each, member));
  if (hasOthers && (await isParked(world, group.groupId, flight))) return rebalance(world, group, [[member, flight]]);
  const [reply] = await world.pair.land([flight]);
  adopt(group, member, reply);
  if (reply?.errorCode === ErrorCode.MEMBER_ID_REQUIRED)
    await join(world, version, group, { ...member, memberId: reply.memberId });
}

function assignments({ random, logNames }: World, { members }: ClassicGroup) {
  return random.mostly(members, members.slice(1)).map(({ memberId }) => {
    const assignedPartitions = [{ topic: random.pick(logNames), partitions: [random.below(2)] }];
    return { memberId, assignment: encodePrefixed(api.ConsumerProtocolAssignment, { assignedPartitions }, 1) };
  });
}

export const classicSteps: Record<string, Step> = {
  async JoinGroup(world, version) {
    const { random } = world;
    const group = chooseGroup(world);
    const hasInstanceIds = version >= FIRST_WITH_INSTANCE_ID;
    const isFull = group.members.length >= MAX_MEMBERS;
    const known = (isFull || random.flip()) && random.pick(group.members);
    const groupInstanceId = hasInstanceIds && random.flip() ? `i${random.below(2)}` : null;
    const member = { memberId: '', groupInstanceId, protocolType: 'consumer', protocols: protocols(world), ...known };
    if (random.percent(30)) member.protocols = protocols(world);
    if (!hasInstanceIds && member.groupInstanceId) version = world.version(api.JoinGroup, FIRST_WITH_INSTANCE_ID);
    const wrong = [
      { sessionTimeoutMs: 1 },
      { sessionTimeoutMs: 2_000_000 },
      { groupId: '' },
      { memberId: 'stranger' },
      { protocolType: '' },
    ];
    await join(world, version, group, member, random.mostly({}, ...wrong));
  },

  async SyncGroup(world, version) {
    const { pair, random } = world;
    const group = chooseGroup(world);
    const who = claim(world, group);
    const protocol = {
      protocolType: random.mostly('consumer', null, 'connect'),
      protocolName: random.mostly(null, 'range', 'other'),
    };
    const flights = [
      pair.send(api.SyncGroup, version, { ...who, ...protocol, assignments: assignments(world, group) }),
    ];
    // A follower waits for the leader, and gets the same reply whichever of them comes first.
    if (who.memberId !== group.leader && group.members.some(({ memberId }) => memberId === who.memberId)) {
      const { groupId, generationId, leader } = group;
      flights.push(
        pair.send(api.SyncGroup, 4, {
          groupId,
          generationId,
          memberId: leader,
          assignments: assignments(world, group),
        }),
      );
    }
    await pair.land(flights);
  },

  Heartbeat: (world, version) => world.pair.ask(api.Heartbeat, version, claim(world, chooseGroup(world))),

  async LeaveGroup(world, version) {
    const group = chooseGroup(world);
    // Among several members, Kafka picks a new leader by hash order.
    const free = group.members.filter(({ memberId }) => memberId !== group.leader || group.members.length <= 2);
    const { groupId, memberId, groupInstanceId } = claim(world, { ...group, members: free });
    const leaver = {
      memberId:
        groupInstanceId && version >= 3 && world.random.flip() && free.length === group.members.length ? '' : memberId,
      groupInstanceId,
    };
    const members = world.random.mostly([leaver], [leaver, { memberId: 'stranger', groupInstanceId: null }]);
    const reply = await world.pair.ask(api.LeaveGroup, version, { groupId, memberId, members });
    if (reply?.errorCode !== ErrorCode.NONE || (version >= 3 && reply.members[0].errorCode !== ErrorCode.NONE)) return;
    group.members = group.members.filter(
      (each) => !isSame(each, version >= 3 ? leaver : { memberId, groupInstanceId: null }),
    );
    await rebalance(world, group, []);
  },
};
