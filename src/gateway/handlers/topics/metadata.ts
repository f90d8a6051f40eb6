import type { EncodedList } from '../../../protocol/encoded-list.ts';
import { ErrorCode, refusal } from '../../../protocol/errors.ts';
import {
  Metadata,
  MetadataResponseTopicsItem,
  type MetadataRequest,
  type MetadataResponseInput as Reply,
  type MetadataResponseTopicsInput as TopicReply,
  type MetadataResponseTopicsPartitionsInput as PartitionReply,
} from '../../../protocol/generated/messages.ts';
import { ZERO_UUID } from '../../../protocol/uuid.ts';
import { internalTopicSpec, isInternalTopic } from '../../../storage/internal-topics.ts';
import { isShared } from '../../../storage/placement.ts';
import type { ListedTopic } from '../../../storage/topic-listing.ts';
import { topicNameFault } from '../../../storage/topic-name.ts';
import { BATCH_SIZE, mapInBatches } from '../../../system/batches.ts';
import { clusterFor, hideUnreachableLeaders } from '../../addresses.ts';
import { defineHandler, type Call, type Services } from '../../handler.ts';
import { refusalOr } from '../../outage.ts';
import { CLUSTER_OPERATIONS, TOPIC_OPERATIONS } from '../operations.ts';
import { keptListing } from './kept-listings.ts';
import { listAll, type Describe } from './list-all.ts';
import { checkNewTopicName, MAX_NEW_PARTITIONS_PER_REQUEST } from './rules.ts';

/** How a request picks its topics. */
export function lookupOf({ topics }: MetadataRequest, version: number): 'all' | 'ids' | 'names' | 'invalid' {
  if (topics === null || (version === 0 && topics.length === 0)) return 'all';
  // v10 and v11 have the fields for a lookup by id, but may not use them.
  if (topics.some(({ topicId }) => topicId !== ZERO_UUID)) return version >= 12 ? 'ids' : 'invalid';
  return topics.some(({ name }) => name === null) ? 'invalid' : 'names';
}

type Listed = Pick<Reply, 'topics' | 'encodedTopics'>;

/** Unlike Kafka, answers with a topic that it auto-creates, and so spares the client a retry. */
export const metadata = defineHandler(Metadata, [0, 13], (request, services, call) => {
  const lookup = lookupOf(request, call.version);
  if (lookup === 'invalid') {
    const errorCode = ErrorCode.INVALID_REQUEST;
    return { topics: request.topics!.map(({ name, topicId }) => ({ errorCode, name: name ?? '', topicId })) };
  }
  const reply = ({ topics = [], encodedTopics }: Listed): Reply => {
    const { nodes, controllerId } = clusterFor(services.log.placement, call.session);
    return {
      brokers: nodes.map(({ id, host, port }) => ({ nodeId: id, host, port })),
      clusterId: services.node.clusterId,
      controllerId,
      topics,
      encodedTopics,
      clusterAuthorizedOperations: request.includeClusterAuthorizedOperations ? CLUSTER_OPERATIONS : undefined,
    };
  };
  if (lookup === 'all') return soon(findAll(request, services, call), (encodedTopics) => reply({ encodedTopics }));
  const found =
    lookup === 'ids'
      ? findByIds(request, services)
      : (findCached(request, services) ?? findByNames(request, services, call));
  return soon(found, (topics) => reply({ topics: finish(topics, request, services, call) }));
});

/** What is in memory is answered in the request's own tick. */
function soon<Value>(value: Value | Promise<Value>, use: (value: Value) => Reply): Reply | Promise<Reply> {
  return value instanceof Promise ? value.then(use) : use(value);
}

/** Adds what depends on the request and on its client. */
function finish(topics: TopicReply[], request: MetadataRequest, { log }: Services, call: Call): TopicReply[] {
  for (const topic of request.includeTopicAuthorizedOperations ? topics : []) {
    if (topic.name !== null)
      topic.topicAuthorizedOperations = call.screen?.operations?.(topic.name!) ?? TOPIC_OPERATIONS;
  }
  hideUnreachableLeaders(
    topics,
    log.placement,
    call.session,
    call.version >= 6 ? ErrorCode.LISTENER_NOT_FOUND : undefined,
  );
  return topics;
}

function findAll(request: MetadataRequest, services: Services, call: Call): ReturnType<typeof keptListing> {
  const describeEach: Describe<TopicReply> = (topics) =>
    finish(
      topics.map((topic) => describe(topic, services)),
      request,
      services,
      call,
    );
  const build = (): Promise<EncodedList<TopicReply>> =>
    listAll(MetadataResponseTopicsItem, describeEach, services, call);
  // A gateway may not have heard of another's new topic yet.
  if (call.screen || isShared(services.log.placement)) return build();
  return keptListing(services.topics, call, request.includeTopicAuthorizedOperations, build);
}

function findCached(request: MetadataRequest, services: Services): TopicReply[] | undefined {
  if (request.topics!.length > BATCH_SIZE) return undefined;
  const found = new Set(request.topics!.map(({ name }) => services.topics.cached(name!)));
  return found.has(undefined) ? undefined : Array.from(found, (topic) => describe(topic!, services));
}

/** As in Kafka, one id in a request means that its names are ignored. */
function findByIds(request: MetadataRequest, services: Services): Promise<TopicReply[]> {
  const ids = new Set(request.topics!.map(({ topicId }) => topicId));
  ids.delete(ZERO_UUID);
  return mapInBatches([...ids], async (topicId) => {
    const found = await services.topics.byId(topicId).catch(outageCode);
    if (typeof found === 'object') return describe(found, services);
    return { errorCode: found ?? ErrorCode.UNKNOWN_TOPIC_ID, name: null, topicId };
  });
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
  return mapInBatches([...new Set(request.topics!.map(({ name }) => name!))], (name) =>
    find(name).catch((error: unknown) => missing(name, outageCode(error))),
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

function describe(topic: ListedTopic, services: Services): TopicReply {
  const { id, name, partitionCount } = topic;
  return {
    name,
    topicId: id,
    isInternal: topic.internal,
    partitions: describePartitions(topic, 0, partitionCount, services),
  };
}

export function describePartitions(
  topic: ListedTopic,
  start: number,
  end: number,
  { log }: Services,
): PartitionReply[] {
  let replicas: number[] = [];
  const partitions: PartitionReply[] = [];
  for (let partitionIndex = start; partitionIndex < end; partitionIndex++) {
    const { nodeId, epoch } = log.placement.leaderOf(topic, partitionIndex);
    // The leader is the only replica. Neighbours with the same one share the list.
    if (replicas[0] !== nodeId) replicas = nodeId < 0 ? [] : [nodeId];
    const errorCode = nodeId < 0 ? ErrorCode.LEADER_NOT_AVAILABLE : ErrorCode.NONE;
    partitions.push({
      errorCode,
      partitionIndex,
      leaderId: nodeId,
      leaderEpoch: epoch,
      replicaNodes: replicas,
      isrNodes: replicas,
    });
  }
  return partitions;
}
