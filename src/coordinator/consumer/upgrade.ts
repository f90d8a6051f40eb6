// A consumer group begins, from nothing or from a classic group whose members carry on.
import { ErrorCode, KafkaError } from '../../protocol/errors.ts';
import type { ClassicGroup } from '../classic/group.ts';
import type { Member as ClassicMember } from '../classic/members.ts';
import type { GroupRecord } from '../group-records.ts';
import { byTopicId, classicProfile, CONSUMER_PROTOCOL_TYPE } from './embedded-protocol.ts';
import { readAssignment, readSubscription } from './embedded-protocol.ts';
import type { ConsumerGroup, GroupHost } from './group.ts';
import { MemberState, sortedNames, type Profile, type Progress } from './member.ts';
import { resumeMembers } from './membership.ts';
import { has, hold } from './partitions.ts';
import { RecordsOf } from './records-of.ts';
import { quoted } from './refusals.ts';
import { hashTopics } from './subscribed-topics.ts';

/** Zero is the epoch of a member that is joining, so no target has it. */
const FIRST_EPOCH = 1;
/** No set of topics has this hash, so the next heartbeat starts an epoch. */
const STALE_HASH = -1;

export function createGroup(host: GroupHost, groupId: string, classic: ClassicGroup | undefined): ConsumerGroup {
  const of = new RecordsOf(groupId);
  const records: GroupRecord[] = classic ? [{ type: 'group', key: { group: groupId }, value: null }] : [];
  let epoch = FIRST_EPOCH;
  let metadataHash = 0;
  if (classic && classic.members.size > 0) {
    if (classic.protocolType !== CONSUMER_PROTOCOL_TYPE) {
      throw cannotUpgrade(groupId, 'the group does not use the consumer embedded protocol');
    }
    const members = Array.from(classic.members, (member) => convert(host, classic, member));
    for (const { id, profile, progress } of members) {
      records.push(of.member(id, profile), of.target(id, progress.assigned), of.progress(id, progress));
    }
    const names = sortedNames(members.flatMap(({ profile }) => profile.subscribedTopicNames));
    const isSettled = classic.state === 'Stable' && members.every(({ progress }) => progress.revoking.size === 0);
    epoch = classic.generation;
    metadataHash = isSettled ? hashTopics(names.flatMap((name) => host.directory.byName(name) ?? [])) : STALE_HASH;
  }
  records.push(of.epoch({ epoch, metadataHash }), of.targetEpoch({ assignmentEpoch: epoch, assignmentTimestamp: 0 }));
  if (!host.context.emit(records)) throw cannotUpgrade(groupId, 'the group is too large');

  const group = host.groups.get(groupId) as ConsumerGroup;
  resumeMembers(group);
  return group;
}

function convert(
  { directory }: GroupHost,
  classic: ClassicGroup,
  member: ClassicMember,
): { id: string; profile: Profile; progress: Progress } {
  const [preferred] = member.protocols.values();
  const subscription = readSubscription(preferred!);
  const assignment = readAssignment(member.assignment);
  if (!subscription || !assignment) throw cannotUpgrade(classic.id, 'the embedded consumer protocol is malformed');
  if (assignment.userData?.length) {
    throw cannotUpgrade(
      classic.id,
      'an unsupported custom assignor is in use. Please refer to the documentation or switch to a default assignor ' +
        'before re-attempting the upgrade',
    );
  }
  const epoch = classic.generation;
  const assigned = hold(byTopicId(directory, assignment.assignedPartitions), () => epoch);
  // A cooperative member may still be reading what it last claimed, until it joins again without it.
  const revoking = hold(byTopicId(directory, subscription.ownedPartitions), (topicId, partition) =>
    has(assigned, topicId, partition) ? undefined : epoch,
  );
  const state = revoking.size > 0 ? MemberState.revoking : MemberState.stable;
  const progress = { epoch, previousEpoch: epoch, state, assigned, revoking };
  return { id: member.id, profile: classicProfile(member, subscription), progress };
}

function cannotUpgrade(groupId: string, reason: string): KafkaError {
  const message = `Cannot upgrade classic group ${quoted(groupId)} to consumer group because ${reason}.`;
  return new KafkaError(ErrorCode.GROUP_ID_NOT_FOUND, message);
}
