import { setImmediate as nextTurn } from 'node:timers/promises';
import { chunks } from '../../../catalog/plain.ts';
import type { TopicOffsets, TopicQuery } from '../../../coordinator/offsets/fetch.ts';
import type { FetchOptions } from '../../../coordinator/offsets/offsets.ts';
import { ErrorCode } from '../../../protocol/errors.ts';
import { OffsetFetch, type OffsetFetchRequestGroupsTopics } from '../../../protocol/generated/messages.ts';
import type { OffsetFetchResponseGroupsTopics } from '../../../protocol/generated/messages.ts';
import { ZERO_UUID } from '../../../protocol/uuid.ts';
import { BATCH_SIZE } from '../../../system/batches.ts';
import { defineHandler, type Services } from '../../handler.ts';
import { refused } from './refused.ts';

type TopicReply = OffsetFetchResponseGroupsTopics;
type Query = TopicQuery & { topicId?: string };

/** A request can name the same offsets again and again. Groups past this much reply are refused. */
const MAX_REPLY_BYTES = 64 * 1024 * 1024;
const PARTITION_REPLY_BYTES = 20;
/** A reply is not counted as memory until it is whole. So only one this small for each group lets others go first. */
const PAUSED_GROUP_BYTES = 200;
const NO_OFFSET = { committedOffset: -1n, committedLeaderEpoch: -1, metadata: '' };

/** Before v8 a request names one group, and before v2 only a partition can carry an error. */
export const offsetFetch = defineHandler(OffsetFetch, [0, 10], async (request, services, { version }) => {
  const { requireStable } = request;
  let bytesLeft = MAX_REPLY_BYTES;
  const answer = async (read: () => Promise<TopicReply[]>): Promise<{ topics: TopicReply[]; errorCode: ErrorCode }> => {
    try {
      const topics = bytesLeft < 0 ? [] : await read();
      bytesLeft -= replyBytes(topics);
      return bytesLeft < 0
        ? { topics: [], errorCode: ErrorCode.INVALID_REQUEST }
        : { topics, errorCode: ErrorCode.NONE };
    } catch (error) {
      return { topics: [], ...refused(error) };
    }
  };
  const byName = async (groupId: string, queries: TopicQuery[] | null, options: FetchOptions): Promise<TopicReply[]> =>
    (await services.groups.offsets.fetch(groupId, queries, options)).map((found) => topicReply(found));

  if (version < 8) {
    const reply = await answer(() => byName(request.groupId, request.topics, { requireStable }));
    if (version >= 2 || !reply.errorCode) return reply;
    return { topics: request.topics?.map((query) => failedTopic(query, reply.errorCode)) };
  }
  const replies = [];
  for (const { groupId, topics, memberId, memberEpoch } of request.groups) {
    const options = { requireStable, fetcher: { memberId, memberEpoch } };
    const read = (): Promise<TopicReply[]> =>
      version >= 10 && topics ? byId(groupId, topics, options, services) : byName(groupId, topics, options);
    replies.push({ groupId, ...(await answer(read)) });
    const count = replies.length;
    if (count % BATCH_SIZE === 0 && MAX_REPLY_BYTES - bytesLeft <= count * PAUSED_GROUP_BYTES) await nextTurn();
  }
  return { groups: replies };
});

async function byId(
  groupId: string,
  asked: OffsetFetchRequestGroupsTopics[],
  options: FetchOptions,
  services: Services,
): Promise<TopicReply[]> {
  const known: Query[] = [];
  const unknown: TopicReply[] = [];
  for (const some of chunks(asked)) {
    const topics = await Promise.all(some.map(({ topicId }) => services.topics.byId(topicId)));
    some.forEach((query, index) => {
      const topic = topics[index];
      if (topic) known.push({ name: topic.name, topicId: topic.id, partitionIndexes: query.partitionIndexes });
      else unknown.push(failedTopic(query, ErrorCode.UNKNOWN_TOPIC_ID));
    });
  }
  const found = await services.groups.offsets.fetch(groupId, known, options);
  return [...found.map((offsets, index) => topicReply(offsets, known[index]!.topicId)), ...unknown];
}

function topicReply({ name, partitions }: TopicOffsets, topicId = partitions[0]?.committed?.topicId): TopicReply {
  return {
    name,
    topicId: topicId ?? ZERO_UUID,
    partitions: partitions.map(({ partitionIndex, committed, isUnstable }) => ({
      partitionIndex,
      errorCode: isUnstable ? ErrorCode.UNSTABLE_OFFSET_COMMIT : ErrorCode.NONE,
      ...(committed && !isUnstable
        ? {
            committedOffset: committed.offset,
            committedLeaderEpoch: committed.leaderEpoch,
            metadata: committed.metadata,
          }
        : NO_OFFSET),
    })),
  };
}

export function failedTopic({ name, topicId = ZERO_UUID, partitionIndexes }: Query, errorCode: ErrorCode): TopicReply {
  return {
    name,
    topicId,
    partitions: partitionIndexes.map((partitionIndex) => ({ partitionIndex, errorCode, ...NO_OFFSET })),
  };
}

function replyBytes(topics: readonly TopicReply[]): number {
  let sizeBytes = 0;
  for (const { name, partitions } of topics) {
    sizeBytes += name.length;
    for (const { metadata } of partitions) sizeBytes += PARTITION_REPLY_BYTES + (metadata?.length ?? 0);
  }
  return sizeBytes;
}
