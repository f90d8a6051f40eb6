import type { ProducerRow } from '../../../catalog/rows.ts';
import { ErrorCode } from '../../../protocol/errors.ts';
import { DescribeProducers } from '../../../protocol/generated/messages.ts';
import type { DescribeProducersResponseTopicsPartitionsActiveProducers } from '../../../protocol/generated/messages.ts';
import { lastSequenceOf } from '../../../storage/producer-state.ts';
import { topicNameFault } from '../../../storage/topic-name.ts';
import { defineHandler } from '../../handler.ts';
import { loadPartitions } from '../../partition-lookup.ts';
import { MAX_REPLY_ENTRIES } from './reply-limit.ts';

export const describeProducers = defineHandler(DescribeProducers, [0, 0], async (request, services) => {
  const topics = [];
  let entriesLeft = MAX_REPLY_ENTRIES;
  for (const { name, partitionIndexes } of request.topics) {
    const find = await loadPartitions(services, { key: name, isId: false }, partitionIndexes);
    const fault = topicNameFault(name);
    const partitions = partitionIndexes.map((partitionIndex) => {
      if (fault) return { partitionIndex, errorCode: ErrorCode.INVALID_TOPIC_EXCEPTION, errorMessage: fault };
      const found = entriesLeft < 0 ? ErrorCode.INVALID_REQUEST : find(partitionIndex);
      if (typeof found === 'number') return { partitionIndex, errorCode: found };
      const activeProducers = Array.from(found.knownProducers?.all.values() ?? [], describe);
      entriesLeft -= activeProducers.length;
      return { partitionIndex, activeProducers };
    });
    topics.push({ name, partitions });
  }
  await services.log.appender.synced();
  return { topics };
});

function describe(producer: ProducerRow): DescribeProducersResponseTopicsPartitionsActiveProducers {
  return {
    producerId: producer.producerId,
    producerEpoch: producer.epoch,
    lastSequence: lastSequenceOf(producer),
    lastTimestamp: producer.batches.at(-1)?.[3] ?? producer.writtenAtMs,
    coordinatorEpoch: producer.coordinatorEpoch,
    currentTxnStartOffset: producer.transactionStart,
  };
}
