// Finds the partitions that a request names.
import { ErrorCode } from '../protocol/errors.ts';
import { absenceCode } from '../storage/log.ts';
import type { Partition } from '../storage/partition.ts';
import type { Topic } from '../storage/topics.ts';
import { isFailure } from '../system/errors.ts';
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

/**
 * Loads a topic and some of its partitions. Use the result at once, since an idle partition is dropped again.
 * `clientEpochs` has the leader epoch that the client names for each of `indexes`.
 */
export async function loadPartitions(
  { topics, log }: Services,
  ref: TopicRef,
  indexes: number[],
  clientEpochs?: number[],
): Promise<(index: number) => Found> {
  try {
    const topic = await (ref.isId ? topics.byId(ref.key) : topics.byName(ref.key));
    if (!topic) return () => unknownTopic(ref);
    const isNews = (index: number, position: number): boolean =>
      index >= topic.partitionCount || (index >= 0 && (clientEpochs?.[position] ?? -1) > log.epochOf(topic, index));
    if (indexes.some(isNews)) await log.placement.settle();
    await log.partitions.load(topic, indexes);
    return (index) =>
      topic.deleted ? unknownTopic(ref) : (log.partitions.loaded(topic, index) ?? absenceCode(topic, index));
  } catch (error) {
    if (!isFailure(error, 'unavailable')) throw error;
    // The catalog is away. Every client and version tries again after this code, and asks around first.
    return () => ErrorCode.NOT_LEADER_OR_FOLLOWER;
  }
}

/** Refuses a client whose idea of the leader's epoch, if it has one, is not this broker's. */
export function withEpoch(found: Found, clientEpoch: number): Found {
  if (typeof found === 'number' || clientEpoch === -1 || clientEpoch === found.leaderEpoch) return found;
  return clientEpoch < found.leaderEpoch ? ErrorCode.FENCED_LEADER_EPOCH : ErrorCode.UNKNOWN_LEADER_EPOCH;
}
