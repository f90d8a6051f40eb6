import test from 'ava';
import { ErrorCode } from '../../../src/protocol/errors.ts';
import { DeleteGroups, DescribeGroups, ListGroups } from '../../../src/protocol/generated/messages.ts';
import type { ListGroupsRequestInput } from '../../../src/protocol/generated/messages.ts';
import { ASSIGNMENT, createTopic, GroupClient, METADATA, setUp, versionsOf } from './support.ts';

const { GROUP_ID_NOT_FOUND, NON_EMPTY_GROUP, NONE } = ErrorCode;

test('every version describes a stable group', async (t) => {
  const { connection } = await setUp(t);
  const client = await new GroupClient(connection, 'g').enter({ groupInstanceId: 'i' });
  for (const version of versionsOf(DescribeGroups)) {
    const group = await client.describe(version);
    t.like(group, { errorCode: NONE, groupState: 'Stable', protocolType: 'connect', protocolData: 'sessioned' });
    t.like(group.members[0], {
      memberId: client.member.memberId,
      groupInstanceId: version < 4 ? null : 'i',
      clientHost: '/127.0.0.1',
      memberMetadata: METADATA,
      memberAssignment: ASSIGNMENT,
    });
  }
});

test('authorized operations are given only when asked for', async (t) => {
  const client = await new GroupClient((await setUp(t)).connection, 'g').enter();
  t.is((await client.describe(3, true)).authorizedOperations, 3400);
  t.is((await client.describe(3, false)).authorizedOperations, -(2 ** 31));
});

test('a missing group is dead, and from v6 on also an error', async (t) => {
  const client = new GroupClient((await setUp(t)).connection, 'g');
  t.like(await client.describe(5), { groupId: 'g', groupState: 'Dead', errorCode: NONE });
  t.like(await client.describe(6), { errorCode: GROUP_ID_NOT_FOUND, errorMessage: 'Group g not found.' });
});

test('every version lists the groups, and filters ignore case', async (t) => {
  const { connection } = await setUp(t);
  await new GroupClient(connection, 'busy').enter();
  await new GroupClient(connection, 'idle').commitOne(await createTopic(connection, 't'), 1n);
  const list = async (request: ListGroupsRequestInput, version = 5) =>
    (await connection.call(ListGroups, version, request)).groups.map(({ groupId }) => groupId).sort();
  for (const version of versionsOf(ListGroups)) t.deepEqual(await list({}, version), ['busy', 'idle']);
  t.deepEqual(await list({ statesFilter: ['EMPTY', 'junk'] }), ['idle']);
  t.deepEqual(await list({ typesFilter: ['consumer'] }), []);
  const { groups } = await connection.call(ListGroups, 5, { statesFilter: ['stable'], typesFilter: ['Classic'] });
  t.deepEqual(groups, [{ groupId: 'busy', protocolType: 'connect', groupState: 'Stable', groupType: 'classic' }]);
});

test('every version deletes an empty group with its offsets, and no other', async (t) => {
  const { connection } = await setUp(t);
  const topic = await createTopic(connection, 't');
  await new GroupClient(connection, 'busy').enter();
  const idle = new GroupClient(connection, 'idle');
  for (const version of versionsOf(DeleteGroups)) {
    await idle.commitOne(topic, 1n);
    const { results } = await connection.call(DeleteGroups, version, { groupsNames: ['idle', 'busy', 'none', 'idle'] });
    t.deepEqual(
      results.map(({ groupId, errorCode }) => [groupId, errorCode]),
      Object.entries({ idle: NONE, busy: NON_EMPTY_GROUP, none: GROUP_ID_NOT_FOUND }),
    );
    t.is((await idle.committed(topic)).committedOffset, -1n);
  }
});
