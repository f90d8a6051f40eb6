import test from 'ava';
import { openSqliteCatalog } from '../../../src/catalog/sqlite.ts';
import { ErrorCode } from '../../../src/protocol/errors.ts';
import { DeleteTopics, type DeleteTopicsRequestTopicsInput } from '../../../src/protocol/generated/messages.ts';
import { VarveError } from '../../../src/system/errors.ts';
import { startTestBroker } from '../../support/broker.ts';
import { batchOf, createTopic, produce } from '../../support/records.ts';
import { codes, everyVersion, open, UNKNOWN_ID } from './support.ts';

test('every version deletes by name, and the name then gets a new id', async (t) => {
  const { connection, create, list } = await open(t);
  const ids = new Set<string>();
  for (const version of everyVersion(DeleteTopics)) {
    ids.add((await create('orders')).topicId);
    const request = { topicNames: ['orders'], topics: [{ name: 'orders' }] };
    for (const errorCode of [ErrorCode.NONE, ErrorCode.UNKNOWN_TOPIC_OR_PARTITION]) {
      t.like((await connection.call(DeleteTopics, version, request)).responses, [{ name: 'orders', errorCode }]);
    }
    t.deepEqual(await list(), {});
    t.is(ids.size, version + 1);
  }
});

test('v6 deletes by id, and reports both name and id', async (t) => {
  const { connection, create, list } = await open(t);
  const [a, b] = [await create('a'), await create('b')];
  const { responses } = await connection.call(DeleteTopics, 6, { topics: [{ topicId: a.topicId }, { name: 'b' }] });
  t.deepEqual(
    responses,
    [a, b].map(({ name, topicId }) => ({ name, topicId, errorCode: 0, errorMessage: null })),
  );
  t.deepEqual(await list(), {});
});

test('a topic that is named unclearly, twice or wrongly gets one refusal and stays', async (t) => {
  const { connection, create, autoCreate, list } = await open(t);
  const { name, topicId } = await create('orders');
  await autoCreate('__consumer_offsets');
  const cases: [ErrorCode, DeleteTopicsRequestTopicsInput[]][] = [
    [ErrorCode.INVALID_REQUEST, [{}]],
    [ErrorCode.INVALID_REQUEST, [{ name, topicId }]],
    [ErrorCode.INVALID_REQUEST, [{ name }, { name }, { name }]],
    [ErrorCode.INVALID_REQUEST, [{ topicId }, { topicId }]],
    [ErrorCode.INVALID_REQUEST, [{ name }, { topicId }]],
    [ErrorCode.INVALID_REQUEST, [{ name: '__consumer_offsets' }]],
    [ErrorCode.UNKNOWN_TOPIC_ID, [{ topicId: UNKNOWN_ID }]],
    [ErrorCode.UNKNOWN_TOPIC_OR_PARTITION, [{ name: 'not legal' }]],
  ];
  for (const [code, topics] of cases) {
    t.deepEqual(codes((await connection.call(DeleteTopics, 6, { topics })).responses), [code], JSON.stringify(topics));
  }
  t.is((await connection.call(DeleteTopics, 6, { topics: [{}, {}] })).responses.length, 2);
  t.deepEqual(await list(), { orders: 1, __consumer_offsets: 50 });
});

test('of clients that race to delete a topic, one succeeds', async (t) => {
  const { broker, create } = await open(t);
  await create('orders');
  const connections = [await broker.connect(), await broker.connect()];
  const replies = await Promise.all(connections.map((each) => each.call(DeleteTopics, 5, { topicNames: ['orders'] })));
  const results = replies.flatMap(({ responses }) => codes(responses));
  t.deepEqual(results.sort(), [ErrorCode.NONE, ErrorCode.UNKNOWN_TOPIC_OR_PARTITION]);
});

test('a retry ends a topic whose deletion was committed but reported as failed', async (t) => {
  async function openCatalog(path: string) {
    const catalog = await openSqliteCatalog(path);
    const deleteTopics = async (ids: string[]) =>
      (await catalog.deleteTopics(ids)).length > 0 ? Promise.reject(new VarveError('unavailable', 'In doubt.')) : [];
    return { ...catalog, deleteTopics };
  }
  const broker = await startTestBroker(t, {}, { openCatalog });
  const [first, second] = [await broker.connect(), await broker.connect()];
  const errorCode = ErrorCode.UNKNOWN_TOPIC_OR_PARTITION;
  await createTopic(first, 'orders');
  t.like((await first.call(DeleteTopics, 5, { topicNames: ['orders'] })).responses, [
    { errorCode: ErrorCode.REQUEST_TIMED_OUT },
  ]);
  t.like((await second.call(DeleteTopics, 5, { topicNames: ['orders'] })).responses, [{ errorCode }]);
  t.like(await produce(second, 'orders', 0, batchOf(['a'])), { errorCode });
});
