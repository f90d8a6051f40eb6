import {
  Attribute,
  BATCH_HEADER_BYTES,
  BATCH_MAGIC,
  batchAttributes,
  BatchField,
  batchSize,
} from '../../../protocol/batch.ts';
import { ErrorCode } from '../../../protocol/errors.ts';
import * as api from '../../../protocol/generated/messages.ts';
import { Operation, ResourceType } from '../../../security/access.ts';
import { topicNameFault } from '../../../storage/topic-name.ts';
import * as refuse from '../../refusals.ts';
import { DENIED, type Gate, type Verdict } from '../gate.ts';
import { byParts, row, whole, type Row, type Rule } from '../row.ts';

const { NOT_LEADER_OR_FOLLOWER } = ErrorCode;
const FIRST_TO_PRODUCE_BY_ID = 13;

function isTransactional({ records }: api.ProduceRequestTopicDataPartitionData): boolean {
  // The handler refuses a batch that is cut short, or in another format.
  if (!records || records.length < BATCH_HEADER_BYTES || records.length < batchSize(records)) return false;
  return records[BatchField.magic] === BATCH_MAGIC && (batchAttributes(records) & Attribute.transactional) !== 0;
}

function judgeTransaction({ transactionalId, topicData }: api.ProduceRequest, gate: Gate): Verdict {
  if (!topicData.some(({ partitionData }) => partitionData.some(isTransactional))) return undefined;
  if (transactionalId === null) return DENIED[ResourceType.transactionalId];
  return gate.on(ResourceType.transactionalId, Operation.write, transactionalId);
}

function judgeWrite(topic: api.ProduceRequestTopicData, gate: Gate): Verdict | Promise<Verdict> {
  if (gate.call.version < FIRST_TO_PRODUCE_BY_ID) return gate.onTopic(Operation.write, topic.name);
  const verdict = gate.onTopicId(Operation.write, topic.topicId, NOT_LEADER_OR_FOLLOWER);
  if (!(verdict instanceof Promise)) return verdict;
  return verdict.then((why) => {
    if (why?.errorCode !== NOT_LEADER_OR_FOLLOWER) return why;
    // The producer's next batch must not overtake this one.
    const { firstSequences } = gate.services;
    for (const { index, records } of topic.partitionData) firstSequences.noteUnserved(topic.topicId, index, records);
    return why;
  });
}

const produceByTopic: Rule<api.ProduceRequest, api.ProduceResponseInput> = byParts({
  lists: ['topicData', 'responses'],
  judge: judgeWrite,
  refuse: refuse.produce,
});

const produce: typeof produceByTopic = (request, gate, next) => {
  const isUnknown = ({ topicId }: { topicId: string }): boolean => !gate.services.topics.cachedById(topicId);
  if (gate.call.version >= FIRST_TO_PRODUCE_BY_ID && request.topicData.some(isUnknown)) {
    // The request's memory is reused while the name is looked up.
    for (const { partitionData } of request.topicData) {
      for (const partition of partitionData) {
        partition.records &&= Buffer.from(partition.records);
        gate.call.memory.hold(partition.records?.length ?? 0);
      }
    }
  }
  return produceByTopic(request, gate, (allowed) => {
    // The rest closes the connection, and the producer's next request must not get in first.
    if (allowed !== request && request.acks === 0) gate.call.hangUp();
    return next(allowed);
  });
};

export const RECORD_ROWS: readonly Row[] = [
  row(api.Produce, whole(judgeTransaction, refuse.produce, produce)),
  // A session holds topics that the request does not name, so the handler asks before each look at them.
  row(api.Fetch, (request, gate, next) => {
    const isReplica = request.replicaId >= 0 || request.replicaState.replicaId >= 0;
    const isImpostor = isReplica && gate.onCluster(Operation.clusterAction) !== undefined;
    gate.call.screen = {
      reading({ key, isId }) {
        if (isImpostor) return DENIED[ResourceType.topic];
        return isId ? gate.onTopicId(Operation.read, key, NOT_LEADER_OR_FOLLOWER) : gate.onTopic(Operation.read, key);
      },
    };
    return next(request);
  }),
  row(
    api.ListOffsets,
    byParts({
      lists: ['topics', 'topics'],
      judge: ({ name }, gate) => gate.onTopic(Operation.describe, name),
      refuse: refuse.eachPartition,
    }),
  ),
  row(
    api.OffsetForLeaderEpoch,
    byParts({
      lists: ['topics', 'topics'],
      judge: ({ topic }, gate) =>
        gate.may(ResourceType.cluster, Operation.clusterAction) ? undefined : gate.onTopic(Operation.describe, topic),
      refuse: refuse.leaderEpochs,
    }),
  ),
  row(
    api.DeleteRecords,
    byParts({
      lists: ['topics', 'topics'],
      judge: ({ name }, gate) => gate.onTopic(Operation.delete, name),
      refuse: refuse.eachPartition,
    }),
  ),
  row(
    api.DescribeProducers,
    byParts({
      lists: ['topics', 'topics'],
      // The handler refuses a name that no topic can have.
      judge: ({ name }, gate) => (topicNameFault(name) ? undefined : gate.onTopic(Operation.read, name)),
      refuse: refuse.eachIndex,
    }),
  ),
];
