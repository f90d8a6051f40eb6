// A classic group to its record, and back.
import type { GroupMetadataValue } from '../../protocol/generated/messages.ts';
import type { ClassicGroup } from './group.ts';
import type { Member, Protocols } from './members.ts';
import { Timer } from './timer.ts';

/** Makes the group `Stable` with these assignments, or `Empty`. Returns false if the record would be too large. */
export function recordGroup(group: ClassicGroup, assignmentOf = (member: Member) => member.assignment): boolean {
  const value: GroupMetadataValue = {
    protocolType: group.protocolType,
    generation: group.generation,
    protocol: group.protocol,
    leader: group.leaderId,
    currentStateTimestamp: group.context.now(),
    members: Array.from(group.members, (member) => ({
      memberId: member.id,
      groupInstanceId: member.instanceId,
      clientId: member.clientId,
      clientHost: member.clientHost,
      rebalanceTimeout: member.rebalanceTimeoutMs,
      sessionTimeout: member.sessionTimeoutMs,
      subscription: group.metadataOf(member),
      assignment: assignmentOf(member),
    })),
  };
  return group.context.emit([{ type: 'group', key: { group: group.id }, value }]);
}

/** A member that is still as recorded keeps what a record has no room for: its session and its other protocols. */
export function replayGroup(group: ClassicGroup, value: GroupMetadataValue): void {
  const recordedIds = new Set(value.members.map(({ memberId }) => memberId));
  for (const member of group.members) if (!recordedIds.has(member.id)) group.remove(member);

  group.state = value.members.length === 0 ? 'Empty' : 'Stable';
  group.generation = value.generation;
  group.protocolType = value.protocolType;
  group.protocol = value.protocol;
  group.leaderId = value.leader;
  group.recordedAtMs = value.currentStateTimestamp;

  const protocol = value.protocol ?? '';
  for (const recorded of value.members) {
    const { memberId, subscription, sessionTimeout, rebalanceTimeout } = recorded;
    const recordedProtocols = (): Protocols => new Map([[protocol, subscription]]);
    const changeable = {
      sessionTimeoutMs: sessionTimeout,
      rebalanceTimeoutMs: rebalanceTimeout === -1 ? sessionTimeout : rebalanceTimeout,
      assignment: recorded.assignment,
    };
    const member = group.members.get(memberId);
    if (member) {
      Object.assign(member, changeable);
      const held = member.protocols.get(protocol);
      if (held !== subscription && !held?.equals(subscription)) group.members.setProtocols(member, recordedProtocols());
    } else {
      const { groupInstanceId: instanceId, clientId, clientHost } = recorded;
      const session = new Timer(group.context);
      group.members.add({
        id: memberId,
        instanceId,
        clientId,
        clientHost,
        session,
        protocols: recordedProtocols(),
        isNew: false,
        ...changeable,
      });
    }
  }
}
