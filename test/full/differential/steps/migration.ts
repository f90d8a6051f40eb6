// A group with one classic member and one on the consumer protocol, which changes its kind as they come and go.
import { encodePrefixed } from '../../../../src/protocol/codec.ts';
import { ErrorCode } from '../../../../src/protocol/errors.ts';
import * as api from '../../../../src/protocol/generated/messages.ts';
import type { World } from '../world.ts';
import { TIMEOUTS } from './classic-groups.ts';

const MOVES = 25;

export async function migrate(world: World) {
  const { pair, random, migratingId: groupId } = world;
  // One topic, because Kafka encodes several in the hash order of their ids.
  const topic = random.pick(world.logNames);
  const classic = { groupId, memberId: '', generationId: -1 };
  // The range assignor goes by member id, and this one sorts after any that a broker makes up.
  const consumer = { groupId, memberId: '~member', memberEpoch: 0, topicPartitions: [] as object[] };

  async function joinClassic() {
    const metadata = encodePrefixed(api.ConsumerProtocolSubscription, { topics: [topic] }, random.below(4));
    const request = { ...classic, ...TIMEOUTS, protocolType: 'consumer', protocols: [{ name: 'range', metadata }] };
    const reply = (await pair.ask(api.JoinGroup, world.version(api.JoinGroup), request))!;
    if (reply.errorCode === ErrorCode.NONE || reply.errorCode === ErrorCode.MEMBER_ID_REQUIRED)
      classic.memberId = reply.memberId;
    if (reply.errorCode === ErrorCode.MEMBER_ID_REQUIRED) return joinClassic();
    classic.generationId = reply.generationId;
    const assignedPartitions = [{ topic, partitions: [...world.topic(topic).endOffsets.keys()] }];
    const assignment = encodePrefixed(api.ConsumerProtocolAssignment, { assignedPartitions }, 0);
    const protocol = { protocolType: 'consumer', protocolName: 'range' };
    const assignments = [{ memberId: classic.memberId, assignment }];
    await pair.ask(api.SyncGroup, world.version(api.SyncGroup), { ...classic, ...protocol, assignments });
  }

  async function beat(change = {}) {
    const settings = {
      serverAssignor: 'range',
      rebalanceTimeoutMs: TIMEOUTS.rebalanceTimeoutMs,
      subscribedTopicNames: [topic],
    };
    const reply = (await pair.ask(api.ConsumerGroupHeartbeat, 1, { ...consumer, ...settings, ...change }))!;
    consumer.memberEpoch = Math.max(reply.memberEpoch, 0);
    consumer.topicPartitions = reply.assignment?.topicPartitions ?? [];
  }

  async function leaveConsumer() {
    // The brokers agree on the classic group that is left only if its member keeps up.
    if (classic.memberId) await joinClassic();
    await beat({ memberEpoch: -1 });
    if (classic.memberId) await joinClassic();
  }

  async function leaveClassic() {
    await pair.ask(api.LeaveGroup, world.version(api.LeaveGroup), { ...classic, members: [classic] });
    classic.memberId = '';
  }

  const topics = [{ name: topic, partitions: [{ partitionIndex: 0, committedOffset: 1n }] }];
  const commit = () => ({ ...classic, generationIdOrMemberEpoch: classic.generationId, topics });
  const moves = [
    joinClassic,
    joinClassic,
    beat,
    beat,
    () => (random.flip() ? leaveConsumer() : leaveClassic()),
    () => pair.ask(api.Heartbeat, world.version(api.Heartbeat), classic),
    () => pair.ask(api.OffsetCommit, world.version(api.OffsetCommit, 2, 9), commit()),
    () => pair.ask(api.ConsumerGroupDescribe, 1, { groupIds: [groupId] }),
    () => pair.ask(api.DescribeGroups, world.version(api.DescribeGroups), { groups: [groupId] }),
  ];
  await joinClassic();
  for (let move = 0; move < MOVES; move++) await random.pick(moves)();
}
