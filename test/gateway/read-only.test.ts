import test from 'ava';
import { handlers } from '../../src/gateway/handlers/index.ts';
import { readOnlyHandlers } from '../../src/gateway/read-only/handlers.ts';
import { ErrorCode } from '../../src/protocol/errors.ts';
import * as api from '../../src/protocol/generated/messages.ts';
import { setUp, topicsOf } from '../offload/follow/support.ts';
import { batchOf, readValues } from '../support/records.ts';

const { POLICY_VIOLATION, TRANSACTIONAL_ID_AUTHORIZATION_FAILED: NO_TRANSACTIONS } = ErrorCode;
const producer = { transactionalId: 'x', producerId: 1, producerEpoch: 0 };
const topics = [{ name: 't', partitions: [0] }];
const resources = [{ resourceType: 2, resourceName: 't', configs: [{ name: 'retention.ms', value: '1' }] }];
const topicData = [{ name: 't', partitionData: [{ index: 0, records: batchOf(['x']) }] }];

const WRITES = [
  [api.Produce, POLICY_VIOLATION, { acks: -1, topicData }],
  [api.DeleteRecords, POLICY_VIOLATION, { topics: [{ name: 't', partitions: [{ partitionIndex: 0, offset: 1 }] }] }],
  [api.CreateTopics, POLICY_VIOLATION, { topics: [{ name: 'u', numPartitions: 1, replicationFactor: 1 }] }],
  [api.CreatePartitions, POLICY_VIOLATION, { topics: [{ name: 't', count: 5, assignments: null }] }],
  [api.DeleteTopics, POLICY_VIOLATION, { topicNames: ['t'], topics: [{ name: 't' }] }],
  [api.AlterConfigs, POLICY_VIOLATION, { resources }],
  [api.IncrementalAlterConfigs, POLICY_VIOLATION, { resources }],
  [api.Metadata, POLICY_VIOLATION, { topics: [{ name: 'u' }], allowAutoTopicCreation: true }],
  [
    api.WriteTxnMarkers,
    POLICY_VIOLATION,
    { markers: [{ ...producer, topics: [{ name: 't', partitionIndexes: [0] }] }] },
  ],
  [api.FindCoordinator, NO_TRANSACTIONS, { keyType: 1, key: 'x', coordinatorKeys: ['x'] }, 1],
  [api.InitProducerId, NO_TRANSACTIONS, { transactionalId: 'x', transactionTimeoutMs: 1000 }],
  [api.AddPartitionsToTxn, NO_TRANSACTIONS, { v3AndBelowTopics: topics, transactions: [{ ...producer, topics }] }],
  [api.AddOffsetsToTxn, NO_TRANSACTIONS, { ...producer, groupId: 'g' }],
  [api.TxnOffsetCommit, NO_TRANSACTIONS, { ...producer, topics: [{ name: 't', partitions: [{ partitionIndex: 0 }] }] }],
  [api.EndTxn, NO_TRANSACTIONS, producer],
];

function codesIn(reply) {
  return Object.entries(reply ?? {}).flatMap(([name, value]) =>
    /errorCode$/i.test(name) ? value || [] : typeof value === 'object' ? codesIn(value) : [],
  );
}

test('every request that would write is refused, in every version, and changes nothing', async (t) => {
  const { writer, follow } = await setUp(t);
  await writer.store('a');
  const { wire, send, logs, offload } = await follow();
  for (const [message, code, request, first] of WRITES) {
    const [lowest, highest] = handlers.find((handler) => handler.api === message).versions;
    for (let version = first ?? lowest; version <= highest; version++) {
      t.deepEqual(codesIn(await wire.call(message, version, request)), [code], `${message.name} v${version}`);
    }
  }
  t.regex((await send('x')).errorMessage, /read-only/);
  t.is(logs.filter(({ msg }) => msg.startsWith('Refused Produce')).length, 1);
  t.deepEqual([await topicsOf(wire), await readValues(wire, 't')], [{ t: 2 }, ['a']]);
  const asked = { topics: [{ name: 'u' }], allowAutoTopicCreation: false };
  t.deepEqual(codesIn(await wire.call(api.Metadata, 12, asked)), [ErrorCode.UNKNOWN_TOPIC_OR_PARTITION]);
  await t.throwsAsync(offload(), { message: /read-only, so it has nothing to offload/ });
});

test('a handler is served only once it has been judged harmless or given a refusal', (t) => {
  const keys = (list) => list.map((handler) => handler.api.name);
  const unjudged = { api: { key: 999, name: 'Later' }, versions: [0, 0], handle: () => ({}) };
  t.deepEqual(keys(readOnlyHandlers([...handlers, unjudged])), keys(handlers));
});
