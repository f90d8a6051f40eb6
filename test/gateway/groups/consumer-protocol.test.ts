import test from 'ava';
import type { Connection } from '../../../src/client/connection.ts';
import { decodePrefixed, encodePrefixed } from '../../../src/protocol/codec.ts';
import { ErrorCode } from '../../../src/protocol/errors.ts';
import * as api from '../../../src/protocol/generated/messages.ts';
import { startTestBroker } from '../../support/broker.ts';
import { createTopic, GroupClient, setUp, versionsOf } from './support.ts';

const groupId = 'g';
const JOIN = { memberEpoch: 0, rebalanceTimeoutMs: 600_000, subscribedTopicNames: ['t'], topicPartitions: [] };

function beat(connection: Connection, request: api.ConsumerGroupHeartbeatRequestInput, version = 1) {
  return connection.call(api.ConsumerGroupHeartbeat, version, { groupId, memberId: 'm', ...request });
}

async function describe(connection: Connection, version = 1) {
  return (await connection.call(api.ConsumerGroupDescribe, version, { groupIds: [groupId] })).groups[0];
}

for (const version of versionsOf(api.ConsumerGroupHeartbeat)) {
  test(`a member joins, is described, commits and leaves in v${version}`, async (t) => {
    const { broker } = await setUp(t);
    const connection = await broker.connect('app');
    const topic = await createTopic(connection, 't');
    const topicPartitions = [{ topicId: topic.topicId, partitions: [0, 1, 2] }];
    const joined = await beat(connection, { ...JOIN, memberId: version === 0 ? '' : 'm', rackId: 'r' }, version);
    t.like(joined, { errorCode: 0, memberEpoch: 2, heartbeatIntervalMs: 5000, assignment: { topicPartitions } });
    const memberId = joined.memberId!;

    const assignment = { topicPartitions: [{ ...topicPartitions[0], topicName: 't' }] };
    const member = { memberId, rackId: 'r', clientId: 'app', clientHost: '/127.0.0.1', memberType: version ? 1 : -1 };
    t.like(await describe(connection, version), {
      ...{ groupState: 'Stable', groupEpoch: 2, assignorName: 'uniform' },
      members: [{ ...member, assignment, targetAssignment: assignment }],
    });

    const client = new GroupClient(connection, groupId);
    client.member = { memberId, generationId: 2 };
    t.deepEqual(await client.commitOne(topic, 4n), [ErrorCode.NONE]);
    client.member.generationId = 3;
    t.deepEqual(await client.commitOne(topic, 5n), [ErrorCode.STALE_MEMBER_EPOCH]);
    const fetched = await connection.call(api.OffsetFetch, 9, { groups: [{ groupId, memberId, memberEpoch: 1 }] });
    t.is(fetched.groups[0].errorCode, ErrorCode.STALE_MEMBER_EPOCH);

    t.like(await beat(connection, { memberId, memberEpoch: -1 }, version), { errorCode: 0, memberEpoch: -1 });
    t.like(await describe(connection, version), { groupState: 'Empty', groupEpoch: 3, assignmentEpoch: 3 });
  });
}

test('a heartbeat that breaks the rules gets a reason, and makes no group', async (t) => {
  const { connection } = await setUp(t);
  for (const [fields, errorCode, reason] of [
    [{ memberId: '' }, ErrorCode.INVALID_REQUEST, /^MemberId/],
    [{ groupId: ' ' }, ErrorCode.INVALID_REQUEST, /^GroupId/],
    [{ rebalanceTimeoutMs: -1 }, ErrorCode.INVALID_REQUEST, /^RebalanceTimeoutMs/],
    [{ topicPartitions: null }, ErrorCode.INVALID_REQUEST, /^TopicPartitions/],
    [{ subscribedTopicNames: null }, ErrorCode.INVALID_REQUEST, /^Either/],
    [{ memberEpoch: -2 }, ErrorCode.INVALID_REQUEST, /^InstanceId/],
    [{ memberEpoch: -3 }, ErrorCode.INVALID_REQUEST, /^MemberEpoch/],
    [{ memberEpoch: 1 }, ErrorCode.GROUP_ID_NOT_FOUND, /not found/],
    [{ serverAssignor: 'x'.repeat(32_767) }, ErrorCode.UNSUPPORTED_ASSIGNOR, /uniform, range/],
    [{ subscribedTopicRegex: '(t' }, ErrorCode.INVALID_REGULAR_EXPRESSION, /missing closing \)/],
  ] as const) {
    const reply = await beat(connection, { ...JOIN, ...fields });
    t.is(reply.errorCode, errorCode);
    t.regex(reply.errorMessage!, reason);
  }
  t.like(await describe(connection), { groupId, errorCode: ErrorCode.GROUP_ID_NOT_FOUND });
});

