import test from 'ava';
import type { Connection } from '../../../src/client/connection.ts';
import { ErrorCode } from '../../../src/protocol/errors.ts';
import { DescribeTopicPartitions } from '../../../src/protocol/generated/messages.ts';
import { codes, open } from './support.ts';

type Cursor = { topicName: string; partitionIndex: number } | null;

function ask(wire: Connection, names: string[], responsePartitionLimit: number, cursor: Cursor = null) {
  const topics = names.map((name) => ({ name }));
  return wire.call(DescribeTopicPartitions, 0, { topics, responsePartitionLimit, cursor });
}

test('pages of any size give each partition once, in the order of names', async (t) => {
  const { connection, createAll } = await open(t);
  // In this order only if '.' is not taken for '_'.
  const counts = { 'a.z': 2, aB: 1, a_a: 3, b: 1 };
  await createAll(Object.entries(counts).map(([name, numPartitions]) => ({ name, numPartitions })));
  const expected = Object.entries(counts).flatMap(([name, count]) =>
    [...Array(count).keys()].map((i) => `${name} ${i}`),
  );
  for (const names of [[], ['b', 'a_a', 'b', 'aB', 'a.z']]) {
    for (const limit of [0, 1, 2, 3, 7]) {
      const pages = [];
      let cursor: Cursor = null;
      do {
        const reply = await ask(connection, names, limit, cursor);
        pages.push(
          reply.topics.flatMap(({ name, partitions }) => partitions.map((each) => `${name} ${each.partitionIndex}`)),
        );
        cursor = reply.nextCursor;
      } while (cursor);
      t.deepEqual(pages.flat(), expected);
      t.is(pages.length, Math.ceil(expected.length / Math.max(limit, 1)));
    }
  }
});

test('a reply has at most 2,000 partitions', async (t) => {
  const { connection, create, nodeId } = await open(t);
  await create('wide', { numPartitions: 2001 });
  const { topics, nextCursor } = await ask(connection, ['wide'], 1_000_000);
  t.like(topics[0]!.partitions.at(-1), { partitionIndex: 1999, leaderId: nodeId, isrNodes: [nodeId] });
  t.deepEqual(nextCursor, { topicName: 'wide', partitionIndex: 2000 });
});

test('missing topics are not created, and a bad cursor fails every topic', async (t) => {
  const { connection, list } = await open(t);
  const { UNKNOWN_TOPIC_OR_PARTITION, INVALID_TOPIC_EXCEPTION, INVALID_REQUEST } = ErrorCode;
  const answers = async (cursor: Cursor) => codes((await ask(connection, ['missing', 'not legal'], 9, cursor)).topics);
  t.deepEqual(await answers(null), [UNKNOWN_TOPIC_OR_PARTITION, INVALID_TOPIC_EXCEPTION]);
  t.deepEqual(await answers({ topicName: 'other', partitionIndex: 0 }), [INVALID_REQUEST, INVALID_REQUEST]);
  t.deepEqual(await answers({ topicName: 'missing', partitionIndex: -1 }), [INVALID_REQUEST, INVALID_REQUEST]);
  t.deepEqual(await list(), {});
});
