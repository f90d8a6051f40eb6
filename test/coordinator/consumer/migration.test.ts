import test from 'ava';
import { MIN_SESSION_TIMEOUT_MS } from '../../../src/coordinator/classic/join.ts';
import { encodePrefixed } from '../../../src/protocol/codec.ts';
import { ErrorCode } from '../../../src/protocol/errors.ts';
import { ConsumerProtocolAssignment, ConsumerProtocolSubscription } from '../../../src/protocol/generated/messages.ts';
import { GROUP, isPending, NON_MEMBER, offset, REBALANCE_MS, Rig, SESSION_MS } from '../support/rig.ts';
import { ClassicConsumer } from './support/classic-consumer.ts';
import { compacted } from './support/compact.ts';
import { settle, setUp } from './support/consumer.ts';

const { NONE, REBALANCE_IN_PROGRESS } = ErrorCode;
const metadata = encodePrefixed(ConsumerProtocolSubscription, { topics: ['t'] }, 0);
const AS_CONSUMER = { protocols: [{ name: 'any', metadata }] };

/** A classic member that owns every partition, and a member of the new kind that has yet to join. */
async function setUpClassic(options?: ConstructorParameters<typeof ClassicConsumer>[1]) {
  const parts = setUp();
  const old = new ClassicConsumer(parts.rig, options);
  await settle(old);
  const kind = async (rig = parts.rig) => (await rig.groups.list())[0].groupType;
  return { ...parts, old, modern: parts.consumer('modern'), kind };
}

test('a classic group becomes a consumer group and a classic one again, while a member reads on', async (t) => {
  const { rig, topic, old, modern, kind } = await setUpClassic({ isCooperative: true });
  await modern.beat();
  t.deepEqual([await kind(), modern.partitions], ['consumer', []]);
  t.deepEqual(await rig.commit(old.sender, [offset(topic, 3, 7n)], { version: 2 }), [NONE]);
  for (let round = 0; round < 8; round++) {
    await old.beat();
    await modern.beat();
    t.deepEqual(old.partitions.slice(0, 2), [0, 1]);
  }
  t.deepEqual([old.partitions.length, modern.partitions], [2, [2, 3]]);
  t.is(await kind(new Rig({ log: compacted(rig.log) })), 'consumer');

  await modern.leave();
  t.is(await rig.heartbeat(old.sender), REBALANCE_IN_PROGRESS);
  await settle(old);
  t.deepEqual([await kind(), old.partitions.length, await rig.committed('t', 3)], ['classic', 4, 7n]);
  t.is(await kind(new Rig({ log: compacted(rig.log) })), 'classic');
});

test('the rebalance that follows a downgrade outlives a restart', async (t) => {
  const { rig, old, modern } = await setUpClassic();
  await settle(modern, old);
  await settle(modern, old);
  await modern.leave();
  rig.restart();
  await old.beat();
  await rig.advance(MIN_SESSION_TIMEOUT_MS);
  await settle(old);
  t.deepEqual([old.partitions, await rig.memberIds()], [[0, 1, 2, 3], [old.sender.memberId]]);
});

test('a group that restarted during a downgrade can be upgraded again at once', async (t) => {
  const { rig, modern, consumer } = await setUpClassic();
  await modern.beat();
  await modern.leave();
  rig.restart();
  t.like(await consumer('next').beat(), { memberEpoch: 2 });
});

test('a downgrade keeps the generation of members that are behind, so that they can still commit', async (t) => {
  const { rig, topic, old, modern } = await setUpClassic();
  await modern.beat();
  await rig.advance(SESSION_MS - 1);
  await rig.heartbeat(old.sender);
  await rig.advance(1);
  t.is(await rig.state(), 'PreparingRebalance');
  t.deepEqual(await rig.commit(old.sender, [offset(topic, 0, 1n)]), [NONE]);
});

test('an upgrade during a rebalance tells the waiting members to join again', async (t) => {
  const { rig, modern } = await setUpClassic();
  const waiting = rig.join({}, AS_CONSUMER);
  t.true(await isPending(waiting));
  await modern.beat();
  const { errorCode, memberId } = await waiting;
  t.is(errorCode, REBALANCE_IN_PROGRESS);
  t.like(await rig.join({ memberId }, AS_CONSUMER), { generationId: modern.epoch, memberId });
});

