import type { PartitionCommit } from '../../../coordinator/offsets/commit.ts';
import { ErrorCode, refusal } from '../../../protocol/errors.ts';
import { OffsetCommit, type OffsetCommitResponseTopics } from '../../../protocol/generated/messages.ts';
import { defineHandler } from '../../handler.ts';

/** Kafka kept v0's offsets in ZooKeeper; here they are stored like any others. */
export const offsetCommit = defineHandler(OffsetCommit, [0, 10], async (request, { groups, topics }, { version }) => {
  const replies: OffsetCommitResponseTopics[] = [];
  const offsets: PartitionCommit[] = [];
  /** The part of the reply for each of `offsets`. */
  const results: { errorCode: number }[] = [];
  for (const { name, topicId, partitions } of request.topics) {
    const topic = await (version >= 10 ? topics.byId(topicId) : topics.byName(name));
    const errorCode = !topic && version >= 10 ? ErrorCode.UNKNOWN_TOPIC_ID : ErrorCode.UNKNOWN_TOPIC_OR_PARTITION;
    const reply: OffsetCommitResponseTopics = { name, topicId, partitions: [] };
    for (const partition of partitions) {
      const result = { partitionIndex: partition.partitionIndex, errorCode };
      reply.partitions.push(result);
      if (!topic || result.partitionIndex < 0 || result.partitionIndex >= topic.partitionCount) continue;
      offsets.push({ topic, partition });
      results.push(result);
    }
    if (!topic || partitions.length > 0) replies.push(reply);
  }
  if (offsets.length === 0) return { topics: replies };

  const { groupId, memberId, groupInstanceId, generationIdOrMemberEpoch: generation } = request;
  const outcomes = await groups.offsets
    .commit({ groupId, memberId, groupInstanceId, generation, version, offsets, retentionMs: request.retentionTimeMs })
    .catch((error: unknown) => offsets.map(() => refusal(error).code));
  outcomes.forEach((outcome, index) => {
    const isTooNew = outcome === ErrorCode.GROUP_ID_NOT_FOUND && version < 9;
    results[index]!.errorCode = isTooNew ? ErrorCode.ILLEGAL_GENERATION : outcome;
  });
  return { topics: replies };
});
