import { encodePrefixed } from '../../protocol/codec.ts';
import { ConsumerProtocolSubscription, type GroupMetadataValue } from '../../protocol/generated/messages.ts';
import { NO_BYTES } from '../../protocol/reader.ts';
import type { ClassicGroup } from '../classic/group.ts';
import { MIN_SESSION_TIMEOUT_MS } from '../classic/join.ts';
import { keepAlive, rebalance } from '../classic/rebalance.ts';
import { CONSUMER_PROTOCOL_TYPE, writeAssignment } from './embedded-protocol.ts';
import type { ConsumerGroup } from './group.ts';
import type { Member } from './member.ts';

/**
 * A classic record shows only a stable group. As in any classic group, a member that is recorded but absent is what
 * makes a rebalance that is under way outlive a restart.
 */
const ABSENTEE = {
  memberId: 'left-during-migration',
  groupInstanceId: null,
  clientId: '',
  clientHost: '',
  rebalanceTimeout: MIN_SESSION_TIMEOUT_MS,
  sessionTimeout: MIN_SESSION_TIMEOUT_MS,
  subscription: encodePrefixed(ConsumerProtocolSubscription, {}, 0),
  assignment: NO_BYTES,
};

/** Makes a classic group of the members that stay, if there are some and all are classic. Returns whether it did. */
export function downgrade(group: ConsumerGroup, leaving: ReadonlySet<string>): boolean {
  const { members, host } = group;
  const modernLeavers = [...leaving].filter((id) => !members.get(id)!.profile.classicMemberMetadata);
  const onlyClassicStay = members.size - members.classicCount === modernLeavers.length;
  if (!onlyClassicStay || members.size === leaving.size || !host.directory.isLoaded) return false;

  const staying = [...members].filter(({ id }) => !leaving.has(id));
  const protocol = [...protocolsOf(staying[0]!).keys()].find((name) => members.allSupport(name));
  if (protocol === undefined) return false;
  const mustRebalance = leaving.size > 0 || group.state !== 'Stable';
  const value: GroupMetadataValue = {
    protocolType: CONSUMER_PROTOCOL_TYPE,
    // Not the group's epoch, which may have moved on: a member told of a wrong generation drops uncommitted work.
    generation: staying.reduce((newest, { id }) => Math.max(newest, group.ownership.of(id).epoch), 0),
    protocol,
    leader: staying[0]!.id,
    currentStateTimestamp: host.context.now(),
    members: staying.map((member) => ({
      memberId: member.id,
      groupInstanceId: member.profile.instanceId,
      clientId: member.profile.clientId,
      clientHost: member.profile.clientHost,
      rebalanceTimeout: member.profile.rebalanceTimeoutMs,
      sessionTimeout: member.profile.classicMemberMetadata!.sessionTimeoutMs,
      subscription: protocolsOf(member).get(protocol)!,
      assignment: writeAssignment(host.directory, member.profile, group.ownership.of(member.id).assigned),
    })),
  };
  const addsAbsentee = mustRebalance && !staying.some(({ id }) => id === ABSENTEE.memberId);
  if (addsAbsentee) value.members.push(ABSENTEE);
  if (!host.context.emit([...group.tombstones(), { type: 'group', key: { group: group.id }, value }])) return false;

  const classic = host.groups.get(group.id) as ClassicGroup;
  for (const each of staying) {
    const member = classic.members.get(each.id)!;
    classic.members.setProtocols(member, protocolsOf(each));
    keepAlive(classic, member);
  }
  if (addsAbsentee) classic.remove(classic.members.get(ABSENTEE.memberId)!);
  if (mustRebalance) rebalance(classic);
  return true;
}

function protocolsOf({ profile }: Member): Map<string, Buffer> {
  return new Map(profile.classicMemberMetadata!.supportedProtocols.map(({ name, metadata }) => [name, metadata]));
}
