import test from 'ava';
import { HURRIED_INTERVAL_MS } from '../../../src/coordinator/consumer/heartbeat.ts';
import { ErrorCode } from '../../../src/protocol/errors.ts';
import { REBALANCE_MS, SESSION_MS } from '../support/rig.ts';
import { settle, setUp, setUpPair } from './support/consumer.ts';

const FENCED = { code: ErrorCode.FENCED_MEMBER_EPOCH };

test('a partition goes to its new owner only once the old one reports it given up', async (t) => {
  const { consumer, describe } = setUp();
  const [a, b] = [consumer('a'), consumer('b')];
  await a.beat();
  t.deepEqual([a.epoch, a.partitions], [2, [0, 1, 2, 3]]);
  await b.beat();
  await a.beat();
  await b.beat();
  t.deepEqual([a.epoch, a.partitions, b.epoch, b.partitions], [2, [0, 1], 3, []]);
  t.like(await a.send(), { memberEpoch: 2, assignment: null }, 'silence is not a report');
  t.is((await describe()).groupState, 'Reconciling');

  await a.beat();
  await b.beat();
  t.deepEqual([a.epoch, b.partitions], [3, [2, 3]]);
  t.like(await describe(), { groupState: 'Stable', groupEpoch: 3, assignmentEpoch: 3 });
});

test('a heartbeat that changes nothing writes nothing', async (t) => {
  const { rig, a } = await setUpPair();
  const writeCount = rig.log.stored.length;
  t.like(await a.send(), { assignment: null });
  await a.beat();
  t.is(rig.log.stored.length, writeCount);
});

test('the previous epoch passes only from a member that reports nothing it should have given up', async (t) => {
  const { a, topic } = await setUpPair();
  t.like(await a.send({ memberEpoch: 2, topicPartitions: a.owned }), { memberEpoch: 3 });
  await t.throwsAsync(a.send({ memberEpoch: 2 }), FENCED);
  await t.throwsAsync(a.send({ memberEpoch: 2, topicPartitions: [{ topicId: topic.id, partitions: [3] }] }), FENCED);
  await t.throwsAsync(a.send({ memberEpoch: 1, topicPartitions: [] }), FENCED);
  await t.throwsAsync(a.send({ memberEpoch: 4 }), FENCED);

  Object.assign(a, { epoch: 0, owned: [] });
  await a.beat();
  t.deepEqual([a.epoch, a.partitions], [3, [0, 1]]);
});

test("a silent member is removed when the group's session timeout ends", async (t) => {
  const { rig, a, b, memberIds } = await setUpPair();
  rig.settings = { ...rig.settings, sessionTimeoutMs: 2 * SESSION_MS };
  await a.beat();
  await rig.advance(SESSION_MS - 1);
  t.deepEqual(await memberIds(), ['a', 'b']);
  await rig.advance(1);
  await t.throwsAsync(b.beat(), { code: ErrorCode.UNKNOWN_MEMBER_ID });
  await a.beat();
  t.deepEqual(a.partitions, [0, 1, 2, 3]);
});

test('a member that heartbeats but does not revoke is removed after its rebalance timeout', async (t) => {
  const { rig, consumer, memberIds } = setUp();
  const [a, b] = [consumer('a'), consumer('b')];
  await a.beat();
  await b.beat();
  for (let elapsedMs = 0; elapsedMs < REBALANCE_MS; elapsedMs += 5000) {
    t.like(await a.sendAll(), { memberEpoch: 2 });
    await b.beat();
    await rig.advance(5000);
  }
  t.deepEqual(await memberIds(), ['b']);
});

test('the interval is short while the group moves, and for as long as a member waits', async (t) => {
  const { rig, consumer, a, b } = await setUpPair();
  const [c, d] = [consumer('c'), consumer('d', { subscribedTopicNames: [] })];
  const intervals = async () => [(await c.beat()).heartbeatIntervalMs, (await d.beat()).heartbeatIntervalMs];
  t.is((await a.beat()).heartbeatIntervalMs, 5000);
  t.deepEqual(await intervals(), [HURRIED_INTERVAL_MS, HURRIED_INTERVAL_MS]);
  await rig.advance(5000);
  t.deepEqual(await intervals(), [HURRIED_INTERVAL_MS, 5000]);
  await settle(a, b, c, d);
  t.deepEqual(await intervals(), [5000, 5000]);
});

