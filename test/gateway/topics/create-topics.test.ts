import test from 'ava';
import { ErrorCode } from '../../../src/protocol/errors.ts';
import { CreateTopics, type CreateTopicsRequestTopicsInput } from '../../../src/protocol/generated/messages.ts';
import { codes, everyVersion, open } from './support.ts';

const badConfig = [{ name: 'no.such.config', value: '1' }];

test('every version creates a topic, once', async (t) => {
  const { connection, list } = await open(t);
  for (const version of everyVersion(CreateTopics)) {
    const request = { topics: [{ name: `v${version}`, numPartitions: 2, replicationFactor: 1 }] };
    t.deepEqual(codes((await connection.call(CreateTopics, version, request)).topics), [ErrorCode.NONE]);
    t.deepEqual(codes((await connection.call(CreateTopics, version, request)).topics), [
      ErrorCode.TOPIC_ALREADY_EXISTS,
    ]);
    t.is((await list())[`v${version}`], 2);
  }
});

test('the reply has the id, the defaults that -1 stood for, and every config', async (t) => {
  const { create, autoCreate } = await open(t, { defaultPartitions: 4 });
  const configs = ['bad', '5'].map((value) => ({ name: 'segment.ms', value }));
  const reply = await create('orders', { configs });
  const { topicId } = (await autoCreate('orders'))[0]!;
  t.like(reply, { errorCode: 0, errorMessage: null, topicId, numPartitions: 4, replicationFactor: 1 });
  const config = (wanted: string) => reply.configs!.find(({ name }) => name === wanted);
  t.is(reply.configs!.length, 37);
  t.like(config('segment.ms'), { value: '5', configSource: 1 });
  t.like(config('retention.ms'), { value: '-1', configSource: 5 });
});

test('any replication factor is accepted, and one replica is reported', async (t) => {
  const { create } = await open(t);
  t.like(await create('orders', { replicationFactor: 3 }), { errorCode: 0, replicationFactor: 1 });
});

test('assignments decide the partition count', async (t) => {
  const { create, list, nodeId } = await open(t);
  await create('orders', { assignments: [2, 0, 1].map((partitionIndex) => ({ partitionIndex, brokerIds: [nodeId] })) });
  t.deepEqual(await list(), { orders: 3 });
});

test('validateOnly answers as a creation would, and creates nothing', async (t) => {
  const { create, list } = await open(t);
  t.like(await create('orders', { numPartitions: 3 }, true), { errorCode: 0, numPartitions: 3 });
  t.deepEqual(await list(), {});
});

test("each fault gets Kafka's code, in Kafka's precedence, with or without validateOnly", async (t) => {
  const { create, list, nodeId } = await open(t);
  await create('a.b');
  const placed = (...indexes: number[]) => indexes.map((partitionIndex) => ({ partitionIndex, brokerIds: [nodeId] }));
  const cases: [keyof typeof ErrorCode, CreateTopicsRequestTopicsInput][] = [
    ['TOPIC_ALREADY_EXISTS', { name: 'a.b', numPartitions: 0, configs: badConfig }],
    ['INVALID_TOPIC_EXCEPTION', { name: 'a_b', configs: badConfig }],
    ['INVALID_TOPIC_EXCEPTION', { name: 'a/b', configs: badConfig }],
    ['INVALID_TOPIC_EXCEPTION', { name: 'x'.repeat(32767) }],
    ['INVALID_TOPIC_EXCEPTION', { name: '..consumer.offsets' }],
    ['INVALID_REQUEST', { name: '__consumer_offsets' }],
    ['INVALID_REQUEST', { name: '__cluster_metadata' }],
    ['INVALID_CONFIG', { numPartitions: 0, replicationFactor: 0, configs: badConfig }],
    ['INVALID_CONFIG', { configs: [{ name: 'retention.ms', value: null }] }],
    ['INVALID_REPLICATION_FACTOR', { numPartitions: 0, replicationFactor: 0 }],
    ['INVALID_PARTITIONS', { numPartitions: 0 }],
    ['INVALID_PARTITIONS', { numPartitions: -2 }],
    ['POLICY_VIOLATION', { numPartitions: 2 ** 31 - 1 }],
    ['INVALID_REQUEST', { numPartitions: 1, assignments: placed(0) }],
    ['INVALID_REQUEST', { replicationFactor: 1, assignments: placed(0) }],
    ['INVALID_REPLICA_ASSIGNMENT', { assignments: placed(0, 2) }],
    ['INVALID_REPLICA_ASSIGNMENT', { assignments: placed(0, 0) }],
    ['INVALID_REPLICA_ASSIGNMENT', { assignments: [{ brokerIds: [] }] }],
    ['INVALID_REPLICA_ASSIGNMENT', { assignments: [{ brokerIds: [nodeId, nodeId] }] }],
    ['INVALID_REPLICA_ASSIGNMENT', { assignments: [{ brokerIds: [nodeId + 1] }] }],
  ];
  for (const [index, [code, fields]] of cases.entries()) {
    for (const validateOnly of [true, false]) {
      const { errorCode, errorMessage } = await create('orders', fields, validateOnly);
      t.is(errorCode, ErrorCode[code], `case ${index}`);
      t.truthy(errorMessage);
    }
  }
  t.deepEqual(await list(), { 'a.b': 1 });
});

test('a repeated name is refused once, and the other topics are created', async (t) => {
  const { createAll, list } = await open(t);
  t.deepEqual(codes(await createAll([{ name: 'a' }, { name: 'b' }, { name: 'a' }])), [ErrorCode.INVALID_REQUEST, 0]);
  t.deepEqual(await list(), { b: 1 });
});

test('of two colliding names in one request, one is created', async (t) => {
  const { createAll } = await open(t);
  const replies = await createAll([{ name: 'a.b' }, { name: 'a_b' }]);
  t.deepEqual(codes(replies).sort(), [ErrorCode.NONE, ErrorCode.INVALID_TOPIC_EXCEPTION]);
});

test('a request for more than 10,000 partitions in all is refused whole', async (t) => {
  const { createAll, list } = await open(t);
  const topics = Array.from({ length: 1000 }, (_, index) => ({ name: `t${index}`, numPartitions: 10 }));
  const over = await createAll([...topics, { name: 'negative', numPartitions: -5 }]);
  t.deepEqual(new Set(codes(over)), new Set([ErrorCode.POLICY_VIOLATION]));
  t.deepEqual(new Set(codes(await createAll(topics))), new Set([ErrorCode.NONE]));
  t.is(Object.keys(await list()).length, 1000);
});
