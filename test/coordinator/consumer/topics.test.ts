import test from 'ava';
import { ErrorCode } from '../../../src/protocol/errors.ts';
import { UNAVAILABLE } from '../support/rig.ts';
import { settle, setUp } from './support/consumer.ts';

const byPattern = (subscribedTopicRegex: string) => ({ subscribedTopicNames: null, subscribedTopicRegex });

test('an assignment follows a topic that is created, grows, is deleted and is created again', async (t) => {
  const { rig, consumer } = setUp();
  const a = consumer('a', { subscribedTopicNames: ['later'] });
  const owned = async () => (await settle(a), a.owned);
  t.deepEqual(await owned(), []);
  const first = rig.topics.create('later', 1);
  t.deepEqual(await owned(), [{ topicId: first.id, partitions: [0] }]);
  rig.topics.grow(first, 2);
  t.deepEqual(await owned(), [{ topicId: first.id, partitions: [0, 1] }]);
  rig.topics.delete(first);
  const second = rig.topics.create('later', 2);
  t.deepEqual(await owned(), [{ topicId: second.id, partitions: [0, 1] }]);
});

test('a pattern matches whole names, and picks up a new topic in the next heartbeat with no new listing', async (t) => {
  const { rig, consumer, describe } = setUp();
  const [old] = ['log-1', 'log-1x', 'xlog-1'].map((name) => rig.topics.create(name, 1));
  const a = consumer('a', byPattern('log-\\d+'));
  await a.beat();
  t.deepEqual(a.owned, [{ topicId: old.id, partitions: [0] }]);
  rig.topics.create('unrelated');
  await a.beat();
  t.is((await describe()).groupEpoch, 2);

  const added = rig.topics.create('log-2', 1);
  rig.topics.delete(old);
  await settle(a);
  t.deepEqual(a.owned, [{ topicId: added.id, partitions: [0] }]);
  t.is(rig.topics.listingCount, 1);
});

test('after a restart a pattern causes a rebalance only if its topics changed meanwhile', async (t) => {
  const { rig, consumer } = setUp();
  const a = consumer('a', byPattern('t.*'));
  await a.beat();
  rig.restart();
  t.like(await a.send(), { memberEpoch: 2, assignment: null });
  rig.restart();
  rig.topics.create('t2');
  await a.beat();
  t.deepEqual([a.epoch, a.owned.length], [3, 2]);
});

test('an empty pattern ends a pattern subscription, and its record goes', async (t) => {
  const { rig, consumer } = setUp();
  const a = consumer('a', byPattern('t'));
  await a.beat();
  t.like(await a.send({ subscribedTopicRegex: '' }), { assignment: { topicPartitions: [] } });
  const records = rig.batches().flat();
  const values = records.flatMap((record) => (record.type === 'consumer' && record.part === 'pattern' ? record : []));
  t.deepEqual(
    values.map(({ value }) => value?.topics),
    [['t'], undefined],
  );
});

test('a pattern that RE2 does not allow, or a vast one, is refused and makes no group', async (t) => {
  const { rig, consumer } = setUp();
  for (const pattern of [
    '(t',
    '(t)\\1',
    '(?=t)',
    't{1001}',
    '.?'.repeat(16_000),
    '[a-z]{1000}'.repeat(1300),
    `(${'t'.repeat(1300)}){2,999}`,
  ]) {
    await t.throwsAsync(consumer('a', byPattern(pattern)).beat(), { code: ErrorCode.INVALID_REGULAR_EXPRESSION });
  }
  t.deepEqual(await rig.groups.list(), []);
});

test('a long list of names with counted repeats is a valid pattern', async (t) => {
  const { rig, consumer } = setUp();
  const { id } = rig.topics.create('n7-2024-x', 1);
  const a = consumer('a', byPattern(Array.from({ length: 300 }, (_, n) => `(n${n}-\\d{4}-[a-z]{1,20})`).join('|')));
  await a.beat();
  t.deepEqual(a.owned, [{ topicId: id, partitions: [0] }]);
});

test('a pattern on which backtracking would never end is answered', async (t) => {
  const { rig, consumer } = setUp();
  rig.topics.create('a'.repeat(249));
  t.like(await consumer('a', byPattern('(a+)+b')).beat(), { assignment: { topicPartitions: [] } });
});

test('a topic that changes while the topics are being listed is seen as it ends up', async (t) => {
  const { rig, topic, consumer } = setUp();
  rig.topics.pages = async function* () {
    rig.topics.delete(topic);
    rig.topics.create('t', 1);
    yield [{ ...topic, deleted: false }];
  };
  const a = consumer('a');
  await a.beat();
  t.deepEqual(a.owned, [{ topicId: rig.topics.live.get('t')!.id, partitions: [0] }]);
});

test('a failed listing is a retriable error, and is tried again', async (t) => {
  const { rig, topic, consumer } = setUp();
  rig.topics.pages = async function* () {
    yield [topic];
    throw new Error('the catalog is away');
  };
  await t.throwsAsync(consumer('a').beat(), UNAVAILABLE);
  rig.topics.pages = async function* () {
    yield [topic];
  };
  t.like(await consumer('a').beat(), { memberEpoch: 2 });
});

test("named topics are assigned first, and a new pattern's matches a heartbeat later", async (t) => {
  const { rig, consumer } = setUp();
  rig.topics.create('u');
  const a = consumer('a', { subscribedTopicRegex: 'u' });
  await a.beat();
  t.is(a.owned.length, 1);
  await a.beat();
  t.is(a.owned.length, 2);
});

test('members are not hurried while none of their topics exists', async (t) => {
  const { consumer } = setUp();
  await consumer('a', byPattern('later')).beat();
  t.like(await consumer('b', byPattern('later')).beat(), { heartbeatIntervalMs: 5000 });
});
