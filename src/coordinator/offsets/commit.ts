import { ErrorCode } from '../../protocol/errors.ts';
import type { OffsetCommitRequestTopicsPartitions } from '../../protocol/generated/messages.ts';
import type { Topic } from '../../storage/topics.ts';
import type { Identity } from '../classic/members.ts';
import { admitCommit } from '../classic/membership.ts';
import type { GroupMachine } from '../group-machine.ts';
import { fitsRecord, type OffsetRecord } from '../group-records.ts';

/** In UTF-16 units, which is how Kafka counts its `offset.metadata.max.bytes`. */
export const MAX_METADATA_LENGTH = 4096;

export interface PartitionCommit {
  topic: Topic;
  partition: OffsetCommitRequestTopicsPartitions;
}

export interface Commit extends Identity {
  groupId: string;
  /** Negative from a client that is not a member. */
  generation: number;
  /** Partitions that the caller found to exist. */
  offsets: readonly PartitionCommit[];
}

/** Stores the acceptable offsets together, and gives each offset's outcome. */
export function commitOffsets(machine: GroupMachine, commit: Commit): ErrorCode[] {
  const refused = admit(machine, commit);
  if (refused) return commit.offsets.map(() => refused);
  const outcomes = commit.offsets.map(check);
  const records = commit.offsets
    .filter((_, index) => outcomes[index] === ErrorCode.NONE)
    .map((offset) => offsetRecord(commit.groupId, offset, machine.context.now()));
  return machine.context.emit(records) ? outcomes : outcomes.map(() => ErrorCode.INVALID_COMMIT_OFFSET_SIZE);
}

function admit(machine: GroupMachine, commit: Commit): ErrorCode {
  const group = machine.groups.get(commit.groupId);
  if (group) return admitCommit(group, commit, commit.generation);
  if (!fitsRecord(commit.groupId)) return ErrorCode.INVALID_GROUP_ID;
  return commit.generation < 0 ? ErrorCode.NONE : ErrorCode.GROUP_ID_NOT_FOUND;
}

function check({ topic, partition }: PartitionCommit): ErrorCode {
  // Deleted while the request waited for its shard: the offset could overwrite one of the topic's successor.
  if (topic.deleted) return ErrorCode.UNKNOWN_TOPIC_OR_PARTITION;
  const tooLong = (partition.committedMetadata?.length ?? 0) > MAX_METADATA_LENGTH;
  return tooLong ? ErrorCode.OFFSET_METADATA_TOO_LARGE : ErrorCode.NONE;
}

function offsetRecord(group: string, { topic, partition }: PartitionCommit, now: number): OffsetRecord {
  return {
    type: 'offset',
    key: { group, topic: topic.name, partition: partition.partitionIndex },
    value: {
      offset: partition.committedOffset,
      leaderEpoch: partition.committedLeaderEpoch,
      metadata: partition.committedMetadata ?? '',
      commitTimestamp: partition.commitTimestamp === -1 ? now : partition.commitTimestamp,
      expireTimestamp: -1,
      topicId: topic.id,
    },
  };
}
