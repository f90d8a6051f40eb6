import { ErrorCode } from '../../../protocol/errors.ts';
import * as api from '../../../protocol/generated/messages.ts';
import { Operation, ResourceType } from '../../../security/access.ts';
import { topicNameFault } from '../../../storage/topic-name.ts';
import { isUnclear } from '../../handlers/topics/delete-topics.ts';
import { unknownTopic } from '../../handlers/topics/rules.ts';
import { whyOr } from '../../outage.ts';
import * as refuse from '../../refusals.ts';
import { DENIED, type Gate, type Verdict } from '../gate.ts';
import { byParts, edited, row, type Row, type Rule } from '../row.ts';
import { metadata } from './metadata.ts';

const { TOPIC_AUTHORIZATION_FAILED, REQUEST_TIMED_OUT, INVALID_REQUEST } = ErrorCode;
const UNKNOWN = refuse.whyOf(unknownTopic());

type Created = api.CreateTopicsResponseTopicsInput;

async function screenCreated(topic: Created, gate: Gate): Promise<Created> {
  const name = topic.name!;
  if (topic.configs && !gate.may(ResourceType.topic, Operation.describeConfigs, name)) {
    return { name, topicId: topic.topicId, errorMessage: null, topicConfigErrorCode: TOPIC_AUTHORIZATION_FAILED };
  }
  if (topic.errorCode !== ErrorCode.INVALID_TOPIC_EXCEPTION || topicNameFault(name)) return topic;
  // The name collides with another, which the message gives.
  const other = await gate.services.topics.colliding(name).catch(() => undefined);
  return other !== undefined && gate.sees(other) ? topic : { ...topic, errorMessage: 'This name is not available.' };
}

/** Whoever may describe a topic may learn that there is none to delete. */
async function judgeDeletion(name: string, gate: Gate): Promise<Verdict> {
  const verdict = gate.onTopic(Operation.describe, name) ?? gate.onTopic(Operation.delete, name);
  if (!verdict || !gate.sees(name)) return verdict;
  return gate.services.topics.byName(name).then(
    (topic) => (topic ? verdict : UNKNOWN),
    (error: unknown) => whyOr(REQUEST_TIMED_OUT, error),
  );
}

type DeleteRule = Rule<api.DeleteTopicsRequest, api.DeleteTopicsResponseInput>;

const deleteByNames: DeleteRule = byParts({
  lists: ['topicNames', 'responses'],
  topicOf: (name) => name,
  judge: judgeDeletion,
  refuse: refuse.deleteTopics,
});

const deleteByNamesOrIds: DeleteRule = byParts({
  lists: ['topics', 'responses'],
  topicOf: (topic) => (isUnclear(topic) ? topic : `${topic.topicId}:${topic.name}`),
  judge({ name, topicId }, gate) {
    // The handler refuses it.
    if (isUnclear({ name, topicId })) return undefined;
    return name === null ? gate.onTopicId(Operation.delete, topicId, REQUEST_TIMED_OUT) : judgeDeletion(name, gate);
  },
  refuse: refuse.deleteTopics,
});

export const TOPIC_ROWS: readonly Row[] = [
  row(api.Metadata, metadata),
  // The handler fills its page with what the client sees, so that no cursor names another topic.
  row(api.DescribeTopicPartitions, async (request, gate, next) => {
    gate.call.screen = { sees: (name) => gate.sees(name) };
    const reply = (await next(request))!;
    if (reply.topics!.some(({ errorCode }) => errorCode === INVALID_REQUEST)) return reply;
    const shown = reply.topics!.map((topic) => ({
      ...topic,
      topicAuthorizedOperations: gate.operations(ResourceType.topic, topic.name!),
    }));
    const hidden = [...new Set(request.topics.map(({ name }) => name))]
      .filter((name) => name >= (request.cursor?.topicName ?? '') && gate.onTopic(Operation.describe, name))
      .map((name) => ({ name, ...DENIED[ResourceType.topic] }));
    return { ...reply, topics: [...shown, ...hidden] };
  }),
  row(
    api.CreateTopics,
    edited(
      async ({ topics = [] }, gate) => ({ topics: await Promise.all(topics.map((each) => screenCreated(each, gate))) }),
      byParts({
        lists: ['topics', 'topics'],
        topicOf: ({ name }) => name,
        judge: ({ name }, gate) =>
          gate.may(ResourceType.cluster, Operation.create) ? undefined : gate.onTopic(Operation.create, name),
        refuse: refuse.createTopics,
      }),
    ),
  ),
  row(
    api.CreatePartitions,
    byParts({
      lists: ['topics', 'results'],
      topicOf: ({ name }) => name,
      judge: ({ name }, gate) => gate.onTopic(Operation.alter, name),
      refuse: refuse.createPartitions,
    }),
  ),
  row(api.DeleteTopics, (request, gate, next) => {
    if (gate.may(ResourceType.cluster, Operation.delete)) return next(request);
    return (gate.call.version < 6 ? deleteByNames : deleteByNamesOrIds)(request, gate, next);
  }),
];
