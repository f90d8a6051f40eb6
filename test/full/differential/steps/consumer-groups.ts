import { ErrorCode } from '../../../../src/protocol/errors.ts';
import * as api from '../../../../src/protocol/generated/messages.ts';
import type { Step, World } from '../world.ts';
import { GROUP_RESOURCE } from './configs.ts';
import { someGroups } from './group-admin.ts';

const [JOIN, LEAVE, LEAVE_FOR_NOW] = [0, -1, -2];

export interface ConsumerMember {
  groupId: string;
  memberId: string;
  instanceId: string | null;
  memberEpoch: number;
  /** Whether its last reply raised its epoch. Only then does Kafka surely take the epoch before for a lost reply. */
  hasRisen?: boolean;
  assigned: { topicId: string; partitions: number[] }[];
}

/** Keeps the clock from deciding which heartbeat brings a new assignment, or ends a session. */
export async function steadyConsumerGroups({ pair, consumerIds, migratingId }: World) {
  const setting = (...configs: { name: string; value: string }[]) => ({
    resources: [...consumerIds, migratingId].map((resourceName) => ({
      resourceType: GROUP_RESOURCE,
      resourceName,
      configs,
    })),
  });
  await pair.ask(api.IncrementalAlterConfigs, 1, setting({ name: 'consumer.session.timeout.ms', value: '60000' }));
  const atOnce = setting(
    { name: 'consumer.assignment.interval.ms', value: '0' },
    { name: 'consumer.assignor.offload.enable', value: 'false' },
  );
  await pair.kafka.call(api.IncrementalAlterConfigs, 1, atOnce);
}

function subscription({ random, logNames, spareNames, prefix }: World) {
  return random.several(2, () => random.mostly(random.pick(logNames), spareNames[0], `${prefix}absent`));
}

/**
 * The first group has up to three members and the range assignor. The second has the uniform assignor and one member,
 * because Kafka's choice among even shares follows the hash order of topic ids.
 */
function chooseMember(world: World) {
  const { random, consumerIds, consumers } = world;
  const isShared = random.percent(80);
  const slot = isShared ? random.below(3) : 3;
  const fresh = {
    groupId: consumerIds[isShared ? 0 : 1],
    memberId: `member-${slot}`,
    instanceId: slot === 2 ? 'i0' : null,
  };
  if (!consumers.has(fresh.memberId)) consumers.set(fresh.memberId, { ...fresh, memberEpoch: JOIN, assigned: [] });
  return {
    member: consumers.get(fresh.memberId)!,
    serverAssignor: isShared ? 'range' : random.pick(['uniform', null]),
  };
}

function nextHeartbeat(world: World, member: ConsumerMember, serverAssignor: string | null) {
  const { random } = world;
  const { groupId, memberId, instanceId, memberEpoch, assigned } = member;
  const who = { groupId, memberId, instanceId, memberEpoch };
  if (memberEpoch <= JOIN || random.percent(3)) {
    const settings = { serverAssignor, rebalanceTimeoutMs: 300_000, rackId: random.mostly(null, 'r1') };
    const request = {
      ...who,
      ...settings,
      memberEpoch: JOIN,
      subscribedTopicNames: subscription(world),
      topicPartitions: [],
    };
    const wrong = [
      { rebalanceTimeoutMs: -1 },
      { topicPartitions: null },
      { subscribedTopicNames: null },
      { serverAssignor: 'other' },
      { instanceId: '' },
      { rackId: '' },
      { groupId: '' },
      { subscribedTopicRegex: '(', instanceId: null },
    ];
    return { ...request, ...random.mostly({}, ...wrong) };
  }
  const acknowledge = { topicPartitions: assigned };
  const usual = [acknowledge, acknowledge, acknowledge, {}, { subscribedTopicNames: subscription(world) }];
  const odd = [
    { memberEpoch: LEAVE },
    { memberEpoch: LEAVE_FOR_NOW },
    { memberEpoch: memberEpoch + 5 },
    { memberEpoch: Math.max(memberEpoch - 1, 1), ...random.pick([member.hasRisen ? acknowledge : {}, {}]) },
    { memberEpoch: -3 },
    { memberId: 'stranger' },
    { memberId: '' },
    { instanceId: 'i9' },
    { groupId: `${world.prefix}absent` },
    { subscribedTopicNames: [] },
  ];
  return { ...who, ...random.pick<object>(random.percent(75) ? usual : odd) };
}

export const consumerSteps: Record<string, Step> = {
  async ConsumerGroupHeartbeat(world, version) {
    const { member, serverAssignor } = chooseMember(world);
    const reply = await world.pair.ask(
      api.ConsumerGroupHeartbeat,
      version,
      nextHeartbeat(world, member, serverAssignor),
    );
    if (reply?.errorCode !== ErrorCode.NONE) return;
    member.hasRisen = reply.memberEpoch > member.memberEpoch;
    member.memberEpoch = reply.memberEpoch;
    member.assigned = reply.assignment?.topicPartitions ?? member.assigned;
  },

  async ConsumerGroupDescribe(world, version) {
    const request = {
      groupIds: someGroups(world, world.consumerIds),
      includeAuthorizedOperations: world.random.flip(),
    };
    await world.pair.ask(api.ConsumerGroupDescribe, version, request);
  },
};
