import { ErrorCode } from '../../../protocol/errors.ts';
import { DeleteRecords } from '../../../protocol/generated/messages.ts';
import { messageOf } from '../../../system/errors.ts';
import { defineHandler, type Services } from '../../handler.ts';
import { loadPartitions, type Found } from '../../partition-lookup.ts';

const UP_TO_THE_END = -1;

interface Outcome {
  errorCode: ErrorCode;
  lowWatermark: number;
}

async function deleteBefore(found: Found, asked: number, { log, logger }: Services): Promise<Outcome> {
  const refuse = (errorCode: ErrorCode): Outcome => ({ errorCode, lowWatermark: -1 });
  if (typeof found === 'number') return refuse(found);
  const { internal, settings } = found.topic;
  if (internal) return refuse(ErrorCode.INVALID_TOPIC_EXCEPTION);
  if (settings.compacted && !settings.deletes) return refuse(ErrorCode.POLICY_VIOLATION);
  const offset = asked === UP_TO_THE_END ? found.durableOffset : asked;
  if (offset < 0 || offset > found.durableOffset) return refuse(ErrorCode.OFFSET_OUT_OF_RANGE);
  try {
    return { errorCode: ErrorCode.NONE, lowWatermark: await log.deleteBefore(found, offset) };
  } catch (error) {
    logger.error(`Deleting records of ${found.topic.name} failed. ${messageOf(error)}`);
    return refuse(ErrorCode.KAFKA_STORAGE_ERROR);
  }
}

/** As in Kafka, of two entries for one partition the last counts. The reply comes once the new start is durable. */
export const deleteRecords = defineHandler(DeleteRecords, [0, 2], async (request, services) => {
  const byTopic = new Map<string, Map<number, number>>();
  for (const { name, partitions } of request.topics) {
    const offsets = byTopic.get(name) ?? new Map<number, number>();
    for (const { partitionIndex, offset } of partitions) byTopic.set(name, offsets.set(partitionIndex, offset));
  }
  const topics = Array.from(byTopic, async ([name, offsets]) => {
    const find = await loadPartitions(services, { key: name, isId: false }, [...offsets.keys()]);
    const partitions = Array.from(offsets, async ([partitionIndex, offset]) => ({
      partitionIndex,
      ...(await deleteBefore(find(partitionIndex), offset, services)),
    }));
    return { name, partitions: await Promise.all(partitions) };
  });
  return { topics: await Promise.all(topics) };
});
