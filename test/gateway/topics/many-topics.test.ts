import test from 'ava';
import { ErrorCode } from '../../../src/protocol/errors.ts';
import * as api from '../../../src/protocol/generated/messages.ts';
import { codes, open } from './support.ts';

const numbered = (length: number, padding = 0) =>
  Array.from({ length }, (_, number) => `t.${number}`.padEnd(padding, '-'));

test('topics that take several batches and pages are each created, listed and deleted once', async (t) => {
  const { connection, createAll, list } = await open(t);
  const names = numbered(4001);
  const created = await createAll([...names, 't_0'].map((name) => ({ name })));
  t.is(created.pop()!.errorCode, ErrorCode.INVALID_TOPIC_EXCEPTION);
  t.deepEqual(new Set(codes(created)), new Set([0]));
  t.is(new Set(created.map(({ topicId }) => topicId)).size, names.length);
  t.deepEqual(created.at(-1)!.configs, created[0]!.configs);
  const sorted = names.toSorted().join();
  const { topics } = await connection.call(api.Metadata, 1, { topics: null });
  t.is(topics.map(({ name }) => name).join(), sorted);
  const { results } = await connection.call(api.DescribeLogDirs, 4, { topics: null });
  t.is(results[0]!.topics.map(({ name }) => name).join(), sorted);
  const { configResources } = await connection.call(api.ListConfigResources, 1, { resourceTypes: [2] });
  t.is(configResources.map(({ resourceName }) => resourceName).join(), sorted);

  const { responses } = await connection.call(api.DeleteTopics, 4, { topicNames: names.slice(1) });
  t.deepEqual(new Set(codes(responses)), new Set([0]));
  t.deepEqual(await list(), { 't.0': 1 });
});

test('a list of all topics shows each change that came before it, in each version', async (t) => {
  const { connection, create, list } = await open(t);
  t.deepEqual(await list(), {});
  await create('a');
  t.deepEqual([await list(), await list()], [{ a: 1 }, { a: 1 }]);
  t.like((await connection.call(api.Metadata, 1, { topics: null })).topics, [{ name: 'a' }]);
  const asked = await connection.call(api.Metadata, 12, { topics: null, includeTopicAuthorizedOperations: true });
  t.true(asked.topics[0]!.topicAuthorizedOperations > 0);
  await connection.call(api.CreatePartitions, 1, { topics: [{ name: 'a', count: 3, assignments: null }] });
  t.deepEqual(await list(), { a: 3 });
  await connection.call(api.DeleteTopics, 4, { topicNames: ['a'] });
  t.deepEqual(await list(), {});
});

test('large lists take turns in little memory, and all are whole', async (t) => {
  const { broker, createAll } = await open(t, { requestMemory: '16MiB' });
  const names = numbered(6000, 249);
  for (let at = 0; at < names.length; at += 2000) await createAll(names.slice(at, at + 2000).map((name) => ({ name })));
  const ask = async () => (await (await broker.connect()).call(api.Metadata, 12, { topics: null })).topics.length;
  t.deepEqual(await Promise.all(Array.from({ length: 10 }, ask)), Array(10).fill(names.length));
});
