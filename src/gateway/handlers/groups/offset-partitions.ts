import type { PartitionCommit } from '../../../coordinator/offsets/commit.ts';
import { ErrorCode } from '../../../protocol/errors.ts';
import type { OffsetCommitResponseTopics } from '../../../protocol/generated/messages.ts';
import { ZERO_UUID } from '../../../protocol/uuid.ts';
import type { Topic } from '../../../storage/topics.ts';
import type { Services } from '../../handler.ts';
import { refused } from './refused.ts';

interface Asked<Partition> {
  name: string;
  topicId?: string;
  partitions: Partition[];
}

/** Answers for the partitions that do not exist, and has `act` give the outcome of each of the others, if any. */
export async function forKnownPartitions<Partition extends { partitionIndex: number }>(
  asked: Asked<Partition>[],
  { topics, log }: Services,
  byId: boolean,
  act: (known: { topic: Topic; partition: Partition }[]) => Promise<ErrorCode[]>,
): Promise<OffsetCommitResponseTopics[]> {
  const replies: OffsetCommitResponseTopics[] = [];
  const known: { topic: Topic; partition: Partition }[] = [];
  /** The part of the reply for each of `known`. */
  const results: { errorCode: number }[] = [];
  let isSettled = false;
  for (const { name, topicId = ZERO_UUID, partitions } of asked) {
    let topic: Topic | undefined;
    let errorCode: ErrorCode = ErrorCode.UNKNOWN_TOPIC_OR_PARTITION;
    try {
      topic = await (byId ? topics.byId(topicId) : topics.byName(name));
      if (!topic && byId) errorCode = ErrorCode.UNKNOWN_TOPIC_ID;
    } catch (error) {
      ({ errorCode } = refused(error));
    }
    // The client may know of new partitions before this gateway does.
    const count = topic?.partitionCount ?? Infinity;
    if (!isSettled && partitions.some(({ partitionIndex }) => partitionIndex >= count)) {
      await log.placement.settle();
      isSettled = true;
    }
    const reply: OffsetCommitResponseTopics = { name, topicId, partitions: [] };
    for (const partition of partitions) {
      const result = { partitionIndex: partition.partitionIndex, errorCode };
      reply.partitions.push(result);
      if (!topic || result.partitionIndex < 0 || result.partitionIndex >= topic.partitionCount) continue;
      known.push({ topic, partition });
      results.push(result);
    }
    if (!topic || partitions.length > 0) replies.push(reply);
  }
  (await act(known)).forEach((outcome, index) => (results[index]!.errorCode = outcome));
  return replies;
}

/** A commit that names nothing that exists does not reach its group. */
export function commitKnown(
  asked: Asked<PartitionCommit['partition']>[],
  services: Services,
  byId: boolean,
  commit: (offsets: PartitionCommit[]) => Promise<ErrorCode[]>,
): Promise<OffsetCommitResponseTopics[]> {
  return forKnownPartitions(asked, services, byId, async (offsets) => (offsets.length > 0 ? commit(offsets) : []));
}
