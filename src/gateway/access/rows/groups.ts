import type { Viewer } from '../../../coordinator/consumer/viewers.ts';
import { ErrorCode } from '../../../protocol/errors.ts';
import * as api from '../../../protocol/generated/messages.ts';
import { Operation, permits, ResourceType, type Access, type Asker } from '../../../security/access.ts';
import { lacksProtocol } from '../../handlers/groups/sync-group.ts';
import * as refuse from '../../refusals.ts';
import { DENIED, type Gate, type Verdict } from '../gate.ts';
import { byParts, edited, row, whole, type Row, type Rule } from '../row.ts';

const { group: GROUP, topic: TOPIC } = ResourceType;
/** By the type of a coordinator's key. The handler refuses the others. */
const COORDINATED = [GROUP, ResourceType.transactionalId];

export function readsGroup({ groupId }: { groupId: string }, gate: Gate): Verdict {
  return gate.on(GROUP, Operation.read, groupId);
}

function describesGroup(groupId: string, gate: Gate): Verdict {
  return gate.on(GROUP, Operation.describe, groupId);
}

function judgeKey(key: string, gate: Gate, { keyType }: api.FindCoordinatorRequest): Verdict {
  const type = COORDINATED[keyType];
  return type && gate.on(type, Operation.describe, key);
}

type FindRule = Rule<api.FindCoordinatorRequest, api.FindCoordinatorResponseInput>;

const findOne: FindRule = whole((request, gate) => judgeKey(request.key, gate, request), refuse.findCoordinator);
const findMany: FindRule = byParts({
  lists: ['coordinatorKeys', 'coordinators'],
  judge: judgeKey,
  refuse: refuse.findCoordinator,
});

function withOperations<Group extends { groupId?: string; authorizedOperations?: number }>(
  group: Group,
  gate: Gate,
): Group {
  if (group.authorizedOperations === undefined) return group;
  return { ...group, authorizedOperations: gate.operations(GROUP, group.groupId!) };
}

function screenConsumers(group: api.ConsumerGroupDescribeResponseGroupsInput, gate: Gate): typeof group {
  const held = (group.members ?? []).flatMap((member) => [member.assignment, member.targetAssignment]);
  const names = new Set(held.flatMap((each) => each?.topicPartitions ?? []).map(({ topicName }) => topicName!));
  const isHidden = [...names].some((name) => gate.onTopic(Operation.describe, name));
  return isHidden ? { groupId: group.groupId, ...DENIED[TOPIC] } : withOperations(group, gate);
}

/** As in Kafka, a missing protocol is the first fault. */
function judgeSync(request: api.SyncGroupRequest, gate: Gate): Verdict {
  if (!lacksProtocol(request, gate.call.version)) return readsGroup(request, gate);
  return { errorCode: ErrorCode.INCONSISTENT_GROUP_PROTOCOL, errorMessage: 'The protocol is missing.' };
}

function judgeHeartbeat(request: api.ConsumerGroupHeartbeatRequest, gate: Gate): Verdict {
  const isHidden = (name: string): boolean => gate.onTopic(Operation.describe, name) !== undefined;
  return readsGroup(request, gate) ?? (request.subscribedTopicNames?.some(isHidden) ? DENIED[TOPIC] : undefined);
}

export const GROUP_ROWS: readonly Row[] = [
  row(api.FindCoordinator, (request, gate, next) => (gate.call.version < 4 ? findOne : findMany)(request, gate, next)),
  row(
    api.JoinGroup,
    whole(readsGroup, (_, why) => ({ ...why, protocolName: null })),
  ),
  row(api.SyncGroup, whole(judgeSync, refuse.outright)),
  row(api.Heartbeat, whole(readsGroup, refuse.outright)),
  row(api.LeaveGroup, whole(readsGroup, refuse.outright)),
  row(
    api.ConsumerGroupHeartbeat,
    whole(judgeHeartbeat, refuse.outright, (request, { call, services }, next) => {
      // The group keeps this for as long as the member subscribes by pattern, so it holds nothing of the request.
      call.screen = { viewer: viewerOf(services.security.access, call.session) };
      return next(request);
    }),
  ),
  row(
    api.DescribeGroups,
    edited(
      ({ groups }, gate) => ({ groups: groups?.map((group) => withOperations(group, gate)) }),
      byParts({
        lists: ['groups', 'groups'],
        judge: describesGroup,
        refuse: ({ groups }, { errorCode }) => ({ groups: groups.map((groupId) => ({ groupId, errorCode })) }),
      }),
    ),
  ),
  row(
    api.ConsumerGroupDescribe,
    edited(
      ({ groups }, gate) => ({ groups: groups?.map((group) => screenConsumers(group, gate)) }),
      byParts({
        lists: ['groupIds', 'groups'],
        judge: describesGroup,
        refuse: ({ groupIds }, why) => ({ groups: groupIds.map((groupId) => ({ groupId, ...why })) }),
      }),
    ),
  ),
  row(
    api.DeleteGroups,
    byParts({
      lists: ['groupsNames', 'results'],
      judge: (groupId, gate) => gate.on(GROUP, Operation.delete, groupId),
      refuse: ({ groupsNames }, why) => ({
        results: [...new Set(groupsNames)].map((groupId) => ({ groupId, ...why })),
      }),
    }),
  ),
  row(
    api.ListGroups,
    edited(({ groups }, gate) => {
      if (gate.may(ResourceType.cluster, Operation.describe)) return {};
      return { groups: groups?.filter(({ groupId }) => gate.may(GROUP, Operation.describe, groupId ?? '')) };
    }),
  ),
];

function viewerOf(access: Access, { principal, host }: Asker): Viewer {
  const asker = { principal, host };
  return { key: access.standing(asker), sees: (name) => permits(access, asker, Operation.describe, TOPIC, name) };
}
