import { ErrorCode } from '../../../protocol/errors.ts';
import type * as api from '../../../protocol/generated/messages.ts';
import { ZERO_UUID } from '../../../protocol/uuid.ts';
import { Operation, ResourceType } from '../../../security/access.ts';
import { isInternalTopic } from '../../../storage/internal-topics.ts';
import { lookupOf } from '../../handlers/topics/metadata.ts';
import type { Gate } from '../gate.ts';
import type { Rule } from '../row.ts';

type MetadataRule = Rule<api.MetadataRequest, api.MetadataResponseInput>;
type TopicReply = api.MetadataResponseTopicsInput;

const errorCode = ErrorCode.TOPIC_AUTHORIZATION_FAILED;
/** Gets the brokers without a look at any topic, where an empty list would mean all of them in v0. */
const NO_TOPIC = { name: '', topicId: ZERO_UUID };
const ABSENT: readonly unknown[] = [ErrorCode.UNKNOWN_TOPIC_OR_PARTITION, ErrorCode.INVALID_TOPIC_EXCEPTION];

function withOperations(topic: TopicReply, gate: Gate): TopicReply {
  if (topic.topicAuthorizedOperations === undefined) return topic;
  return { ...topic, topicAuthorizedOperations: gate.operations(ResourceType.topic, topic.name!) };
}

/** A topic that the client may not create is looked up in a request of its own, which creates none. */
const byNames: MetadataRule = async (request, gate, next) => {
  const creates = request.allowAutoTopicCreation && gate.services.settings.autoCreateTopics;
  const isChecked = creates && !gate.may(ResourceType.cluster, Operation.create);
  const free: api.MetadataRequestTopics[] = [];
  const existing: typeof free = [];
  const hidden: TopicReply[] = [];
  for (const [name, topic] of new Map(request.topics!.map((each) => [each.name!, each]))) {
    if (gate.onTopic(Operation.describe, name)) hidden.push({ errorCode, name });
    else if (isChecked && !gate.may(ResourceType.topic, Operation.create, name)) existing.push(topic);
    else free.push(topic);
  }
  const ask = async (topics: typeof free, allowAutoTopicCreation: boolean): Promise<api.MetadataResponseInput> =>
    (await next({ ...request, topics: topics.length > 0 ? topics : [NO_TOPIC], allowAutoTopicCreation }))!;
  const reply = await ask(existing, false);
  const found = existing.length > 0 ? reply.topics! : [];
  const created = free.length > 0 ? (await ask(free, creates)).topics! : [];
  const judged = found.map((topic) => {
    const name = topic.name!;
    const isDenied = ABSENT.includes(topic.errorCode) && gate.onTopic(Operation.create, name);
    return isDenied ? { errorCode, name, isInternal: isInternalTopic(name) } : topic;
  });
  return { ...reply, topics: [...[...created, ...judged].map((topic) => withOperations(topic, gate)), ...hidden] };
};

const byIds: MetadataRule = async (request, gate, next) => {
  const reply = (await next(request))!;
  const topics = reply.topics!.map((topic) => {
    if (topic.name === null) return topic;
    if (!gate.onTopic(Operation.describe, topic.name!)) return withOperations(topic, gate);
    return { errorCode: ErrorCode.UNKNOWN_TOPIC_ID, name: null, topicId: topic.topicId };
  });
  return { ...reply, topics };
};

const all: MetadataRule = (request, gate, next) => {
  gate.call.screen = {
    sees: (name) => gate.sees(name),
    operations: (name) => gate.operations(ResourceType.topic, name),
  };
  return next(request);
};

export const metadata: MetadataRule = async (request, gate, next) => {
  const lookup = lookupOf(request, gate.call.version);
  if (lookup === 'invalid') return next(request);
  const reply = await { names: byNames, ids: byIds, all }[lookup](request, gate, next);
  return request.includeClusterAuthorizedOperations
    ? { ...reply, clusterAuthorizedOperations: gate.clusterOperations }
    : reply;
};
