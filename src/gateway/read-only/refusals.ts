// How each request that would write is answered by a read-only broker. Clients retry none of these codes.
import { ErrorCode, KafkaError } from '../../protocol/errors.ts';
import type { Api } from '../../protocol/codec.ts';
import * as api from '../../protocol/generated/messages.ts';
import { ZERO_UUID } from '../../protocol/uuid.ts';
import type { Call, Handler, Services } from '../handler.ts';

export const READ_ONLY = 'This broker is read-only: it serves the archive of another. Send writes to that broker.';

const REFUSED = { errorCode: ErrorCode.POLICY_VIOLATION, errorMessage: READ_ONLY };
/** The one code on which every client gives up a transaction. */
const NO_TRANSACTIONS = { errorCode: ErrorCode.TRANSACTIONAL_ID_AUTHORIZATION_FAILED, errorMessage: READ_ONLY };
const NO_PRODUCER = { ...NO_TRANSACTIONS, producerId: -1, producerEpoch: -1 };
const TRANSACTION_KEY = 1;

/** Returns the refusal, or nothing for a request that only reads and so goes to the handler. */
export type Refuse<Request = unknown, Response = unknown> = (request: Request) => Response | undefined;

function refuse<Request, Response>(
  { key }: Api<Request, unknown, unknown, Response>,
  answer: Refuse<Request, NoInfer<Response>>,
): [number, Refuse] {
  return [key, answer as Refuse];
}

function refuseAll<Item>(items: Item[]): (Item & typeof REFUSED)[] {
  return items.map((item) => ({ ...item, ...REFUSED }));
}

function refuseAdditions(
  topics: { name: string; partitions: number[] }[],
): api.AddPartitionsToTxnResponseResultsByTopicV3AndBelow[] {
  const partitionErrorCode = NO_TRANSACTIONS.errorCode;
  return topics.map(({ name, partitions }) => ({
    name,
    resultsByPartition: partitions.map((partitionIndex) => ({ partitionIndex, partitionErrorCode })),
  }));
}

export const REFUSALS: ReadonlyMap<number, Refuse> = new Map([
  refuse(api.Produce, ({ acks, topicData }) => {
    // Closing the connection is the only way to tell such a producer.
    if (acks === 0) throw new KafkaError(REFUSED.errorCode, READ_ONLY);
    const responses = topicData.map(({ name, topicId, partitionData }) => ({
      name,
      topicId,
      partitionResponses: refuseAll(partitionData.map(({ index }) => ({ index, baseOffset: -1 }))),
    }));
    return { responses };
  }),
  refuse(api.DeleteRecords, ({ topics }) => ({
    topics: topics.map(({ name, partitions }) => ({
      name,
      partitions: refuseAll(partitions.map(({ partitionIndex }) => ({ partitionIndex, lowWatermark: -1 }))),
    })),
  })),
  refuse(api.CreateTopics, ({ topics }) => ({ topics: refuseAll(topics.map(({ name }) => ({ name }))) })),
  refuse(api.AlterUserScramCredentials, ({ deletions, upsertions }) => ({
    results: refuseAll(
      Array.from(new Set([...deletions, ...upsertions].map(({ name }) => name)), (user) => ({ user })),
    ),
  })),
  refuse(api.CreatePartitions, ({ topics }) => ({ results: refuseAll(topics) })),
  refuse(api.DeleteTopics, ({ topics, topicNames }) => ({
    responses: refuseAll([...topics, ...topicNames.map((name) => ({ name, topicId: ZERO_UUID }))]),
  })),
  refuse(api.AlterConfigs, ({ resources }) => ({ responses: refuseAll(resources) })),
  refuse(api.IncrementalAlterConfigs, ({ resources }) => ({ responses: refuseAll(resources) })),
  refuse(api.AlterClientQuotas, ({ entries }) => ({ entries: refuseAll(entries) })),
  refuse(api.FindCoordinator, ({ keyType, coordinatorKeys }) => {
    if (keyType !== TRANSACTION_KEY) return undefined;
    const none = { ...NO_TRANSACTIONS, nodeId: -1, host: '', port: -1 };
    return { ...none, coordinators: coordinatorKeys.map((key) => ({ key, ...none })) };
  }),
  // An idempotent producer gets its id, since only the reply to its Produce has room to say why it is refused.
  refuse(api.InitProducerId, ({ transactionalId }) => (transactionalId === null ? undefined : NO_PRODUCER)),
  refuse(api.AddOffsetsToTxn, () => NO_TRANSACTIONS),
  refuse(api.EndTxn, () => NO_PRODUCER),
  refuse(api.AddPartitionsToTxn, ({ v3AndBelowTopics, transactions }) => ({
    resultsByTopicV3AndBelow: refuseAdditions(v3AndBelowTopics),
    resultsByTransaction: transactions.map(({ transactionalId, topics }) => ({
      transactionalId,
      topicResults: refuseAdditions(topics),
    })),
  })),
  refuse(api.TxnOffsetCommit, ({ topics }) => ({
    topics: topics.map((topic) => ({
      ...topic,
      partitions: topic.partitions.map(({ partitionIndex }) => ({ partitionIndex, ...NO_TRANSACTIONS })),
    })),
  })),
  refuse(api.WriteTxnMarkers, ({ markers }) => ({
    markers: markers.map(({ producerId, topics }) => ({
      producerId,
      topics: topics.map(({ name, partitionIndexes }) => ({
        name,
        partitions: refuseAll(partitionIndexes.map((partitionIndex) => ({ partitionIndex }))),
      })),
    })),
  })),
]);

type MetadataHandler = Handler<api.MetadataRequest, api.MetadataResponseInput>;

/** A topic that would have been created gets the code that Kafka gives when its policy forbids that. */
export async function metadataWithoutCreation(
  handler: MetadataHandler,
  request: api.MetadataRequest,
  services: Services,
  call: Call,
): Promise<api.MetadataResponseInput | null> {
  const response = await handler.handle({ ...request, allowAutoTopicCreation: false }, services, call);
  if (!request.allowAutoTopicCreation || !services.settings.autoCreateTopics) return response;
  for (const topic of response?.topics ?? []) {
    if (topic.errorCode === ErrorCode.UNKNOWN_TOPIC_OR_PARTITION) topic.errorCode = REFUSED.errorCode;
  }
  return response;
}
