import test from 'ava';
import { ErrorCode } from '../../../src/protocol/errors.ts';
import { Metadata } from '../../../src/protocol/generated/messages.ts';
import { ZERO_UUID } from '../../../src/protocol/uuid.ts';
import { codes, everyVersion, open, UNKNOWN_ID } from './support.ts';

test('every version describes the broker and a topic', async (t) => {
  const { broker, connection, create, nodeId } = await open(t);
  const { topicId } = await create('orders', { numPartitions: 2 });
  for (const version of everyVersion(Metadata)) {
    const { brokers, controllerId, topics } = await connection.call(Metadata, version, {
      topics: [{ name: 'orders' }],
    });
    t.deepEqual(
      brokers.map(({ host, port }) => `${host}:${port}`),
      [broker.address],
    );
    t.is(controllerId, version >= 1 ? nodeId : -1);
    const partitions = [0, 1].map((partitionIndex) => ({
      errorCode: 0,
      partitionIndex,
      leaderId: nodeId,
      leaderEpoch: version >= 7 ? 0 : -1,
      replicaNodes: [nodeId],
      isrNodes: [nodeId],
      offlineReplicas: [],
    }));
    t.like(topics, [{ errorCode: 0, name: 'orders', topicId: version >= 10 ? topicId : ZERO_UUID, isInternal: false }]);
    t.deepEqual(topics[0]!.partitions, partitions);
  }
});

test('an empty list means all topics in v0, and none from v1', async (t) => {
  const { connection, create } = await open(t);
  await create('orders');
  t.is((await connection.call(Metadata, 0, { topics: [] })).topics.length, 1);
  t.is((await connection.call(Metadata, 1, { topics: [] })).topics.length, 0);
  t.is((await connection.call(Metadata, 1, { topics: null })).topics.length, 1);
});

test("librdkafka's all-topics request, with its spare bytes, is answered", async (t) => {
  const { connection, create } = await open(t);
  await create('orders');
  const request: typeof Metadata.request = {
    ...Metadata.request,
    // librdkafka reserves four bytes for the topic count, of which a flexible null needs one.
    write(writer) {
      writer.int32(0);
      for (const byte of [1, 0, 0]) writer.int8(byte);
    },
  };
  t.like((await connection.call({ ...Metadata, request }, 12, {})).topics, [{ name: 'orders' }]);
  t.is((await connection.call(Metadata, 12, { topics: null })).topics.length, 1);
});

test('a missing topic is created with the default partitions, and is in the same reply', async (t) => {
  const { connection, autoCreate, list } = await open(t, { defaultPartitions: 3 });
  const topics = await autoCreate('new', 'new');
  t.deepEqual(codes(topics), [ErrorCode.NONE]);
  t.is(topics[0]!.partitions.length, 3);
  await connection.call(Metadata, 0, { topics: [{ name: 'old' }] });
  t.deepEqual(await list(), { new: 3, old: 3 });
});

test('clients that race to create a topic all get the same one', async (t) => {
  const { broker } = await open(t);
  const connections = await Promise.all(Array.from({ length: 8 }, () => broker.connect()));
  const replies = await Promise.all(
    connections.map((each) => each.call(Metadata, 12, { topics: [{ name: 'raced' }] })),
  );
  const topics = replies.flatMap((reply) => reply.topics);
  t.deepEqual(codes(topics), Array(8).fill(ErrorCode.NONE));
  t.is(new Set(topics.map(({ topicId }) => topicId)).size, 1);
});

test('nothing is created unless both client and broker allow it', async (t) => {
  for (const allowed of [true, false]) {
    const { connection, list } = await open(t, { autoCreateTopics: allowed });
    const { topics } = await connection.call(Metadata, 4, {
      topics: [{ name: 'no' }],
      allowAutoTopicCreation: !allowed,
    });
    t.deepEqual(codes(topics), [ErrorCode.UNKNOWN_TOPIC_OR_PARTITION]);
    t.deepEqual(await list(), {});
  }
});

test('one request creates at most 10,000 partitions, and its retry the rest', async (t) => {
  const { autoCreate } = await open(t, { defaultPartitions: 5000 });
  t.deepEqual(codes(await autoCreate('a', 'b', 'c')), [0, 0, ErrorCode.UNKNOWN_TOPIC_OR_PARTITION]);
  t.deepEqual(codes(await autoCreate('a', 'b', 'c')), [0, 0, 0]);
});

test('a name that is illegal or collides is not created', async (t) => {
  const { autoCreate, create, list } = await open(t);
  await create('a.b');
  const names = ['', '..', 'a b', 'x'.repeat(250), 'a_b', '__consumer.offsets'];
  t.deepEqual(codes(await autoCreate(...names)), Array(names.length).fill(ErrorCode.INVALID_TOPIC_EXCEPTION));
  t.deepEqual(await list(), { 'a.b': 1 });
});

test('an internal topic is created in its own shape', async (t) => {
  const { autoCreate, list } = await open(t);
  t.like(await autoCreate('__consumer_offsets'), [{ errorCode: 0, isInternal: true }]);
  t.deepEqual(await list(), { __consumer_offsets: 50 });
});

test('topics are found by id from v12', async (t) => {
  const { connection, create } = await open(t);
  const { topicId } = await create('orders');
  const request = { topics: [topicId, UNKNOWN_ID].map((id) => ({ topicId: id, name: null })) };
  t.like((await connection.call(Metadata, 12, request)).topics, [
    { errorCode: 0, name: 'orders', topicId },
    { errorCode: ErrorCode.UNKNOWN_TOPIC_ID, name: null, topicId: UNKNOWN_ID },
  ]);
  t.deepEqual(codes((await connection.call(Metadata, 11, request)).topics), Array(2).fill(ErrorCode.INVALID_REQUEST));
  const nameless = await connection.call(Metadata, 12, { topics: [{ name: null }] });
  t.deepEqual(codes(nameless.topics), [ErrorCode.INVALID_REQUEST]);
});

test('authorized operations are reported only on request', async (t) => {
  const { connection } = await open(t);
  for (const include of [true, false]) {
    const reply = await connection.call(Metadata, 10, {
      topics: [{ name: 'orders' }],
      includeClusterAuthorizedOperations: include,
      includeTopicAuthorizedOperations: include,
    });
    t.deepEqual(
      [reply.clusterAuthorizedOperations, reply.topics[0]!.topicAuthorizedOperations],
      include ? [8096, 3576] : [-(2 ** 31), -(2 ** 31)],
    );
  }
});
