import { ErrorCode, refusal } from '../../../protocol/errors.ts';
import { DescribeTransactions } from '../../../protocol/generated/messages.ts';
import { defineHandler } from '../../handler.ts';
import { MAX_REPLY_ENTRIES } from './reply-limit.ts';

export const describeTransactions = defineHandler(DescribeTransactions, [0, 0], async (request, services) => {
  const transactionStates = [];
  let entriesLeft = MAX_REPLY_ENTRIES;
  for (const transactionalId of request.transactionalIds) {
    const found =
      transactionalId === '' || entriesLeft < 0
        ? ErrorCode.INVALID_REQUEST
        : await services.transactions.describe(transactionalId).catch((error: unknown) => refusal(error).code);
    if (typeof found !== 'object') {
      transactionStates.push({ transactionalId, errorCode: found ?? ErrorCode.TRANSACTIONAL_ID_NOT_FOUND });
      continue;
    }
    const topics = Array.from(found.partitions, ([topic, indexes]) => ({ topic, partitions: [...indexes] }));
    for (const { topic, partitions } of topics) entriesLeft -= topic.length + partitions.length;
    transactionStates.push({
      ...{ transactionalId, topics, producerId: found.producerId, producerEpoch: found.producerEpoch },
      transactionState: found.state,
      transactionTimeoutMs: found.timeoutMs,
      transactionStartTimeMs: found.startedAtMs,
    });
  }
  return { transactionStates };
});