test('a static member changes its protocol either way with no rebalance', async (t) => {
  const { rig, consumer, kind } = await setUpClassic({ instanceId: 'i' });
  const modern = consumer('modern', { instanceId: 'i' });
  await modern.beat();
  t.deepEqual([await kind(), modern.epoch, modern.partitions], ['consumer', 1, [0, 1, 2, 3]]);
  await modern.leave(-2);
  const back = new ClassicConsumer(rig, { instanceId: 'i' });
  await settle(back);
  t.deepEqual([await rig.state(), back.sender.generationId, back.partitions], ['Stable', 1, [0, 1, 2, 3]]);
});

test('a classic member that does not join again, or does not sync, is removed in time', async (t) => {
  const { rig, old, modern, memberIds } = await setUpClassic();
  await modern.beat();
  const unsynced = await rig.join({}, AS_CONSUMER);
  for (let elapsedMs = 0; elapsedMs < REBALANCE_MS; elapsedMs += 5000) {
    t.is((await memberIds()).length, 3);
    await Promise.all([rig.heartbeat(old.sender), rig.heartbeat(unsynced), modern.beat()]);
    await rig.advance(5000);
  }
  t.deepEqual(await memberIds(), ['modern']);
});

test("a consumer group checks a classic member's protocol and generation", async (t) => {
  const { rig, old, modern } = await setUpClassic();
  await modern.beat();
  const inconsistent = { errorCode: ErrorCode.INCONSISTENT_GROUP_PROTOCOL };
  t.like(await rig.join({}, { ...AS_CONSUMER, protocolType: 'connect' }), inconsistent);
  t.like(await rig.join({}, { protocols: [{ name: 'other', metadata }] }), inconsistent);
  t.like(await rig.join({}, { protocols: [{ name: 'any', metadata: Buffer.from([0, 0, 9]) }] }), inconsistent);
  t.like(await rig.sync(old.sender, { protocolName: 'other' }), inconsistent);
  t.like(await rig.sync(old.sender), { errorCode: REBALANCE_IN_PROGRESS });
  await t.throwsAsync(rig.heartbeat({ ...old.sender, generationId: 9 }), { code: ErrorCode.ILLEGAL_GENERATION });
  await t.throwsAsync(rig.heartbeat(modern.sender), { code: ErrorCode.UNKNOWN_MEMBER_ID });
});

for (const [what, join, userData, message] of [
  ['of another protocol type', { protocolType: 'connect' }, null, /does not use the consumer embedded protocol/],
  ['with unreadable subscriptions', { protocols: [{ name: 'x', metadata: Buffer.from([0]) }] }, null, /malformed/],
  ['whose assignor passes data of its own', AS_CONSUMER, Buffer.from('x'), /custom assignor/],
] as const) {
  test(`a classic group ${what} is not upgraded`, async (t) => {
    const { rig, consumer } = setUp();
    const member = await rig.join({}, join);
    const assignment = encodePrefixed(ConsumerProtocolAssignment, { userData }, 0);
    await rig.sync(member, { assignments: [{ memberId: member.memberId!, assignment }] });
    await t.throwsAsync(consumer('modern').beat(), { code: ErrorCode.GROUP_ID_NOT_FOUND, message });
    t.is(await rig.heartbeat(member), NONE);
  });
}

test('an empty group takes the kind of whoever joins it, and keeps its offsets', async (t) => {
  const { rig, topic, consumer } = setUp();
  await rig.commit(NON_MEMBER, [offset(topic, 0, 3n)]);
  const modern = consumer('modern');
  await modern.beat();
  t.is(await rig.groups.delete(GROUP), ErrorCode.NON_EMPTY_GROUP);
  await modern.leave();
  t.like(await rig.join(), { generationId: 1 });
  rig.restart();
  t.deepEqual([await rig.state(), await rig.committed('t')], ['Empty', 3n]);
});
