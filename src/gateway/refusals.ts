// The reply to each request that is turned down whole, by a read-only broker or for want of permission.
import { KafkaError, type ErrorCode } from '../protocol/errors.ts';
import type * as api from '../protocol/generated/messages.ts';
import { ZERO_UUID } from '../protocol/uuid.ts';

/** A reply takes from it the fields that it has. */
export interface Why {
  readonly errorCode: ErrorCode;
  readonly errorMessage: string;
}

export type Refuse<Request, Response> = (request: Request, why: Why) => Response;

export function whyOf({ code, message }: KafkaError): Why {
  return { errorCode: code, errorMessage: message };
}

function all<Item>(items: readonly Item[], why: Why): (Item & Why)[] {
  return items.map((item) => ({ ...item, ...why }));
}

function byIndex(indexes: readonly number[], why: Why): ({ partitionIndex: number } & Why)[] {
  return indexes.map((partitionIndex) => ({ partitionIndex, ...why }));
}

/** For a reply whose error is at its top. */
export function outright(_request: unknown, why: Why): Why {
  return why;
}

export function noProducer(_request: unknown, why: Why): api.InitProducerIdResponseInput {
  return { ...why, producerId: -1, producerEpoch: -1 };
}

interface Partitioned {
  topics: readonly { name: string; topicId?: string; partitions: readonly { partitionIndex: number }[] }[];
}

/** For a reply that has its request's topics and partitions. */
export function eachPartition({ topics }: Partitioned, why: Why): Partitioned {
  return {
    topics: topics.map(({ name, topicId, partitions }) => ({
      ...{ name, topicId },
      partitions: partitions.map(({ partitionIndex }) => ({ partitionIndex, lowWatermark: -1, ...why })),
    })),
  };
}

/** As `eachPartition`, for a request that gives only the partitions' numbers. */
export function eachIndex(
  { topics }: { topics: readonly { name: string; partitionIndexes: readonly number[] }[] },
  why: Why,
): Partitioned {
  return { topics: topics.map(({ name, partitionIndexes }) => ({ name, partitions: byIndex(partitionIndexes, why) })) };
}

export function produce({ acks, topicData }: api.ProduceRequest, why: Why): api.ProduceResponseInput {
  // Closing the connection is the only way to tell such a producer.
  if (acks === 0) throw new KafkaError(why.errorCode, why.errorMessage);
  const responses = topicData.map(({ name, topicId, partitionData }) => ({
    ...{ name, topicId },
    partitionResponses: partitionData.map(({ index }) => ({ index, baseOffset: -1, ...why })),
  }));
  return { responses };
}

export function leaderEpochs(
  { topics }: api.OffsetForLeaderEpochRequest,
  why: Why,
): api.OffsetForLeaderEpochResponseInput {
  return {
    topics: topics.map(({ topic, partitions }) => ({
      topic,
      partitions: partitions.map(({ partition }) => ({ partition, ...why })),
    })),
  };
}

export function createTopics({ topics }: api.CreateTopicsRequest, why: Why): api.CreateTopicsResponseInput {
  return { topics: topics.map(({ name }) => ({ name, ...why })) };
}

export function createPartitions({ topics }: api.CreatePartitionsRequest, why: Why): api.CreatePartitionsResponseInput {
  return { results: all(topics, why) };
}

export function deleteTopics({ topics, topicNames }: api.DeleteTopicsRequest, why: Why): api.DeleteTopicsResponseInput {
  return { responses: all([...topics, ...topicNames.map((name) => ({ name, topicId: ZERO_UUID }))], why) };
}

type Configured = { resources: readonly { resourceType: number; resourceName: string }[] };

export function alterConfigs({ resources }: Configured, why: Why): api.AlterConfigsResponseInput {
  return { responses: all(resources, why) };
}

export function describeConfigs({ resources }: api.DescribeConfigsRequest, why: Why): api.DescribeConfigsResponseInput {
  return { results: all(resources, why) };
}

export function findCoordinator(request: api.FindCoordinatorRequest, why: Why): api.FindCoordinatorResponseInput {
  const none = { ...why, nodeId: -1, host: '', port: -1 };
  return { ...none, coordinators: request.coordinatorKeys.map((key) => ({ key, ...none })) };
}

export function additions(
  topics: readonly { name: string; partitions: readonly number[] }[],
  codeOf: (name: string, partition: number) => ErrorCode,
): api.AddPartitionsToTxnResponseResultsByTopicV3AndBelow[] {
  return topics.map(({ name, partitions }) => ({
    name,
    resultsByPartition: partitions.map((index) => ({ partitionIndex: index, partitionErrorCode: codeOf(name, index) })),
  }));
}

export function addPartitionsToTxn(
  { v3AndBelowTopics, transactions }: api.AddPartitionsToTxnRequest,
  { errorCode }: Why,
): api.AddPartitionsToTxnResponseInput {
  return {
    resultsByTopicV3AndBelow: additions(v3AndBelowTopics, () => errorCode),
    resultsByTransaction: transactions.map(({ transactionalId, topics }) => ({
      transactionalId,
      topicResults: additions(topics, () => errorCode),
    })),
  };
}

export function writeTxnMarkers({ markers }: api.WriteTxnMarkersRequest, why: Why): api.WriteTxnMarkersResponseInput {
  return { markers: markers.map((marker) => ({ producerId: marker.producerId, ...eachIndex(marker, why) })) };
}

export function createAcls({ creations }: api.CreateAclsRequest, why: Why): api.CreateAclsResponseInput {
  return { results: creations.map(() => why) };
}

export function deleteAcls({ filters }: api.DeleteAclsRequest, why: Why): api.DeleteAclsResponseInput {
  return { filterResults: filters.map(() => why) };
}

export function alterCredentials(
  { deletions, upsertions }: api.AlterUserScramCredentialsRequest,
  why: Why,
): api.AlterUserScramCredentialsResponseInput {
  const users = new Set([...deletions, ...upsertions].map(({ name }) => name));
  return { results: [...users].sort().map((user) => ({ user, ...why })) };
}

export function alterQuotas({ entries }: api.AlterClientQuotasRequest, why: Why): api.AlterClientQuotasResponseInput {
  return { entries: all(entries, why) };
}

export function electLeaders({ topicPartitions }: api.ElectLeadersRequest, why: Why): api.ElectLeadersResponseInput {
  const replicaElectionResults = topicPartitions?.map(({ topic, partitions }) => ({
    topic,
    partitionResult: partitions.map((partitionId) => ({ partitionId, ...why })),
  }));
  return { ...why, replicaElectionResults };
}

export function alterReassignments(
  request: api.AlterPartitionReassignmentsRequest,
  why: Why,
): api.AlterPartitionReassignmentsResponseInput {
  return { ...why, responses: eachPartition(request, why).topics };
}
