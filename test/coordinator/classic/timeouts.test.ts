import test from 'ava';
import { SWEEP_INTERVAL_MS } from '../../../src/coordinator/group-machine.ts';
import { ErrorCode } from '../../../src/protocol/errors.ts';
import { isPending, NON_MEMBER, offset, REBALANCE_MS, Rig, SESSION_MS } from '../support/rig.ts';

test('a silent member is removed when its session ends', async (t) => {
  const rig = new Rig();
  const [alive, silent] = await rig.stable([null, null]);
  await rig.keepAlive(SESSION_MS - 1, alive);
  t.is(await rig.state(), 'Stable');
  await rig.advance(1);
  t.is(await rig.heartbeat(silent), ErrorCode.UNKNOWN_MEMBER_ID);
  t.is(await rig.heartbeat(alive), ErrorCode.REBALANCE_IN_PROGRESS);
});

test('a commit counts as a heartbeat', async (t) => {
  const rig = new Rig();
  const [member] = await rig.stable([null]);
  await rig.advance(SESSION_MS - 1);
  await rig.commit(member, [offset(rig.topics.create('t'), 0, 1n)]);
  await rig.advance(SESSION_MS - 1);
  t.is(await rig.state(), 'Stable');
  await rig.advance(1);
  t.is(await rig.state(), 'Empty');
});

test('a member that heartbeats but does not join is dropped at the rebalance timeout', async (t) => {
  const rig = new Rig();
  const [leader, busy] = await rig.stable([null, null]);
  const waiting = rig.join(leader);
  await rig.keepAlive(REBALANCE_MS - 1, busy);
  t.true(await isPending(waiting), 'a waiting member outlives its session');
  await rig.advance(1);
  t.is((await waiting).members?.length, 1);
  t.is(await rig.heartbeat(busy), ErrorCode.UNKNOWN_MEMBER_ID);
});

test('a leader that never syncs is dropped, and the waiting followers join again', async (t) => {
  const rig = new Rig();
  const [leader, follower] = await rig.joined([null, null]);
  const waiting = rig.sync(follower);
  await rig.keepAlive(REBALANCE_MS, leader);
  t.is((await waiting).errorCode, ErrorCode.REBALANCE_IN_PROGRESS);
  t.deepEqual(await rig.memberIds(), [follower.memberId]);
});

test('a follower that never fetches its assignment is dropped from a stable group', async (t) => {
  const rig = new Rig();
  const [leader, follower] = await rig.joined([null, null]);
  await rig.sync(leader);
  await rig.keepAlive(REBALANCE_MS, leader, follower);
  t.deepEqual(await rig.memberIds(), [leader.memberId]);
});

test('members that have all synced stay past the rebalance timeout', async (t) => {
  const rig = new Rig();
  const members = await rig.stable([null, null]);
  await rig.keepAlive(2 * REBALANCE_MS, ...members);
  t.is(await rig.state(), 'Stable');
});

test('a new member waits five minutes at most', async (t) => {
  const rig = new Rig();
  await rig.stable([null], { sessionTimeoutMs: 1_800_000, rebalanceTimeoutMs: 1_800_000 });
  const abandoned = rig.join();
  await rig.advance(5 * 60_000);
  t.is((await abandoned).errorCode, ErrorCode.UNKNOWN_MEMBER_ID);
  t.is((await rig.memberIds())?.length, 1);
});

test('abandoned groups leave nothing behind, in memory or after a restart, unless they have offsets', async (t) => {
  const rig = new Rig();
  await rig.commit(NON_MEMBER, [offset(rig.topics.create('t'), 0, 1n)]);
  for (let i = 0; i < 100; i++) await rig.join({}, { groupId: `abandoned-${i}`, takesMemberId: i % 2 === 0 });
  t.is((await rig.groups.list()).length, 101);
  await rig.advance(SWEEP_INTERVAL_MS);
  t.is((await rig.groups.list()).length, 1);
  t.is(rig.clock.timerCount, rig.log.partitionCount);
  rig.restart();
  t.is((await rig.groups.list()).length, 1);
});

test('the sweep spares a group whose first member is on its way', async (t) => {
  const rig = new Rig();
  await rig.state();
  await rig.advance(SWEEP_INTERVAL_MS - 1);
  const offer = await rig.join({}, { takesMemberId: true });
  await rig.advance(1);
  t.is((await rig.join(offer)).generationId, 1);
});

test('a member with a rebalance timeout of zero still has a second to sync', async (t) => {
  const rig = new Rig();
  const [member] = await rig.joined([null], { rebalanceTimeoutMs: 0 });
  await rig.advance(999);
  t.is(await rig.heartbeat(member), ErrorCode.NONE);
  await rig.advance(1);
  t.is(await rig.heartbeat(member), ErrorCode.UNKNOWN_MEMBER_ID);
});
