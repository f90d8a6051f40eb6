import test from 'ava';
import { ErrorCode } from '../../../src/protocol/errors.ts';
import { JoinGroup, LeaveGroup, SyncGroup } from '../../../src/protocol/generated/messages.ts';
import { startTestBroker } from '../../support/broker.ts';
import { ASSIGNMENT, createTopic, GroupClient, METADATA, setUp, until, versionsOf } from './support.ts';

const { NONE, REBALANCE_IN_PROGRESS, UNKNOWN_MEMBER_ID } = ErrorCode;

test('a member joins, syncs, heartbeats and leaves in every version, with its bytes untouched', async (t) => {
  const { connection } = await setUp(t);
  for (const version of versionsOf(JoinGroup)) {
    const client = new GroupClient(connection, `v${version}`);
    const joined = await client.join({}, version);
    const { memberId } = joined;
    t.like(joined, { errorCode: NONE, generationId: 1, protocolName: 'sessioned', leader: memberId });
    t.deepEqual(joined.members, [{ memberId, groupInstanceId: null, metadata: METADATA }]);
    const synced = await client.sync({ ...joined, protocolType: 'connect' }, Math.min(version, 5));
    t.like(synced, { errorCode: NONE, assignment: ASSIGNMENT });
    t.is(await client.heartbeat(Math.min(version, 4)), NONE);

    const leave = { groupId: client.groupId, memberId, members: [{ memberId }] };
    for (const errorCode of [NONE, UNKNOWN_MEMBER_ID]) {
      const reply = await connection.call(LeaveGroup, Math.min(version, 5), leave);
      t.like(reply, version < 3 ? { errorCode } : { errorCode: NONE, members: [{ memberId, errorCode }] });
    }
  }
});

test('a member id is required from v4 on', async (t) => {
  const { connection } = await setUp(t);
  const join = { sessionTimeoutMs: 6000, protocolType: 'p', protocols: [{ name: 'a' }] };
  t.is((await connection.call(JoinGroup, 3, { ...join, groupId: 'old' })).errorCode, NONE);
  t.is((await connection.call(JoinGroup, 4, { ...join, groupId: 'new' })).errorCode, ErrorCode.MEMBER_ID_REQUIRED);
});

test('a refused join has no protocol name: null from v7 on, and empty before', async (t) => {
  const { connection } = await setUp(t);
  for (const version of [6, 7]) {
    const reply = await new GroupClient(connection, 'g').join({ sessionTimeoutMs: 1 }, version);
    t.like(reply, { errorCode: ErrorCode.INVALID_SESSION_TIMEOUT, protocolName: version < 7 ? '' : null });
  }
});

test('an empty group id is invalid, and a sync must name its protocol from v5 on', async (t) => {
  const { connection } = await setUp(t);
  t.is(await new GroupClient(connection, '').heartbeat(), ErrorCode.INVALID_GROUP_ID);
  t.is((await connection.call(LeaveGroup, 5, { groupId: '' })).errorCode, ErrorCode.INVALID_GROUP_ID);
  t.is((await connection.call(SyncGroup, 4, { groupId: 'g' })).errorCode, UNKNOWN_MEMBER_ID);
  t.is((await connection.call(SyncGroup, 5, { groupId: 'g' })).errorCode, ErrorCode.INCONSISTENT_GROUP_PROTOCOL);
});

test('two consumers with the same client id are two members', async (t) => {
  const { broker, connection } = await setUp(t);
  const first = await new GroupClient(connection, 'g').enter();
  const second = new GroupClient(await broker.connect(), 'g');
  const entering = second.enter();
  await until(() => first.heartbeat(), REBALANCE_IN_PROGRESS);
  await Promise.all([first.enter(), entering]);
  const { members } = await first.describe();
  t.is(members[0].clientId, members[1].clientId);
  t.deepEqual(
    members.map(({ memberId }) => memberId),
    [first.member.memberId, second.member.memberId],
  );
});

test('only v9 tells a restarted static leader that it leads', async (t) => {
  const { connection } = await setUp(t);
  const restart = (version: number) => new GroupClient(connection, 'g').join({ groupInstanceId: 'i' }, version);
  const former = await new GroupClient(connection, 'g').enter({ groupInstanceId: 'i' });
  t.like(await restart(8), { generationId: 1, leader: former.member.memberId });
  const reply = await restart(9);
  t.like(reply, { generationId: 1, leader: reply.memberId, skipAssignment: true });
});

test('a stable group and its offsets survive a restart, without a rebalance', async (t) => {
  const { broker, connection } = await setUp(t);
  const topic = await createTopic(connection, 't');
  const before = await new GroupClient(connection, 'g').enter();
  await before.commitOne(topic, 42n);
  const described = await before.describe();
  await broker.stop();

  const restarted = await startTestBroker(t, { dataDir: broker.dataDir });
  const after = new GroupClient(await restarted.connect(), 'g');
  after.member = before.member;
  t.is(await after.heartbeat(), NONE);
  t.deepEqual(await after.describe(), described);
  t.is((await after.committed(topic)).committedOffset, 42n);
});

test('a waiting join does not hold up a stop', async (t) => {
  const { broker, connection } = await setUp(t);
  const first = await new GroupClient(connection, 'g').enter();
  const waiting = new GroupClient(await broker.connect(), 'g').join().then(
    ({ errorCode }) => errorCode,
    () => 'closed',
  );
  await until(() => first.heartbeat(), REBALANCE_IN_PROGRESS);
  await broker.stop();
  t.true([ErrorCode.NOT_COORDINATOR, 'closed'].includes(await waiting));
});
