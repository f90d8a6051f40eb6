// Groups with offsets and members, for the tests of what an operator sees.
import type { Connection } from '../../src/client/connection.ts';
import { encodePrefixed } from '../../src/protocol/codec.ts';
import * as api from '../../src/protocol/generated/messages.ts';

/** Commits an offset for each partition from 0 on, as a consumer that is in no group does. */
export async function commitOffsets(wire: Connection, groupId: string, name: string, ...offsets: number[]) {
  const partitions = offsets.map((offset, partitionIndex) => ({ partitionIndex, committedOffset: BigInt(offset) }));
  const topics = [{ name, partitions }];
  const reply = await wire.call(api.OffsetCommit, 8, { groupId, generationIdOrMemberEpoch: -1, topics });
  const failed = reply.topics[0].partitions.find(({ errorCode }) => errorCode);
  if (failed) throw new Error(`The commit failed with ${failed.errorCode}.`);
}

/** The one member of a classic group, which takes these partitions. Returns how it leaves. */
export async function joinClassic(wire: Connection, groupId: string, topic: string, partitions: number[]) {
  const metadata = encodePrefixed(api.ConsumerProtocolSubscription, { topics: [topic] }, 0);
  const { memberId, generationId } = await wire.call(api.JoinGroup, 3, {
    ...{ groupId, sessionTimeoutMs: 120_000, rebalanceTimeoutMs: 120_000, protocolType: 'consumer' },
    protocols: [{ name: 'range', metadata }],
  });
  const assignment = encodePrefixed(api.ConsumerProtocolAssignment, { assignedPartitions: [{ topic, partitions }] }, 0);
  await wire.call(api.SyncGroup, 2, { groupId, memberId, generationId, assignments: [{ memberId, assignment }] });
  return { memberId, leave: () => wire.call(api.LeaveGroup, 2, { groupId, memberId }) };
}

/** The same in the protocol of KIP-848, where the member is given the whole topic. */
export async function joinConsumer(wire: Connection, groupId: string, topic: string) {
  const member = { groupId, memberId: 'the-member' };
  const subscription = { rebalanceTimeoutMs: 120_000, subscribedTopicNames: [topic], topicPartitions: [] };
  await wire.call(api.ConsumerGroupHeartbeat, 1, { ...member, ...subscription, memberEpoch: 0 });
  return { ...member, leave: () => wire.call(api.ConsumerGroupHeartbeat, 1, { ...member, memberEpoch: -1 }) };
}
