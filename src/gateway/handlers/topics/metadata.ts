import { ErrorCode, KafkaError, refusal } from '../../../protocol/errors.ts';
import {
  Metadata,
  type MetadataRequest,
  type MetadataResponseTopicsInput as TopicReply,
  type MetadataResponseTopicsPartitionsInput as PartitionReply,
} from '../../../protocol/generated/messages.ts';
import { ZERO_UUID } from '../../../protocol/uuid.ts';
import { internalTopicSpec, isInternalTopic } from '../../../storage/internal-topics.ts';
import { topicNameFault } from '../../../storage/topic-name.ts';
import type { Topic } from '../../../storage/topics.ts';
import { clusterFor, hideUnreachableLeaders } from '../../addresses.ts';
import { defineHandler, type Call, type Services } from '../../handler.ts';
import { refusalOr } from '../../outage.ts';
import { CLUSTER_OPERATIONS, TOPIC_OPERATIONS } from '../operations.ts';
import { checkNewTopicName, MAX_NEW_PARTITIONS_PER_REQUEST } from './rules.ts';

/** How a request picks its topics. */
export function lookupOf({ topics }: MetadataRequest, version: number): 'all' | 'ids' | 'names' | 'invalid' {
  if (topics === null || (version === 0 && topics.length === 0)) return 'all';
  // v10 and v11 have the fields for a lookup by id, but may not use them.
  if (topics.some(({ topicId }) => topicId !== ZERO_UUID)) return version >= 12 ? 'ids' : 'invalid';
  return topics.some(({ name }) => name === null) ? 'invalid' : 'names';
}

/** About what a partition costs in a reply that is being built. */
const ENTRY_BYTES = 120;

/** Unlike Kafka, answers with a topic that it auto-creates, and so spares the client a retry. */
export const metadata = defineHandler(Metadata, [0, 13], async (request, services, call) => {
  const { version } = call;
  const asked = request.topics ?? [];
  const lookup = lookupOf(request, version);
  if (lookup === 'invalid') {
    return {
      topics: asked.map(({ name, topicId }) => ({ errorCode: ErrorCode.INVALID_REQUEST, name: name ?? '', topicId })),
    };
  }

  const find = lookup === 'ids' ? findByIds : findByNames;
  const topics = await (lookup === 'all' ? findAll(services, call) : find(request, services, call));
  if (request.includeTopicAuthorizedOperations) {
    for (const topic of topics) if (topic.name !== null) topic.topicAuthorizedOperations = TOPIC_OPERATIONS;
  }
  const { placement } = services.log;
  hideUnreachableLeaders(topics, placement, call.session, version >= 6 ? ErrorCode.LISTENER_NOT_FOUND : undefined);
  const { nodes, controllerId } = clusterFor(placement, call.session);
  return {
    brokers: nodes.map(({ id, host, port }) => ({ nodeId: id, host, port })),
    clusterId: services.node.clusterId,
    controllerId,
    topics,
    clusterAuthorizedOperations: request.includeClusterAuthorizedOperations ? CLUSTER_OPERATIONS : undefined,
  };
});

/** A few bytes ask for all of this, so the replies are built only as fast as there is memory for them. */
async function findAll(services: Services, { memory, signal }: Call): Promise<TopicReply[]> {
  const all = await services.topics.all();
  const waiting = memory.reserve(all.reduce((sum, { partitionCount }) => sum + (2 + partitionCount) * ENTRY_BYTES, 0));
  if (waiting) await waiting;
  if (waiting && signal.aborted) throw new KafkaError(ErrorCode.REQUEST_TIMED_OUT, 'it was waiting for memory');
  return all.filter(({ deleted }) => !deleted).map((topic) => describe(topic, services));
}

/** As in Kafka, one id in a request means that its names are ignored. */
function findByIds(request: MetadataRequest, services: Services): Promise<TopicReply[]> {
  const ids = new Set(request.topics!.map(({ topicId }) => topicId));
  ids.delete(ZERO_UUID);
  return Promise.all(
    Array.from(ids, async (topicId) => {
      const found = await services.topics.byId(topicId).catch(outageCode);
      if (typeof found === 'object') return describe(found, services);
      return { errorCode: found ?? ErrorCode.UNKNOWN_TOPIC_ID, name: null, topicId };
    }),
  );
}

function findByNames(request: MetadataRequest, services: Services, call: Call): Promise<TopicReply[]> {
  const { topics, settings } = services;
  // Topics past the limit stay unknown, which clients retry.
  let partitionsLeft = request.allowAutoTopicCreation && settings.autoCreateTopics ? MAX_NEW_PARTITIONS_PER_REQUEST : 0;
  async function find(name: string): Promise<TopicReply> {
    if (topicNameFault(name)) return missing(name, ErrorCode.INVALID_TOPIC_EXCEPTION);
    const namespace = topics.namespaceFor(name);
    const topic = await topics.byName(name);
    if (topic) return describe(topic, services);
    if (partitionsLeft <= 0 || call.throttle?.tryMutate(settings.defaultPartitions) === false) return missing(name);
    partitionsLeft -= settings.defaultPartitions;
    return autoCreate(name, namespace, services);
  }
  return Promise.all(
    Array.from(new Set(request.topics!.map(({ name }) => name!)), (name) =>
      find(name).catch((error: unknown) => missing(name, outageCode(error))),
    ),
  );
}

async function autoCreate(name: string, namespace: string | undefined, services: Services): Promise<TopicReply> {
  const { topics, settings } = services;
  try {
    const internal = internalTopicSpec(name);
    if (!internal) checkNewTopicName(name);
    const topic = await topics.create(
      internal ?? { name, partitionCount: settings.defaultPartitions, namespace, configs: {} },
    );
    return describe(topic, services);
  } catch (error) {
    const { code } = refusal(error);
    if (code === ErrorCode.INVALID_TOPIC_EXCEPTION || code === ErrorCode.POLICY_VIOLATION) return missing(name, code);
    // Another request may have won the race.
    const topic = await topics.byName(name);
    return topic ? describe(topic, services) : missing(name);
  }
}

/** A topic that cannot be looked up must not pass for one that is gone. */
function outageCode(error: unknown): ErrorCode {
  return refusalOr(ErrorCode.LEADER_NOT_AVAILABLE, error).code;
}

function missing(name: string, errorCode: ErrorCode = ErrorCode.UNKNOWN_TOPIC_OR_PARTITION): TopicReply {
  return { errorCode, name, isInternal: isInternalTopic(name) };
}

function describe(topic: Topic, services: Services): TopicReply {
  const { id, name, partitionCount } = topic;
  return {
    name,
    topicId: id,
    isInternal: isInternalTopic(name),
    partitions: describePartitions(topic, 0, partitionCount, services),
  };
}

export function describePartitions(topic: Topic, start: number, end: number, { log }: Services): PartitionReply[] {
  let replicas: number[] = [];
  return Array.from({ length: end - start }, (_, position) => {
    const partitionIndex = start + position;
    const { nodeId, epoch } = log.placement.leaderOf(topic, partitionIndex);
    // The leader is the only replica. Neighbours with the same one share the list.
    if (replicas[0] !== nodeId) replicas = nodeId < 0 ? [] : [nodeId];
    const errorCode = nodeId < 0 ? ErrorCode.LEADER_NOT_AVAILABLE : ErrorCode.NONE;
    return {
      errorCode,
      partitionIndex,
      leaderId: nodeId,
      leaderEpoch: epoch,
      replicaNodes: replicas,
      isrNodes: replicas,
    };
  });
}
