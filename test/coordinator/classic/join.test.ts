import test from 'ava';
import { MAX_GROUP_SIZE } from '../../../src/coordinator/classic/join.ts';
import { ErrorCode } from '../../../src/protocol/errors.ts';
import { isPending, protocols, REBALANCE_MS, Rig, SESSION_MS } from '../support/rig.ts';

test('a client that takes a member id must join again with it', async (t) => {
  const rig = new Rig();
  const offer = await rig.join({}, { takesMemberId: true });
  t.is(offer.errorCode, ErrorCode.MEMBER_ID_REQUIRED);
  t.regex(offer.memberId!, /^client-[\da-f-]{36}$/);
  t.is(await rig.state(), 'Empty');
  t.like(await rig.join(offer), { generationId: 1, leader: offer.memberId, protocolName: 'range' });
});

test('an unused member id holds up a rebalance for one session, and is then forgotten', async (t) => {
  const rig = new Rig();
  const [leader] = await rig.stable([null]);
  const offer = await rig.join({}, { takesMemberId: true });
  const rejoin = rig.join(leader);
  await rig.advance(SESSION_MS - 1);
  t.true(await isPending(rejoin));
  await rig.advance(1);
  t.is((await rejoin).generationId, 2);
  t.is((await rig.join(offer)).errorCode, ErrorCode.UNKNOWN_MEMBER_ID);
});

test('only the leader learns of the other members', async (t) => {
  const [leader, follower] = await new Rig().joined([null, null]);
  const metadata = protocols('range')[0].metadata;
  t.deepEqual(
    leader.members,
    [leader, follower].map(({ memberId }) => ({ memberId, groupInstanceId: null, metadata })),
  );
  t.like(follower, { leader: leader.memberId, generationId: leader.generationId });
  t.deepEqual(follower.members, []);
});

test('a join that cannot be right is refused before any group is made', async (t) => {
  const rig = new Rig();
  const notUtf8 = '\ufffd'.repeat(20_000);
  const cases = [
    [{ groupId: '', sessionTimeoutMs: 0 }, ErrorCode.INVALID_GROUP_ID],
    [{ groupId: notUtf8 }, ErrorCode.INVALID_GROUP_ID],
    [{ sessionTimeoutMs: 5999 }, ErrorCode.INVALID_SESSION_TIMEOUT],
    [{ sessionTimeoutMs: 1_800_001 }, ErrorCode.INVALID_SESSION_TIMEOUT],
    [{ clientId: notUtf8 }, ErrorCode.INVALID_REQUEST],
    [{ protocols: protocols(notUtf8) }, ErrorCode.INVALID_REQUEST],
    [{ memberId: 'stranger' }, ErrorCode.UNKNOWN_MEMBER_ID],
  ] as const;
  for (const [overrides, errorCode] of cases) t.is((await rig.join({}, overrides)).errorCode, errorCode);
  t.deepEqual(await rig.groups.list(), []);
});

test('the longest client id still gives a member id that can be stored', async (t) => {
  const rig = new Rig();
  const [member] = await rig.stable([null], { clientId: `x${'😀'.repeat(8000)}` });
  rig.restart();
  t.is(await rig.heartbeat(member), ErrorCode.NONE);
});

test('a member must share the protocol type and one protocol with all the others', async (t) => {
  const rig = new Rig();
  const misfit = { errorCode: ErrorCode.INCONSISTENT_GROUP_PROTOCOL };
  t.like(await rig.join({}, { protocolType: '' }), misfit);
  t.like(await rig.join({}, { protocols: [] }), misfit);
  await rig.stable([null], { protocols: protocols('a', 'b') });
  t.like(await rig.join({}, { protocolType: 'connect', protocols: protocols('a') }), misfit);
  t.like(await rig.join({}, { protocols: protocols('c') }), misfit);
  t.is(await rig.state(), 'Stable');
  t.true(await isPending(rig.join({}, { protocols: protocols('b', 'b') })));
  t.like(await rig.join({}, { protocols: protocols('a') }), misfit);
});

test('the protocol is the shared one that most members prefer', async (t) => {
  const rig = new Rig({ delayMs: 1000 });
  const preferences = [protocols('a', 'b'), protocols('c', 'b', 'a'), protocols('b', 'a')];
  const joins = preferences.map((each) => rig.join({}, { protocols: each }));
  await rig.advance(2000);
  for (const reply of await Promise.all(joins)) t.is(reply.protocolName, 'b');
});

test('an empty group waits until a whole delay brings no new member', async (t) => {
  const rig = new Rig({ delayMs: 3000 });
  const first = rig.join();
  await rig.advance(2000);
  void rig.join();
  await rig.advance(3999);
  t.true(await isPending(first));
  await rig.advance(1);
  t.is((await first).members?.length, 2);
});

test('a stream of new members cannot stretch the initial delay past the rebalance timeout', async (t) => {
  const rig = new Rig({ delayMs: 4000 });
  const first = rig.join();
  for (let elapsedMs = 0; elapsedMs < REBALANCE_MS; elapsedMs += 1000) {
    t.true(await isPending(first));
    void rig.join();
    await rig.advance(1000);
  }
  t.false(await isPending(first));
});

test('an unchanged follower gets its generation again, and a changed one starts a rebalance', async (t) => {
  const rig = new Rig();
  const [, follower] = await rig.stable([null, null]);
  t.is((await rig.join(follower)).generationId, follower.generationId);
  t.is(await rig.state(), 'Stable');
  void rig.join(follower, { protocols: [{ name: 'range', metadata: Buffer.from('gave up a partition') }] });
  t.is(await rig.state(), 'PreparingRebalance');
});

test("a stable group's leader starts a rebalance by joining", async (t) => {
  const rig = new Rig();
  const [leader, follower] = await rig.stable([null, null]);
  t.true(await isPending(rig.join(leader)));
  t.is(await rig.heartbeat(follower), ErrorCode.REBALANCE_IN_PROGRESS);
});

test('a join that is sent again releases the first', async (t) => {
  const rig = new Rig();
  const [leader, follower] = await rig.stable([null, null]);
  const [first, second] = [rig.join(leader), rig.join(leader)];
  t.is((await first).errorCode, ErrorCode.REBALANCE_IN_PROGRESS);
  await rig.join(follower);
  t.is((await second).generationId, follower.generationId! + 1);
});

test('a full group takes no more members until one goes', async (t) => {
  const rig = new Rig();
  const offers = [];
  for (let i = 0; i < MAX_GROUP_SIZE; i++) offers.push(await rig.join({}, { takesMemberId: true }));
  t.is((await rig.join()).errorCode, ErrorCode.GROUP_MAX_SIZE_REACHED);
  await rig.leave(offers[0]);
  t.is((await rig.join()).generationId, 1);
});

test('a rebalance of 200 members writes one record and lists the members once', async (t) => {
  const rig = new Rig();
  const members = await rig.stable(Array(200).fill(null));
  t.is(members.flatMap((reply) => reply.members).length, 200);
  t.is(rig.log.stored.length, 2, 'the new group, and the stable one');
  t.is(rig.clock.timerCount, 201, 'a session each, and the sweep');
});
