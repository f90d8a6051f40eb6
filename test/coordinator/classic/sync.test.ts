import test from 'ava';
import { ErrorCode } from '../../../src/protocol/errors.ts';
import { isPending, Rig } from '../support/rig.ts';

test("followers wait for the leader's assignments", async (t) => {
  const rig = new Rig();
  const [leader, early, late] = await rig.joined([null, null, null]);
  const waiting = rig.sync(early);
  t.true(await isPending(waiting));
  const replies = [await rig.sync(leader), await waiting, await rig.sync(late)];
  t.deepEqual(
    replies.map(({ assignment }) => String(assignment)),
    [leader.memberId, early.memberId, late.memberId],
  );
});

test('a member that the leader leaves out gets an empty assignment, not its last', async (t) => {
  const rig = new Rig();
  const members = await rig.stable([null, null]);
  const [leader, follower] = await Promise.all(members.map((member) => rig.join(member)));
  await rig.sync(leader, { assignments: [{ memberId: 'stranger', assignment: Buffer.from('x') }] });
  t.is((await rig.sync(follower)).assignment?.length, 0);
});

test('a sync is checked for member, then generation, then protocol', async (t) => {
  const rig = new Rig();
  const [member] = await rig.joined([null]);
  const wrong = { protocolName: 'other', generationId: 9, memberId: 'stranger' };
  t.is((await rig.sync(member, wrong)).errorCode, ErrorCode.UNKNOWN_MEMBER_ID);
  t.is((await rig.sync(member, { ...wrong, memberId: member.memberId })).errorCode, ErrorCode.ILLEGAL_GENERATION);
  t.is((await rig.sync(member, { protocolName: 'other' })).errorCode, ErrorCode.INCONSISTENT_GROUP_PROTOCOL);
  t.is((await rig.sync(member, { protocolType: 'other' })).errorCode, ErrorCode.INCONSISTENT_GROUP_PROTOCOL);
});

test('a new member sends the waiting syncs back to join', async (t) => {
  const rig = new Rig();
  const [leader, follower] = await rig.joined([null, null]);
  const waiting = rig.sync(follower);
  void rig.join();
  t.is((await waiting).errorCode, ErrorCode.REBALANCE_IN_PROGRESS);
  t.is((await rig.sync(leader)).errorCode, ErrorCode.REBALANCE_IN_PROGRESS);
});

test('assignments too large to store fail the syncs and write nothing', async (t) => {
  const rig = new Rig();
  const [leader, follower] = await rig.joined([null, null]);
  const waiting = rig.sync(follower);
  const assignments = [{ memberId: leader.memberId!, assignment: Buffer.alloc(8 * 2 ** 20) }];
  t.is((await rig.sync(leader, { assignments })).errorCode, ErrorCode.UNKNOWN_SERVER_ERROR);
  t.is((await waiting).errorCode, ErrorCode.UNKNOWN_SERVER_ERROR);
  t.is(await rig.state(), 'PreparingRebalance');
  t.is(rig.log.stored.length, 1);
});

test('members that leave together cause one rebalance, and another member leads', async (t) => {
  const rig = new Rig();
  const [leader, second, third] = await rig.stable([null, null, null]);
  const { NONE, UNKNOWN_MEMBER_ID } = ErrorCode;
  t.deepEqual(await rig.leave(leader, { memberId: 'stranger' }, second), [NONE, UNKNOWN_MEMBER_ID, NONE]);
  t.like(await rig.join(third), { leader: third.memberId, generationId: third.generationId! + 1 });
});

test('a member that leaves while it waits gets its request back', async (t) => {
  const rig = new Rig();
  const [leader, follower] = await rig.joined([null, null, null]);
  const sync = rig.sync(follower);
  await rig.leave(follower);
  const join = rig.join(leader);
  await rig.leave(leader);
  for (const reply of [await sync, await join]) t.is(reply.errorCode, ErrorCode.UNKNOWN_MEMBER_ID);
});
