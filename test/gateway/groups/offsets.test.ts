import test from 'ava';
import { splitBatches } from '../../../src/protocol/batch.ts';
import { decodePrefixed } from '../../../src/protocol/codec.ts';
import { ErrorCode } from '../../../src/protocol/errors.ts';
import { DeleteTopics, Fetch, OffsetCommit, OffsetFetch } from '../../../src/protocol/generated/messages.ts';
import { OffsetCommitKey, OffsetCommitValue } from '../../../src/protocol/generated/messages.ts';
import { RecordCursor } from '../../../src/protocol/record-cursor.ts';
import { randomUuid } from '../../../src/protocol/uuid.ts';
import { createTopic, GroupClient, setUp, versionsOf } from './support.ts';

const { NONE, UNKNOWN_TOPIC_ID, UNKNOWN_TOPIC_OR_PARTITION } = ErrorCode;
const NO_OFFSET = { partitionIndex: 0, committedOffset: -1n, committedLeaderEpoch: -1, metadata: '', errorCode: NONE };
const MISSING = { name: 'missing', topicId: randomUuid() };

test('an offset committed in any version is fetched in every version, to the last bit', async (t) => {
  const { connection } = await setUp(t);
  const topic = await createTopic(connection, 't');
  const client = new GroupClient(connection, 'g');
  for (const commitVersion of versionsOf(OffsetCommit)) {
    const committedOffset = 2n ** 63n - 1n - BigInt(commitVersion);
    t.deepEqual(await client.commitOne(topic, committedOffset, commitVersion), [NONE]);
    for (const version of versionsOf(OffsetFetch)) {
      const committedLeaderEpoch = commitVersion >= 6 && version >= 5 ? 4 : -1;
      const expected = { ...NO_OFFSET, committedOffset, committedLeaderEpoch, metadata: 'note' };
      t.deepEqual(await client.committed(topic, version), expected);
    }
  }
});

test('a null list fetches all offsets, by name or by id', async (t) => {
  const { connection } = await setUp(t);
  const topic = await createTopic(connection, 't');
  const client = new GroupClient(connection, 'g');
  t.deepEqual((await client.fetch(null)).topics, []);
  await client.commitOne(topic, 5n);
  const partitions = [{ committedOffset: 5n }];
  for (const version of [2, 9]) t.like((await client.fetch(null, version)).topics, [{ name: 't', partitions }]);
  t.like((await client.fetch(null)).topics, [{ topicId: topic.topicId, partitions }]);
});

test('an unknown group or topic gives -1 and no error, but an unknown topic id is an error', async (t) => {
  const { connection } = await setUp(t);
  const topic = await createTopic(connection, 't');
  const client = new GroupClient(connection, 'unknown');
  for (const version of versionsOf(OffsetFetch)) {
    t.deepEqual(await client.committed(topic, version), NO_OFFSET);
    const errorCode = version < 10 ? NONE : UNKNOWN_TOPIC_ID;
    t.deepEqual(await client.committed(MISSING, version), { ...NO_OFFSET, errorCode });
  }
});

test('each partition of a commit has its own outcome', async (t) => {
  const { connection } = await setUp(t);
  const partitions = [3, 0, -1].map((partitionIndex) => ({ partitionIndex, committedMetadata: null }));
  const topics = [
    { ...MISSING, partitions: [{}] },
    { ...(await createTopic(connection, 't')), partitions },
  ];
  const client = new GroupClient(connection, 'g');
  const known = [UNKNOWN_TOPIC_OR_PARTITION, NONE, UNKNOWN_TOPIC_OR_PARTITION];
  t.deepEqual(await client.commit(topics, 9), [UNKNOWN_TOPIC_OR_PARTITION, ...known]);
  t.deepEqual(await client.commit(topics, 10), [UNKNOWN_TOPIC_ID, ...known]);
});

test("a member's commit to a missing group is an illegal generation before v9", async (t) => {
  const { connection } = await setUp(t);
  const topic = await createTopic(connection, 't');
  const client = new GroupClient(connection, 'g');
  client.member = { memberId: 'm', generationId: 3 };
  t.deepEqual(await client.commitOne(topic, 1n, 8), [ErrorCode.ILLEGAL_GENERATION]);
  t.deepEqual(await client.commitOne(topic, 1n, 9), [ErrorCode.GROUP_ID_NOT_FOUND]);
});

test('a topic deleted and created again has no committed offsets', async (t) => {
  const { connection } = await setUp(t);
  const client = new GroupClient(connection, 'g');
  await client.commitOne(await createTopic(connection, 't'), 5n);
  await connection.call(DeleteTopics, 5, { topicNames: ['t'], timeoutMs: 30_000 });
  t.deepEqual(await client.committed(await createTopic(connection, 't'), 9), NO_OFFSET);
  t.deepEqual((await client.fetch(null)).topics, []);
});

test('a fetch that repeats an offset without end is refused, and the next one is served', async (t) => {
  const { connection } = await setUp(t);
  const topic = await createTopic(connection, 't');
  const client = new GroupClient(connection, 'g');
  await client.commit([{ ...topic, partitions: [{ committedOffset: 1n, committedMetadata: 'x'.repeat(4096) }] }]);
  const topics = [{ name: 't', partitionIndexes: Array(20_000).fill(0) }];
  t.is((await connection.call(OffsetFetch, 7, { groupId: 'g', topics })).errorCode, ErrorCode.INVALID_REQUEST);
  t.is((await client.committed(topic)).committedOffset, 1n);
});

test("a monitor can read commits from __consumer_offsets, in Kafka's format and partition", async (t) => {
  const { connection } = await setUp(t);
  const topic = await createTopic(connection, 't');
  await new GroupClient(connection, 'hello').commitOne(topic, 5n);
  const topics = [{ topic: '__consumer_offsets', partitions: [{ partition: 22, partitionMaxBytes: 1000 }] }];
  const { responses } = await connection.call(Fetch, 11, { topics });
  const [batch] = splitBatches(responses[0].partitions[0].records!);
  const cursor = new RecordCursor(batch);
  t.true(cursor.next());
  t.is(cursor.key!.readInt16BE(0), 1);
  t.deepEqual(decodePrefixed(OffsetCommitKey, cursor.key!, 0), { group: 'hello', topic: 't', partition: 0 });
  t.like(decodePrefixed(OffsetCommitValue, cursor.value!), { offset: 5n, metadata: 'note', topicId: topic.topicId });
});
