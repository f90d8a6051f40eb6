import test from 'ava';
import kafkajs, { type PartitionAssigner } from 'kafkajs';
import { Client } from './support/client.ts';
import { errorOf } from './support/errors.ts';
import { eventually } from './support/eventually.ts';
import type { Member } from './support/member.ts';
import { numbered, numbers, range, sorted } from './support/records.ts';

const { AssignerProtocol, PartitionAssigners } = kafkajs;

/** Waits until the members hold equal shares of a topic's partitions, with none held twice. */
async function balanced(members: Member[], topic: string, partitionCount: number): Promise<void> {
  await eventually(`${members.length} members to share ${topic}`, () => {
    const shares = members.map(({ assignment }) => assignment[topic] ?? []);
    const isEven = shares.every((share) => share.length === partitionCount / members.length);
    return isEven && new Set(shares.flat()).size === partitionCount;
  });
}

/** One record for each partition, numbered from `from`. */
function spread(from: number, partitionCount: number) {
  return range(0, partitionCount).map((partition) => ({ partition, value: String(from + partition) }));
}

async function describe(client: Client, groupId: string) {
  return (await client.admin.describeGroups([groupId])).groups[0]!;
}

async function isListed(client: Client, groupId: string): Promise<boolean> {
  return (await client.admin.listGroups()).groups.some((group) => group.groupId === groupId);
}

test('members with one client id share the partitions, and each record goes to one of them', async (t) => {
  const client = await Client.open(t);
  const topic = await client.createTopic(6);
  const groupId = client.groupId();
  const members = await Promise.all(range(0, 3).map(() => client.join(topic, { groupId })));
  await balanced(members, topic, 6);
  t.is(new Set(members.map(({ memberId }) => memberId)).size, 3);

  await client.send(topic, [...spread(0, 6), ...spread(6, 6)]);
  const shares = await Promise.all(members.map((member) => member.take(4)));
  t.deepEqual(sorted(numbers(shares.flat())), range(0, 12));
});

test('partitions move when a member joins and when it leaves, and no record repeats', async (t) => {
  const client = await Client.open(t);
  const topic = await client.createTopic(4);
  const groupId = client.groupId();
  const sendRound = async (round: number) => {
    await client.send(topic, spread(round * 4, 4));
    await eventually('the commits', async () => (await client.committed(groupId, topic)).every((at) => at > round));
  };

  const first = await client.join(topic, { groupId });
  await sendRound(0);
  const second = await client.join(topic, { groupId });
  await balanced([first, second], topic, 4);
  await sendRound(1);
  await first.consumer.disconnect();
  await balanced([second], topic, 4);
  await sendRound(2);

  t.deepEqual([first.received.length, second.received.length], [6, 6]);
  t.deepEqual(sorted(numbers([...first.received, ...second.received])), range(0, 12));
});

test('groups read a topic independently', async (t) => {
  const client = await Client.open(t);
  const topic = await client.createTopic();
  await client.send(topic, numbered(0, 5));
  const reads = await Promise.all([client.read(topic, 5), client.read(topic, 5)]);
  t.deepEqual(reads.map(numbers), [range(0, 5), range(0, 5)]);
});

test('a group resumes after its last commit', async (t) => {
  const client = await Client.open(t);
  const topic = await client.createTopic();
  const groupId = client.groupId();
  await client.send(topic, numbered(0, 5));
  await client.read(topic, 5, { groupId });
  await client.send(topic, numbered(5, 8));
  t.deepEqual(numbers(await client.read(topic, 3, { groupId })), [5, 6, 7]);
});

test('a manual commit keeps its metadata, and what lies beyond it is read again', async (t) => {
  const client = await Client.open(t);
  const topic = await client.createTopic();
  const groupId = client.groupId();
  await client.send(topic, numbered(0, 5));
  const member = await client.join(topic, { groupId, autoCommit: false });
  await member.take(5);
  t.deepEqual(await client.committed(groupId, topic), [-1]);

  const commit = { partition: 0, offset: '2', metadata: 'état' };
  await member.consumer.commitOffsets([{ topic, ...commit }]);
  await member.consumer.disconnect();
  t.deepEqual(await client.admin.fetchOffsets({ groupId }), [{ topic, partitions: [commit] }]);
  t.deepEqual(numbers(await client.read(topic, 3, { groupId })), [2, 3, 4]);
});

