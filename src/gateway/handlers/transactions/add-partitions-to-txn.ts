import { findPeerTopic } from '../../../coordinator/peers/topic-names.ts';
import type { TopicPartitions } from '../../../coordinator/transactions/enlist.ts';
import type { Transactions } from '../../../coordinator/transactions/transactions.ts';
import { ErrorCode } from '../../../protocol/errors.ts';
import { AddPartitionsToTxn } from '../../../protocol/generated/messages.ts';
import type { AddPartitionsToTxnRequestTransactions } from '../../../protocol/generated/messages.ts';
import type { AddPartitionsToTxnResponseResultsByTopicV3AndBelow } from '../../../protocol/generated/messages.ts';
import { defineHandler, type Services } from '../../handler.ts';
import { fencedCode } from './codes.ts';
import { additions } from '../../refusals.ts';

type Addition = AddPartitionsToTxnRequestTransactions;
type TopicResult = AddPartitionsToTxnResponseResultsByTopicV3AndBelow;
type Result = { transactionalId: string; topicResults: TopicResult[] };

/** From v4 on it is what Kafka's brokers send each other: many transactions at once, some only to be checked. */
export const addPartitionsToTxn = defineHandler(AddPartitionsToTxn, [0, 5], async (request, services, call) => {
  const { version } = call;
  if (version < 4) {
    const addition = {
      transactionalId: request.v3AndBelowTransactionalId,
      producerId: request.v3AndBelowProducerId,
      producerEpoch: request.v3AndBelowProducerEpoch,
      topics: request.v3AndBelowTopics,
      verifyOnly: false,
    };
    return { resultsByTopicV3AndBelow: await add(addition, services, version) };
  }
  if (services.peerSessions.of(call.signal)) {
    call.admitNext();
    return { resultsByTransaction: await Promise.all(request.transactions.map((each) => addForPeer(each, services))) };
  }
  const resultsByTransaction = [];
  for (const addition of request.transactions) {
    const topicResults = await add(addition, services, version);
    resultsByTransaction.push({ transactionalId: addition.transactionalId, topicResults });
  }
  return { resultsByTransaction };
});

async function addForPeer(addition: Addition, { topics, log, transactions }: Services): Promise<Result> {
  const { transactionalId, verifyOnly } = addition;
  const asked: TopicPartitions[] = [];
  for (const { name, partitions } of addition.topics) {
    const topic = await findPeerTopic({ topics, placement: log.placement }, name, partitions);
    if (!topic) {
      return { transactionalId, topicResults: additions(addition.topics, () => ErrorCode.UNKNOWN_TOPIC_OR_PARTITION) };
    }
    asked.push({ name: topic.name, partitions });
  }
  if (verifyOnly) return { transactionalId, topicResults: await check(addition, asked, transactions) };
  const code = await transactions.enlistForPeer(addition, asked);
  return { transactionalId, topicResults: additions(asked, () => code) };
}

async function add(addition: Addition, { topics, transactions }: Services, version: number): Promise<TopicResult[]> {
  const asked = addition.topics;
  const counts = new Map<string, number>();
  for (const { name } of asked) counts.set(name, (await topics.byName(name))?.partitionCount ?? 0);
  const exists = (name: string, index: number): boolean => index >= 0 && index < counts.get(name)!;
  if (!asked.every(({ name, partitions }) => partitions.every((index) => exists(name, index)))) {
    const { OPERATION_NOT_ATTEMPTED, UNKNOWN_TOPIC_OR_PARTITION } = ErrorCode;
    return additions(asked, (name, index) =>
      exists(name, index) ? OPERATION_NOT_ATTEMPTED : UNKNOWN_TOPIC_OR_PARTITION,
    );
  }
  if (addition.verifyOnly) return check(addition, asked, transactions);
  const code = await transactions.enlist(addition, asked, version >= 4);
  return additions(asked, () => fencedCode(code, version >= 2));
}

async function check(addition: Addition, asked: TopicPartitions[], transactions: Transactions): Promise<TopicResult[]> {
  const claims = asked.flatMap(({ name, partitions }) =>
    partitions.map((partition) => ({ ...addition, topic: name, partition })),
  );
  const codes = await transactions.check(addition.transactionalId, claims);
  let position = 0;
  const named = asked.filter(({ partitions }) => partitions.length > 0);
  return additions(named, () => (typeof codes === 'number' ? codes : codes[position++]!));
}
