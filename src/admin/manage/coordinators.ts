// What a group's coordinator knows, on whichever gateway it is.
import { setImmediate as nextTurn } from 'node:timers/promises';
import { CONSUMER_PROTOCOL_TYPE, readAssignment } from '../../coordinator/consumer/embedded-protocol.ts';
import { ErrorCode } from '../../protocol/errors.ts';
import * as api from '../../protocol/generated/messages.ts';
import { VarveError } from '../../system/errors.ts';
import { checkOutcome, type Gateways } from './gateways.ts';
import type { Ask } from './local-call.ts';
import type { GroupReply } from './replies.ts';

export type Membership = Pick<GroupReply, 'type' | 'state' | 'protocolType' | 'assignor' | 'members'>;

export interface StoredGroup extends Membership {
  coordinator: number;
  /** By topic and partition. */
  offsets: Map<string, Map<number, number>>;
}

export function noSuchGroup(id: string): VarveError {
  return new VarveError(
    'missing',
    `There is no group ${JSON.stringify(id.slice(0, 249))}. Check the name with "varve groups list".`,
  );
}

/** Runs `step` again if the group moves meanwhile. */
export function atCoordinator<Result>(
  gateways: Gateways,
  id: string,
  step: (ask: Ask, nodeId: number) => Promise<Result>,
): Promise<Result> {
  return gateways.retry(async () => {
    const [found] = (await gateways.here(api.FindCoordinator, 4, { coordinatorKeys: [id] })).coordinators;
    checkOutcome(found!, "find the group's coordinator");
    return step(gateways.at(found!.nodeId), found!.nodeId);
  });
}

/** In no order. A group that moves meanwhile may come twice. */
export function allGroupIds(gateways: Gateways): Promise<string[]> {
  const listAt = async (nodeId: number): Promise<string[]> => {
    const reply = await gateways.at(nodeId)(api.ListGroups, 3, {});
    checkOutcome(reply, 'list the groups');
    return reply.groups.map(({ groupId }) => groupId);
  };
  return gateways.retry(async () => ([] as string[]).concat(...(await Promise.all(gateways.nodeIds.map(listAt)))));
}

async function classicMembership(ask: Ask, id: string): Promise<Membership | undefined> {
  const group = (await ask(api.DescribeGroups, 6, { groups: [id] })).groups[0]!;
  if (group.errorCode === ErrorCode.GROUP_ID_NOT_FOUND) return undefined;
  checkOutcome(group, 'describe the group');
  const { groupState: state, protocolType, protocolData: assignor } = group;
  const members = group.members.map(({ memberId, groupInstanceId, clientId, clientHost, memberAssignment }) => {
    const assigned = protocolType === CONSUMER_PROTOCOL_TYPE ? readAssignment(memberAssignment) : undefined;
    const assignment = assigned?.assignedPartitions ?? [];
    return { id: memberId, instanceId: groupInstanceId, clientId, host: clientHost, assignment };
  });
  return { type: 'classic', state, protocolType, assignor, members };
}

async function consumerMembership(ask: Ask, id: string): Promise<Membership | undefined> {
  const group = (await ask(api.ConsumerGroupDescribe, 1, { groupIds: [id] })).groups[0]!;
  if (group.errorCode === ErrorCode.GROUP_ID_NOT_FOUND || group.errorCode === ErrorCode.INVALID_GROUP_ID)
    return undefined;
  checkOutcome(group, 'describe the group');
  const members = group.members.map(({ memberId, instanceId, clientId, clientHost, assignment }) => ({
    ...{ id: memberId, instanceId, clientId, host: clientHost },
    assignment: assignment.topicPartitions.map(({ topicName, partitions }) => ({ topic: topicName, partitions })),
  }));
  return {
    type: 'consumer',
    state: group.groupState,
    protocolType: CONSUMER_PROTOCOL_TYPE,
    assignor: group.assignorName,
    members,
  };
}

/** Nothing if there is no such group. It leaves out the topics that the caller does not see. */
export function readGroup(
  gateways: Gateways,
  id: string,
  sees: (topic: string) => boolean,
): Promise<StoredGroup | undefined> {
  return atCoordinator(gateways, id, async (ask, coordinator) => {
    const membership = (await classicMembership(ask, id)) ?? (await consumerMembership(ask, id));
    if (!membership) return undefined;
    for (const member of membership.members) {
      member.host = member.host.replace(/^\//, '');
      member.assignment = member.assignment.filter(({ topic }) => sees(topic));
    }
    const fetched = await ask(api.OffsetFetch, 7, { groupId: id, topics: null });
    checkOutcome(fetched, "read the group's offsets");
    await nextTurn();
    const offsets: StoredGroup['offsets'] = new Map();
    for (const { name, partitions } of fetched.topics.filter(({ name }) => sees(name))) {
      const committed = partitions.filter(({ committedOffset }) => committedOffset >= 0);
      offsets.set(name, new Map(committed.map((each) => [each.partitionIndex, Number(each.committedOffset)])));
    }
    return { ...membership, coordinator, offsets };
  });
}
