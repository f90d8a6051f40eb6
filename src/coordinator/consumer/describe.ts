import type { ConsumerGroupDescribeResponseGroupsInput } from '../../protocol/generated/messages.ts';
import type { ConsumerGroupDescribeResponseGroupsMembersAssignmentInput } from '../../protocol/generated/messages.ts';
import type { GroupListing } from '../classic/describe.ts';
import { CONSUMER_PROTOCOL_TYPE } from './embedded-protocol.ts';
import type { ConsumerGroup } from './group.ts';
import { fromList, toList, type Partitions } from './partitions.ts';

export type ConsumerGroupDescription = ConsumerGroupDescribeResponseGroupsInput;

const MemberType = { classic: 0, consumer: 1 } as const;

export function listConsumerGroup({ id, state }: ConsumerGroup): GroupListing {
  return { groupId: id, protocolType: CONSUMER_PROTOCOL_TYPE, groupState: state, groupType: 'consumer' };
}

/** A member's assignment includes what it has yet to give up. Deleted topics are left out. */
export function describeConsumerGroup(group: ConsumerGroup): ConsumerGroupDescription {
  const { directory } = group.host;
  directory.require();
  const named = (...sets: Partitions[]): ConsumerGroupDescribeResponseGroupsMembersAssignmentInput => ({
    topicPartitions: toList(fromList(sets.flatMap(toList))).flatMap((each) => {
      const topicName = directory.byId(each.topicId)?.name;
      return topicName === undefined ? [] : { ...each, topicName };
    }),
  });
  return {
    groupId: group.id,
    groupState: group.state,
    groupEpoch: group.epoch,
    assignmentEpoch: group.targetEpoch,
    assignorName: group.members.assignor,
    members: Array.from(group.members, ({ id, profile }) => {
      const { epoch, assigned, revoking } = group.ownership.of(id);
      const { instanceId, rackId, clientId, clientHost, subscribedTopicNames, subscribedTopicRegex } = profile;
      return {
        ...{ instanceId, rackId, clientId, clientHost, subscribedTopicNames, subscribedTopicRegex },
        memberId: id,
        memberEpoch: epoch,
        assignment: named(assigned, revoking),
        targetAssignment: named(group.targetOf(id)),
        memberType: profile.classicMemberMetadata ? MemberType.classic : MemberType.consumer,
      };
    }),
  };
}
