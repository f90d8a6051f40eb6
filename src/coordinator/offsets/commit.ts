import { ErrorCode } from '../../protocol/errors.ts';
import type { TxnOffsetCommitRequestTopicsPartitions } from '../../protocol/generated/messages.ts';
import type { Topic } from '../../storage/topics.ts';
import { fitsRecord } from '../group-records.ts';
import type { Producer } from '../runtime/machine.ts';
import type { OffsetRecord } from './offset-record.ts';
import type { OffsetHost } from './owner.ts';

/** In UTF-16 units, which is how Kafka counts its `offset.metadata.max.bytes`. */
const MAX_METADATA_LENGTH = 4096;

export interface PartitionCommit {
  topic: Topic;
  /** Only OffsetCommit v1 gives a time. */
  partition: TxnOffsetCommitRequestTopicsPartitions & { commitTimestamp?: number };
}

export interface Commit {
  groupId: string;
  principal?: string | undefined;
  memberId: string;
  groupInstanceId: string | null;
  /** A classic generation or a member's epoch. Negative from a client that is not a member. */
  generation: number;
  /** Of the OffsetCommit or TxnOffsetCommit request. */
  version: number;
  /** Partitions that the caller found to exist. */
  offsets: readonly PartitionCommit[];
  /** How long to keep them, if the client says. */
  retentionMs?: number;
  /** Makes them wait for this producer's marker. `verify` says whether its transaction takes them at this instant. */
  transaction?: Producer & { verify(): ErrorCode };
}

/** Stores the acceptable offsets together, and gives each offset's outcome. */
export function commitOffsets(host: OffsetHost, commit: Commit, hasRoom: () => boolean): ErrorCode[] {
  const refused = commit.transaction?.verify() || admit(host, commit);
  if (refused) return commit.offsets.map(() => refused);
  const outcomes = commit.offsets.map(check);
  const now = host.context.now();
  const records = commit.offsets
    .filter((_, index) => outcomes[index] === ErrorCode.NONE)
    .map((offset) => offsetRecord(commit, offset, now));
  const fits = hasRoom() && host.context.emit(records, commit.transaction);
  return fits ? outcomes : outcomes.map(() => ErrorCode.INVALID_COMMIT_OFFSET_SIZE);
}

function admit(host: OffsetHost, commit: Commit): ErrorCode {
  const owner = host.ownerOf(commit.groupId);
  if (owner) return owner.admitCommit(commit);
  if (!fitsRecord(commit.groupId)) return ErrorCode.INVALID_GROUP_ID;
  return commit.generation < 0 ? ErrorCode.NONE : ErrorCode.GROUP_ID_NOT_FOUND;
}

function check({ topic, partition }: PartitionCommit): ErrorCode {
  // Deleted while the request waited for its shard: the offset could overwrite one of the topic's successor.
  if (topic.deleted) return ErrorCode.UNKNOWN_TOPIC_OR_PARTITION;
  const tooLong = (partition.committedMetadata?.length ?? 0) > MAX_METADATA_LENGTH;
  return tooLong ? ErrorCode.OFFSET_METADATA_TOO_LARGE : ErrorCode.NONE;
}

function offsetRecord(commit: Commit, { topic, partition }: PartitionCommit, now: number): OffsetRecord {
  const { groupId: group, retentionMs = -1 } = commit;
  const { commitTimestamp = -1 } = partition;
  return {
    type: 'offset',
    key: { group, topic: topic.name, partition: partition.partitionIndex },
    value: {
      offset: partition.committedOffset,
      leaderEpoch: partition.committedLeaderEpoch,
      metadata: partition.committedMetadata ?? '',
      commitTimestamp: commitTimestamp === -1 ? now : commitTimestamp,
      expireTimestamp: retentionMs === -1 ? -1 : Math.min(Math.max(now + retentionMs, 0), Number.MAX_SAFE_INTEGER),
      topicId: topic.id,
    },
  };
}
