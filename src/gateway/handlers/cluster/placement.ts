// A partition's leader is its only replica, so a reassignment is a hand-over, and nothing is ever elected.
import { ErrorCode } from '../../../protocol/errors.ts';
import {
  AlterPartitionReassignments,
  ElectLeaders,
  ElectLeadersResponseReplicaElectionResultsItem,
  ListPartitionReassignments,
  type ListPartitionReassignmentsResponseTopicsPartitions as Reassignment,
} from '../../../protocol/generated/messages.ts';
import type { Placement } from '../../../storage/placement.ts';
import { hasPartition, type Topic } from '../../../storage/topics.ts';
import { defineHandler } from '../../handler.ts';
import { refused, type Outcome } from '../outcome.ts';
import { listAll } from '../topics/list-all.ts';
import { checkReplicas } from '../topics/rules.ts';

const ElectionType = { preferred: 0, unclean: 1 } as const;

const UNKNOWN = { errorCode: ErrorCode.UNKNOWN_TOPIC_OR_PARTITION, errorMessage: 'This partition does not exist.' };
const NOT_NEEDED = { errorCode: ErrorCode.ELECTION_NOT_NEEDED, errorMessage: 'Its only replica leads it already.' };
const NO_LEADER = {
  errorCode: ErrorCode.LEADER_NOT_AVAILABLE,
  errorMessage: 'Another gateway is about to take it over.',
};

export const listPartitionReassignments = defineHandler(
  ListPartitionReassignments,
  [0, 0],
  async (request, { topics, log: { placement } }) => {
    await placement.settle();
    const asked = request.topics && new Map(request.topics.map((each) => [each.name, new Set(each.partitionIndexes)]));
    const listed = new Map<string, Reassignment[]>();
    try {
      for (const { topicId, partition, fromNodeId, toNodeId } of placement.moves) {
        const name = (await topics.byId(topicId))?.name;
        if (name === undefined || (asked && !asked.get(name)?.has(partition))) continue;
        const removingReplicas = fromNodeId < 0 ? [] : [fromNodeId];
        const replicas = [toNodeId, ...removingReplicas];
        if (!listed.has(name)) listed.set(name, []);
        listed.get(name)!.push({ partitionIndex: partition, replicas, addingReplicas: [toNodeId], removingReplicas });
      }
    } catch (error) {
      return refused(error);
    }
    return { errorMessage: null, topics: Array.from(listed, ([name, partitions]) => ({ name, partitions })) };
  },
);

export const alterPartitionReassignments = defineHandler(
  AlterPartitionReassignments,
  [0, 1],
  async ({ topics: wanted, allowReplicationFactorChange }, { topics, log: { placement } }) => {
    await placement.settle();
    const responses = wanted.map(async ({ name, partitions }) => {
      const finding = topics.byName(name);
      // Each partition reports a failure, but there may be none.
      finding.catch(() => {});
      const outcomes = partitions.map(async ({ partitionIndex, replicas }) => ({
        partitionIndex,
        ...(await finding.then((topic) => reassign(topic, partitionIndex, replicas, placement)).catch(refused)),
      }));
      return { name, partitions: await Promise.all(outcomes) };
    });
    return { allowReplicationFactorChange, errorMessage: null, responses: await Promise.all(responses) };
  },
);

/** Null cancels a reassignment. */
async function reassign(
  topic: Topic | undefined,
  index: number,
  replicas: number[] | null,
  placement: Placement,
): Promise<Outcome> {
  if (!hasPartition(topic, index)) return UNKNOWN;
  const isMoving = placement.moves.some(({ topicId, partition }) => partition === index && topicId === topic.id);
  if (replicas) checkReplicas(replicas, placement);
  else if (!isMoving) return { errorCode: ErrorCode.NO_REASSIGNMENT_IN_PROGRESS, errorMessage: null };
  const nodeId = replicas?.[0] ?? null;
  if (isMoving || nodeId !== placement.leaderOf(topic, index).nodeId) await placement.move(topic, index, nodeId);
  return { errorMessage: null };
}

function elect(topic: Topic | undefined, index: number, placement: Placement): Outcome {
  if (!hasPartition(topic, index)) return UNKNOWN;
  return placement.leaderOf(topic, index).nodeId < 0 ? NO_LEADER : NOT_NEEDED;
}

export const electLeaders = defineHandler(
  ElectLeaders,
  [0, 2],
  async ({ electionType, topicPartitions }, services, call) => {
    const { topics, log } = services;
    const isKnown = electionType === ElectionType.preferred || electionType === ElectionType.unclean;
    const fault = isKnown
      ? undefined
      : { errorCode: ErrorCode.INVALID_REQUEST, errorMessage: `There is no election type ${electionType}.` };
    if (topicPartitions === null) {
      // Asked about everything, Kafka names each topic and leaves out the partitions that need no election.
      if (fault) return { errorCode: fault.errorCode };
      const codec = ElectLeadersResponseReplicaElectionResultsItem;
      const all = await listAll(codec, (some) => some.map(({ name }) => ({ topic: name })), services, call);
      return { encodedReplicaElectionResults: all };
    }
    const results = topicPartitions.map(async ({ topic: name, partitions }) => {
      const topic = await topics.byName(name);
      const partitionResult = partitions.map((partitionId) => ({
        partitionId,
        ...(fault ?? elect(topic, partitionId, log.placement)),
      }));
      return { topic: name, partitionResult };
    });
    return { errorCode: fault?.errorCode, replicaElectionResults: await Promise.all(results) };
  },
);
