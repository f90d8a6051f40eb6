import { ErrorCode } from '../../protocol/errors.ts';
import type { Commit } from '../offsets/commit.ts';
import type { Fetcher, OffsetOwner } from '../offsets/owner.ts';
import type { ConsumerGroup } from './group.ts';
import type { Member } from './member.ts';

/** The first version of OffsetCommit whose sender understands a stale member epoch. */
const EPOCH_COMMIT_VERSION = 9;

export function consumerOwner(group: ConsumerGroup): OffsetOwner {
  return {
    admitCommit: (commit) => admitCommit(group, commit),
    admitFetch: (fetcher) => admitFetch(group, fetcher),
    subscribedTopics: () => {
      const matched = Array.from(group.members.patterns.keys(), (source) => group.matches.get(source) ?? []);
      return new Set([...group.members.topicNames.keys(), ...matched.flat()]);
    },
    emptySinceMs: group.state === 'Empty' ? group.targetTimestamp : undefined,
  };
}

function admitCommit(group: ConsumerGroup, commit: Commit): ErrorCode {
  const { generation: epoch, transaction, memberId, version } = commit;
  const isAnonymous = transaction && epoch === -1 && memberId === '' && commit.groupInstanceId === null;
  if (isAnonymous || (epoch < 0 && group.state === 'Empty')) return ErrorCode.NONE;
  const member = group.members.get(memberId);
  if (!member) return ErrorCode.UNKNOWN_MEMBER_ID;
  if (!transaction && version < EPOCH_COMMIT_VERSION && !member.profile.classicMemberMetadata) {
    return ErrorCode.UNSUPPORTED_VERSION;
  }
  const progress = group.ownership.of(memberId);
  if (epoch === progress.epoch) return ErrorCode.NONE;

  // A commit can cross with the heartbeat that raises the epoch. It stands if the partitions never changed hands.
  const isStillOwner = commit.offsets.every(({ topic, partition }) =>
    [progress.assigned, progress.revoking].some(
      (held) => epoch >= (held.get(topic.id)?.get(partition.partitionIndex) ?? Infinity),
    ),
  );
  return epoch < progress.epoch && isStillOwner ? ErrorCode.NONE : staleFor(member);
}

function admitFetch(group: ConsumerGroup, { memberId, memberEpoch }: Fetcher): ErrorCode {
  if (memberId === null && memberEpoch < 0) return ErrorCode.NONE;
  const member = memberId === null ? undefined : group.members.get(memberId);
  if (!member) return ErrorCode.UNKNOWN_MEMBER_ID;
  return memberEpoch === group.ownership.of(member.id).epoch ? ErrorCode.NONE : staleFor(member);
}

function staleFor({ profile }: Member): ErrorCode {
  return profile.classicMemberMetadata ? ErrorCode.ILLEGAL_GENERATION : ErrorCode.STALE_MEMBER_EPOCH;
}
