import test from 'ava';
import { ErrorCode } from '../../../src/protocol/errors.ts';
import { isPending, offset, protocols, REBALANCE_MS, Rig, SESSION_MS } from '../support/rig.ts';

const { FENCED_INSTANCE_ID, NONE, UNKNOWN_MEMBER_ID } = ErrorCode;

test('a static member that restarts keeps its assignment, without a rebalance, and that is stored', async (t) => {
  const rig = new Rig();
  const [leader, former] = await rig.stable(['a', 'b']);
  const reply = await rig.join({ groupInstanceId: 'b' }, { takesMemberId: true });
  t.like(reply, { generationId: former.generationId, leader: leader.memberId, skipAssignment: false });
  rig.restart();
  t.is(String((await rig.sync(reply)).assignment), former.memberId!);
  t.is(await rig.heartbeat(leader), NONE);
});

test('its former self is fenced from every request', async (t) => {
  const rig = new Rig();
  const [former] = await rig.stable(['a']);
  await rig.join({ groupInstanceId: 'a' });
  t.is(await rig.heartbeat(former), FENCED_INSTANCE_ID);
  t.is((await rig.join(former)).errorCode, FENCED_INSTANCE_ID);
  t.is((await rig.sync(former)).errorCode, FENCED_INSTANCE_ID);
  t.deepEqual(await rig.leave(former), [FENCED_INSTANCE_ID]);
  t.deepEqual(await rig.commit(former, [offset(rig.topics.create('t'), 0, 1n)]), [FENCED_INSTANCE_ID]);
});

test('a restarted leader is told to skip the assignment', async (t) => {
  const rig = new Rig();
  await rig.stable(['a', 'b']);
  const reply = await rig.join({ groupInstanceId: 'a' });
  t.like(reply, { skipAssignment: true, leader: reply.memberId });
  t.is(reply.members?.length, 2);
});

test('a restarted leader that cannot skip the assignment is not told that it leads', async (t) => {
  const rig = new Rig();
  const [former] = await rig.stable(['a', 'b']);
  const reply = await rig.join({ groupInstanceId: 'a' }, { canSkipAssignment: false });
  t.is(reply.leader, former.memberId);
  t.deepEqual(reply.members, []);
});

test('a restart that changes the vote starts a rebalance', async (t) => {
  const rig = new Rig();
  await rig.stable(['a'], { protocols: protocols('range') });
  const reply = await rig.join({ groupInstanceId: 'a' }, { protocols: protocols('sticky', 'range') });
  t.like(reply, { generationId: 2, protocolName: 'sticky' });
});

test('a restart during a rebalance fences the waiting sync or join', async (t) => {
  const rig = new Rig();
  const [leader, former] = await rig.joined(['a', 'b']);
  const sync = rig.sync(former);
  const [second, third] = [rig.join({ groupInstanceId: 'b' }), rig.join({ groupInstanceId: 'b' })];
  t.is((await sync).errorCode, FENCED_INSTANCE_ID);
  t.is((await second).errorCode, FENCED_INSTANCE_ID);
  t.is((await rig.join(leader)).members?.at(-1)?.memberId, (await third).memberId);
});

test('a static member that misses a rebalance stays in the group, but does not lead', async (t) => {
  const rig = new Rig();
  const [absent] = await rig.stable(['a']);
  const joining = rig.join();
  await rig.keepAlive(REBALANCE_MS, absent);
  const reply = await joining;
  t.is(reply.leader, reply.memberId);
  t.is(reply.members?.length, 2);
});

test('a rebalance that no static member attends lasts until their sessions end', async (t) => {
  const rig = new Rig();
  const [absent, other] = await rig.stable(['a', null], { rebalanceTimeoutMs: 0 });
  await rig.leave(other);
  await rig.advance(SESSION_MS - 1);
  t.deepEqual(await rig.memberIds(), [absent.memberId]);
  await rig.advance(1);
  t.is(await rig.state(), 'Empty');
});

test('a tool removes a static member by its instance id', async (t) => {
  const rig = new Rig();
  const [leader] = await rig.stable(['a', 'b']);
  const rejoin = rig.join(leader);
  t.deepEqual(await rig.leave({ groupInstanceId: 'c' }, {}), [UNKNOWN_MEMBER_ID, UNKNOWN_MEMBER_ID]);
  t.true(await isPending(rejoin));
  t.deepEqual(await rig.leave({ groupInstanceId: 'b' }), [NONE]);
  t.is((await rejoin).members?.length, 1);
});