test('joins that crowd into a large group share a target', async (t) => {
  const { rig, topic, consumer, describe } = setUp();
  rig.topics.grow(topic, 5000);
  const members = Array.from({ length: 10 }, (_, index) => consumer(`m${index}`));
  for (const member of members) await member.beat();
  t.like(await describe(), { groupState: 'Assigning', groupEpoch: 11, assignmentEpoch: 2 });
  await rig.advance(1000);
  await settle(...members);
  t.deepEqual(new Set(members.map(({ partitions }) => partitions.length)), new Set([500]));
});

test('the assignor is the one that most members ask for', async (t) => {
  const { a, b, describe } = await setUpPair({ serverAssignor: 'range' });
  t.like(await describe(), { assignorName: 'range', groupEpoch: 3 });
  await b.send({ serverAssignor: 'uniform' });
  t.like(await describe(), { assignorName: 'uniform', groupEpoch: 4 });
  await t.throwsAsync(a.send({ serverAssignor: 'sticky' }), { code: ErrorCode.UNSUPPORTED_ASSIGNOR });
});

test('a static member that leaves for now gets its partitions back, and nobody else notices', async (t) => {
  const { consumer, a, b, describe, memberIds } = await setUpPair({ instanceId: 'i' });
  const next = consumer('next', { instanceId: 'i' });
  await t.throwsAsync(next.beat(), { code: ErrorCode.UNRELEASED_INSTANCE_ID });
  t.like(await a.leave(-2), { memberEpoch: -2 });
  await settle(b, next);
  t.deepEqual([next.partitions, b.partitions].flat(), [0, 1, 2, 3]);
  t.like(await describe(), { groupState: 'Stable', groupEpoch: 3 });
  t.deepEqual(await memberIds(), ['b', 'next']);
  await t.throwsAsync(a.beat(), { code: ErrorCode.FENCED_INSTANCE_ID });
});

test('a static member that does not return loses its partitions with its session', async (t) => {
  const { rig, a, b } = await setUpPair({ instanceId: 'i' });
  await a.leave(-2);
  await rig.advance(SESSION_MS - 1);
  await b.beat();
  t.deepEqual(b.partitions, [2, 3]);
  await rig.advance(1);
  await b.beat();
  t.deepEqual(b.partitions, [0, 1, 2, 3]);
});

test('a restart causes no rebalance, and members that stay away still expire', async (t) => {
  const { rig, a, b, describe } = await setUpPair();
  const [before, writeCount] = [await describe(), rig.log.stored.length];
  rig.restart();
  t.like(await a.send(), { memberEpoch: 3, assignment: null });
  t.deepEqual([await describe(), rig.log.stored.length], [before, writeCount]);
  await rig.advance(60_000);
  await t.throwsAsync(b.beat(), { code: ErrorCode.UNKNOWN_MEMBER_ID });
});

test('a subscription too large to store is refused, and the group carries on', async (t) => {
  const { rig, consumer, a, memberIds } = await setUpPair();
  const subscribedTopicNames = Array.from({ length: 300 }, (_, index) => String(index).padEnd(30_000));
  await t.throwsAsync(consumer('c', { subscribedTopicNames }).beat(), { message: /too large to store/ });
  t.like(await a.send(), { memberEpoch: 3 });
  t.deepEqual([await memberIds(), rig.log.reads.length], [['a', 'b'], 1]);
});

for (const [first, pauseMs, giver, why] of [
  ['a', 1000, 'a', 'is due soonest'],
  ['b', 1000, 'b', 'is due soonest'],
  ['a', 6000, 'b', 'is not overdue'],
] as const) {
  test(`of two equal members, ${giver} gives up a partition when it ${why}`, async (t) => {
    const { rig, consumer, a, b } = await setUpPair();
    await (first === 'a' ? a : b).beat();
    await rig.advance(pauseMs);
    await (first === 'a' ? b : a).beat();
    await settle(consumer('c'), a, b);
    t.deepEqual([a.partitions.length, b.partitions.length], giver === 'a' ? [1, 2] : [2, 1]);
  });
}
