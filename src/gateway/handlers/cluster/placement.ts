// One broker leads every partition and holds its only replica, so nothing is ever elected or under way.
import { ErrorCode } from '../../../protocol/errors.ts';
import {
  AlterPartitionReassignments,
  ElectLeaders,
  ListPartitionReassignments,
} from '../../../protocol/generated/messages.ts';
import type { Topic } from '../../../storage/topics.ts';
import { defineHandler, type Node } from '../../handler.ts';
import type { Outcome } from '../topics/outcome.ts';
import { placementFault } from '../topics/rules.ts';

const ElectionType = { preferred: 0, unclean: 1 } as const;

const UNKNOWN = { errorCode: ErrorCode.UNKNOWN_TOPIC_OR_PARTITION, errorMessage: 'This partition does not exist.' };
const NOT_NEEDED = { errorCode: ErrorCode.ELECTION_NOT_NEEDED, errorMessage: 'Its only replica leads it already.' };

function hasPartition(topic: Topic | undefined, index: number): boolean {
  return topic !== undefined && index >= 0 && index < topic.partitionCount;
}

export const listPartitionReassignments = defineHandler(ListPartitionReassignments, [0, 0], () => ({
  errorMessage: null,
}));

export const alterPartitionReassignments = defineHandler(
  AlterPartitionReassignments,
  [0, 1],
  async ({ topics: wanted, allowReplicationFactorChange }, { topics, node }) => {
    const responses = wanted.map(async ({ name, partitions }) => {
      const topic = await topics.byName(name);
      return {
        name,
        partitions: partitions.map(({ partitionIndex, replicas }) => ({
          partitionIndex,
          ...(hasPartition(topic, partitionIndex) ? reassign(replicas, node) : UNKNOWN),
        })),
      };
    });
    return { allowReplicationFactorChange, errorMessage: null, responses: await Promise.all(responses) };
  },
);

/** Null cancels a reassignment. */
function reassign(replicas: number[] | null, node: Node): Outcome {
  if (replicas === null) return { errorCode: ErrorCode.NO_REASSIGNMENT_IN_PROGRESS, errorMessage: null };
  const errorMessage = placementFault(replicas, node) ?? null;
  return { errorCode: errorMessage ? ErrorCode.INVALID_REPLICA_ASSIGNMENT : ErrorCode.NONE, errorMessage };
}

export const electLeaders = defineHandler(
  ElectLeaders,
  [0, 2],
  async ({ electionType, topicPartitions }, { topics }) => {
    const isKnown = electionType === ElectionType.preferred || electionType === ElectionType.unclean;
    const fault = isKnown
      ? undefined
      : { errorCode: ErrorCode.INVALID_REQUEST, errorMessage: `There is no election type ${electionType}.` };
    if (topicPartitions === null) {
      // Asked about everything, Kafka names each topic and leaves out the partitions that need no election.
      const all = fault ? [] : await topics.all();
      return { errorCode: fault?.errorCode, replicaElectionResults: all.map(({ name }) => ({ topic: name })) };
    }
    const results = topicPartitions.map(async ({ topic: name, partitions }) => {
      const topic = await topics.byName(name);
      const partitionResult = partitions.map((partitionId) => ({
        partitionId,
        ...(fault ?? (hasPartition(topic, partitionId) ? NOT_NEEDED : UNKNOWN)),
      }));
      return { topic: name, partitionResult };
    });
    return { errorCode: fault?.errorCode, replicaElectionResults: await Promise.all(results) };
  },
);
