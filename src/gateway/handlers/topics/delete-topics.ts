import { ErrorCode, KafkaError } from '../../../protocol/errors.ts';
import { DeleteTopics, type DeleteTopicsRequestTopics as Wanted } from '../../../protocol/generated/messages.ts';
import { ZERO_UUID } from '../../../protocol/uuid.ts';
import { isInternalTopic } from '../../../storage/internal-topics.ts';
import type { Topic, Topics } from '../../../storage/topics.ts';
import { defineHandler } from '../../handler.ts';
import { forEachDistinct, refused, type Outcome } from '../outcome.ts';
import { mutator, type Mutate } from './mutation.ts';
import { repeatedTopic, unknownTopic } from './rules.ts';

const FIRST_WITH_QUOTA_ERROR = 5;

export const deleteTopics = defineHandler(DeleteTopics, [0, 6], async (request, { topics }, call) => {
  const mutate = mutator(call, FIRST_WITH_QUOTA_ERROR);
  const asked = call.version >= 6 ? request.topics : request.topicNames.map((name) => ({ name, topicId: ZERO_UUID }));
  let unclearCount = 0;
  const found = await forEachDistinct(
    asked,
    (wanted) => (isUnclear(wanted) ? `${unclearCount++}` : `${wanted.topicId}:${wanted.name}`),
    (wanted, isRepeated) =>
      find(wanted, isRepeated, topics).catch((error: unknown) => ({ ...wanted, ...refused(error) })),
  );
  // A topic given once by name and once by id is a repeat too, which shows only now.
  const deleted = await forEachDistinct(
    found.filter((each) => 'id' in each),
    ({ id }) => id,
    async (topic, isRepeated) => ({
      name: topic.name,
      topicId: topic.id,
      ...(await remove(topic, isRepeated, topics, mutate).catch(refused)),
    }),
  );
  return { responses: [...deleted, ...found.filter((each) => 'topicId' in each)] };
});

/** Kafka refuses each such entry, even one that repeats another. */
export function isUnclear({ name, topicId }: Wanted): boolean {
  return (name === null) === (topicId === ZERO_UUID);
}

async function find({ name, topicId }: Wanted, isRepeated: boolean, topics: Topics): Promise<Topic> {
  if (isUnclear({ name, topicId })) {
    throw new KafkaError(ErrorCode.INVALID_REQUEST, "Give either a topic's name or its id.");
  }
  if (isRepeated) throw repeatedTopic();
  const topic = await (name === null ? topics.byId(topicId) : topics.byName(name));
  if (topic) return topic;
  throw name === null ? new KafkaError(ErrorCode.UNKNOWN_TOPIC_ID, 'No topic has this id.') : unknownTopic();
}

async function remove(topic: Topic, isRepeated: boolean, topics: Topics, mutate: Mutate): Promise<Outcome> {
  if (isRepeated) throw repeatedTopic();
  if (isInternalTopic(topic.name)) {
    const message = `Topic '${topic.name}' holds the broker's own state, and cannot be deleted.`;
    throw new KafkaError(ErrorCode.INVALID_REQUEST, message);
  }
  await mutate(topic.partitionCount);
  await topics.delete(topic);
  return {};
}
