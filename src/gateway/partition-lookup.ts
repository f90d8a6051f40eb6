// Finds the partitions that a request names.
import { ErrorCode } from '../protocol/errors.ts';
import type { Partition } from '../storage/partition.ts';
import type { Topic } from '../storage/topics.ts';
import type { Services } from './handler.ts';

/** Newer versions name a topic by its id. */
export interface TopicRef {
  key: string;
  isId: boolean;
}

/** A partition, or the error that stands for it. */
export type Found = Partition | ErrorCode;

export function cachedTopic({ topics }: Services, { key, isId }: TopicRef): Topic | undefined {
  return isId ? topics.cachedById(key) : topics.cached(key);
}

export function unknownTopic({ isId }: TopicRef): ErrorCode {
  return isId ? ErrorCode.UNKNOWN_TOPIC_ID : ErrorCode.UNKNOWN_TOPIC_OR_PARTITION;
}

/** Loads a topic and some of its partitions. Use the result at once, since an idle partition is dropped again. */
export async function loadPartitions(
  { topics, log }: Services,
  ref: TopicRef,
  indexes: number[],
): Promise<(index: number) => Found> {
  const topic = await (ref.isId ? topics.byId(ref.key) : topics.byName(ref.key));
  if (topic) await log.partitions.load(topic, indexes);
  return (index) => {
    if (!topic || topic.deleted) return unknownTopic(ref);
    return log.partitions.loaded(topic, index) ?? ErrorCode.UNKNOWN_TOPIC_OR_PARTITION;
  };
}

/** Refuses a client whose idea of the leader's epoch, if it has one, is not this broker's. */
export function withEpoch(found: Found, clientEpoch: number): Found {
  if (typeof found === 'number' || clientEpoch === -1 || clientEpoch === found.leaderEpoch) return found;
  return clientEpoch < found.leaderEpoch ? ErrorCode.FENCED_LEADER_EPOCH : ErrorCode.UNKNOWN_LEADER_EPOCH;
}