test('the admin APIs tell the two kinds of group apart', async (t) => {
  const { connection } = await setUp(t);
  await new GroupClient(connection, 'old').enter();
  await beat(connection, JOIN);
  const list = async (type: string) => (await connection.call(api.ListGroups, 5, { typesFilter: [type] })).groups;
  t.deepEqual(await list('Consumer'), [
    { groupId, protocolType: 'consumer', groupState: 'Stable', groupType: 'consumer' },
  ]);
  t.like(await list('classic'), [{ groupId: 'old' }]);

  const client = new GroupClient(connection, groupId);
  t.like(await client.describe(), { errorCode: ErrorCode.GROUP_ID_NOT_FOUND, groupState: 'Dead' });
  t.like(await client.describe(5), { errorCode: ErrorCode.NONE, groupState: 'Dead' });
  const { groups } = await connection.call(api.ConsumerGroupDescribe, 1, { groupIds: ['old', ''] });
  t.like(groups, [{ errorCode: ErrorCode.INVALID_GROUP_ID }, { errorMessage: 'Group old is not a consumer group.' }]);

  const remove = async () => (await connection.call(api.DeleteGroups, 2, { groupsNames: [groupId] })).results[0];
  t.like(await remove(), { errorCode: ErrorCode.NON_EMPTY_GROUP });
  await connection.call(api.LeaveGroup, 5, { groupId, members: [{ memberId: 'm' }] });
  t.like(await remove(), { errorCode: ErrorCode.NONE });
  t.deepEqual(await list('consumer'), []);
});

test("a heartbeat follows the group's configs, and topics that are created, grown and deleted", async (t) => {
  const { connection } = await setUp(t);
  const configs = [{ name: 'consumer.heartbeat.interval.ms', value: '7000' }];
  const resources = [{ resourceType: 32, resourceName: groupId, configs }];
  await connection.call(api.IncrementalAlterConfigs, 1, { resources });
  t.like(await beat(connection, { ...JOIN, subscribedTopicRegex: 'log-.*' }), { heartbeatIntervalMs: 7000 });
  const partitions = async (memberEpoch: number) =>
    (await beat(connection, { memberEpoch })).assignment?.topicPartitions.flatMap((each) => each.partitions);
  await createTopic(connection, 'log-1');
  t.deepEqual(await partitions(2), [0, 1, 2]);
  await connection.call(api.CreatePartitions, 3, { topics: [{ name: 'log-1', count: 4, assignments: null }] });
  t.deepEqual(await partitions(3), [0, 1, 2, 3]);
  await connection.call(api.DeleteTopics, 5, { topicNames: ['log-1'] });
  t.deepEqual(await partitions(4), []);
});

test('a classic group migrates while it runs, restarts with no rebalance, and migrates back', async (t) => {
  const { broker, connection } = await setUp(t);
  const { topicId } = await createTopic(connection, 't');
  const metadata = encodePrefixed(api.ConsumerProtocolSubscription, { topics: ['t'] }, 0);
  const asConsumer = { protocolType: 'consumer', protocols: [{ name: 'range', metadata }] };
  const old = new GroupClient(connection, groupId);
  await old.join(asConsumer);
  const assignedPartitions = [{ topic: 't', partitions: [0, 1, 2] }];
  const assignment = encodePrefixed(api.ConsumerProtocolAssignment, { assignedPartitions }, 0);
  await connection.call(api.SyncGroup, 0, { groupId, ...old.member, assignments: [{ ...old.member, assignment }] });

  t.like(await beat(connection, JOIN), { memberEpoch: 2, assignment: { topicPartitions: [] } });
  t.is(await old.heartbeat(0), ErrorCode.REBALANCE_IN_PROGRESS);
  const synced = await old.sync(await old.join(asConsumer));
  t.like(decodePrefixed(api.ConsumerProtocolAssignment, synced.assignment).assignedPartitions, [
    { partitions: [0, 1] },
  ]);
  const { assignment: taken } = await beat(connection, { memberEpoch: 2 });
  t.deepEqual(taken, { topicPartitions: [{ topicId, partitions: [2] }] });
  const before = await describe(connection);

  await broker.stop();
  const again = await (await startTestBroker(t, { dataDir: broker.dataDir })).connect();
  const resumed = Object.assign(new GroupClient(again, groupId), { member: old.member });
  t.is(await resumed.heartbeat(), ErrorCode.NONE);
  t.like(await beat(again, { memberEpoch: 2 }), { errorCode: 0, memberEpoch: 2, assignment: null });
  t.deepEqual(await describe(again), before);

  await beat(again, { memberEpoch: -1 });
  t.is(await resumed.heartbeat(), ErrorCode.REBALANCE_IN_PROGRESS);
  t.like(await resumed.join(asConsumer), { generationId: 3, leader: old.member.memberId });
});
