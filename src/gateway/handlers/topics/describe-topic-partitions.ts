import { ErrorCode } from '../../../protocol/errors.ts';
import {
  DescribeTopicPartitions,
  type DescribeTopicPartitionsResponseTopicsInput as TopicReply,
} from '../../../protocol/generated/messages.ts';
import { topicNameFault } from '../../../storage/topic-name.ts';
import type { Topic, Topics } from '../../../storage/topics.ts';
import { hideUnreachableLeaders } from '../../addresses.ts';
import { defineHandler, type Call, type Services } from '../../handler.ts';
import { TOPIC_OPERATIONS } from '../operations.ts';
import { describePartitions } from './metadata.ts';

/** As Kafka's `max.request.partition.size.limit`. */
const MAX_PARTITIONS = 2000;

type Found = [name: string, topic: Topic | undefined];

/** Pages through topics in the order of their names. A cursor names the first partition that a reply has left out. */
export const describeTopicPartitions = defineHandler(
  DescribeTopicPartitions,
  [0, 0],
  async (request, services, call) => {
    const names = new Set(request.topics.map(({ name }) => name));
    const cursor = request.cursor ?? { topicName: '', partitionIndex: 0 };
    if (cursor.partitionIndex < 0 || (request.cursor && names.size > 0 && !names.has(cursor.topicName))) {
      return { topics: request.topics.map(({ name }) => ({ name, errorCode: ErrorCode.INVALID_REQUEST })) };
    }
    let room = Math.max(Math.min(request.responsePartitionLimit, MAX_PARTITIONS), 1);
    // Every topic has a partition, so this many fill the page and set the next cursor, even if the first is used up.
    const candidates =
      names.size > 0
        ? lookUp([...names].filter((name) => name >= cursor.topicName).sort(), services.topics)
        : listFrom(cursor.topicName, room + 3, services.topics);

    const topics: TopicReply[] = [];
    for await (const [topicName, topic] of candidates) {
      if (call.screen?.sees?.(topicName) === false) continue;
      if (room === 0) return { topics, nextCursor: { topicName, partitionIndex: 0 } };
      if (!topic) {
        const errorCode =
          ErrorCode[topicNameFault(topicName) ? 'INVALID_TOPIC_EXCEPTION' : 'UNKNOWN_TOPIC_OR_PARTITION'];
        topics.push({ name: topicName, errorCode, topicAuthorizedOperations: TOPIC_OPERATIONS });
        continue;
      }
      const start = topicName === cursor.topicName ? Math.min(cursor.partitionIndex, topic.partitionCount) : 0;
      const end = Math.min(start + room, topic.partitionCount);
      topics.push(describe(topic, start, end, services, call));
      if (end < topic.partitionCount) return { topics, nextCursor: { topicName, partitionIndex: end } };
      room -= end - start;
    }
    return { topics };
  },
);

/** It reads on past the first `count` only if the client does not see some of them. */
async function* listFrom(name: string, count: number, topics: Topics): AsyncGenerator<Found> {
  for (; ; count = MAX_PARTITIONS) {
    const some = await topics.from(name, count);
    const next = some.length === count ? some.pop() : undefined;
    yield* some.map((topic): Found => [topic.name, topic]);
    if (!next) return;
    ({ name } = next);
  }
}

/** Clients name all the topics that are left in each request, so only those that a page reaches are looked up. */
async function* lookUp(names: string[], topics: Topics): AsyncGenerator<Found> {
  for (let at = 0; at < names.length; at += MAX_PARTITIONS) {
    const some = names.slice(at, at + MAX_PARTITIONS);
    yield* await Promise.all(some.map(async (name): Promise<Found> => [name, await topics.byName(name)]));
  }
}

function describe(topic: Topic, start: number, end: number, services: Services, call: Call): TopicReply {
  const { name, id, internal } = topic;
  const partitions = describePartitions(topic, start, end, services).map((partition) => ({
    ...partition,
    eligibleLeaderReplicas: [],
    lastKnownElr: [],
  }));
  hideUnreachableLeaders([{ partitions }], services.log.placement, call.session);
  return { name, topicId: id, isInternal: internal, partitions, topicAuthorizedOperations: TOPIC_OPERATIONS };
}