test('a commit with oversized metadata is refused', async (t) => {
  const client = await Client.open(t);
  const topic = await client.createTopic();
  const groupId = client.groupId();
  const { consumer } = await client.join(topic, { groupId, autoCommit: false });
  const commit = consumer.commitOffsets([{ topic, partition: 0, offset: '0', metadata: 'x'.repeat(30_000) }]);
  t.is(await errorOf(commit), 'OFFSET_METADATA_TOO_LARGE');
  t.deepEqual(await client.committed(groupId, topic), [-1]);
});

test('a group that never existed has no offsets, and cannot be deleted', async (t) => {
  const client = await Client.open(t);
  const topic = await client.createTopic(2);
  const groupId = client.groupId();
  t.deepEqual(await client.committed(groupId, topic), [-1, -1]);
  t.like(await describe(client, groupId), { state: 'Dead', members: [] });
  t.is(await errorOf(client.impatientAdmin.deleteGroups([groupId])), 'GROUP_ID_NOT_FOUND');
});

test('a live group is listed and described, and cannot be deleted', async (t) => {
  const client = await Client.open(t);
  const topic = await client.createTopic(2);
  const groupId = client.groupId();
  const { memberId } = await client.join(topic, { groupId });
  t.true(await isListed(client, groupId));

  const group = await describe(client, groupId);
  t.like(group, { state: 'Stable', protocolType: 'consumer', protocol: 'RoundRobinAssigner' });
  t.is(group.members.length, 1);
  const member = group.members[0]!;
  t.like(member, { memberId, clientId: 'compat' });
  t.regex(member.clientHost, /^\/./);
  t.deepEqual(AssignerProtocol.MemberMetadata.decode(member.memberMetadata)!.topics, [topic]);
  t.deepEqual(sorted(AssignerProtocol.MemberAssignment.decode(member.memberAssignment)!.assignment[topic]!), [0, 1]);
  t.is(await errorOf(client.impatientAdmin.deleteGroups([groupId])), 'NON_EMPTY_GROUP');
});

test('a group that all have left keeps its offsets until it is deleted', async (t) => {
  const client = await Client.open(t);
  const topic = await client.createTopic();
  const groupId = client.groupId();
  await client.send(topic, numbered(0, 3));
  await client.read(topic, 3, { groupId });
  t.like(await describe(client, groupId), { state: 'Empty', protocolType: 'consumer', members: [] });
  t.deepEqual(await client.committed(groupId, topic), [3]);

  await client.admin.deleteGroups([groupId]);
  t.false(await isListed(client, groupId));
  t.deepEqual(await client.committed(groupId, topic), [-1]);
});

test('a group runs a protocol that all its members know, and refuses a member that knows none', async (t) => {
  const client = await Client.open(t);
  const topic = await client.createTopic(2);
  const groupId = client.groupId();
  const assigners = (...names: string[]) =>
    names.map((name): PartitionAssigner => (config) => {
      const inner = PartitionAssigners.roundRobin(config);
      return { ...inner, name, protocol: (subscription) => ({ ...inner.protocol(subscription), name }) };
    });
  const members = await Promise.all([
    client.join(topic, { groupId, partitionAssigners: assigners('a', 'shared') }),
    client.join(topic, { groupId, partitionAssigners: assigners('b', 'shared') }),
  ]);
  await balanced(members, topic, 2);
  t.is((await describe(client, groupId)).protocol, 'shared');

  const stranger = await client.join(topic, { groupId, partitionAssigners: assigners('c') });
  t.is(await errorOf(stranger.take(1)), 'INCONSISTENT_GROUP_PROTOCOL');
});

test('a session timeout that the broker does not allow is refused', async (t) => {
  const client = await Client.open(t);
  const member = await client.join(await client.createTopic(), { sessionTimeout: 2 ** 31 - 1 });
  t.is(await errorOf(member.take(1)), 'INVALID_SESSION_TIMEOUT');
});
