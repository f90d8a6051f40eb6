import type { DescribeGroupsResponseGroupsInput, ListGroupsResponseGroups } from '../../protocol/generated/messages.ts';
import { NO_BYTES } from '../../protocol/reader.ts';
import type { ClassicGroup } from './group.ts';

export type GroupListing = ListGroupsResponseGroups;
export type GroupDescription = DescribeGroupsResponseGroupsInput;

export function listGroup({ id, protocolType, state }: ClassicGroup): GroupListing {
  return { groupId: id, protocolType, groupState: state, groupType: 'classic' };
}

/** The protocol and its metadata are shown only while the group is stable. */
export function describeGroup(group: ClassicGroup): GroupDescription {
  const isStable = group.state === 'Stable';
  return {
    groupId: group.id,
    groupState: group.state,
    protocolType: group.protocolType,
    protocolData: isStable ? (group.protocol ?? '') : '',
    members: Array.from(group.members, (member) => ({
      memberId: member.id,
      groupInstanceId: member.instanceId,
      clientId: member.clientId,
      clientHost: member.clientHost,
      memberMetadata: isStable ? group.metadataOf(member) : NO_BYTES,
      memberAssignment: member.assignment,
    })),
  };
}
