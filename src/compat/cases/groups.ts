import { deepEqual, equal, match, ok } from 'node:assert/strict';
import kafkajs, { type Message, type PartitionAssigner } from 'kafkajs';
import type { Client } from '../client.ts';
import { errorOf } from '../errors.ts';
import { Feature } from '../feature.ts';
import { like } from '../like.ts';
import type { Member } from '../member.ts';
import { numbered, numbers, range, sorted } from '../records.ts';

export const feature = new Feature('groups');

const { AssignerProtocol, PartitionAssigners } = kafkajs;

/** Waits until the members hold equal shares of a topic's partitions, with none held twice. */
async function balanced(client: Client, members: Member[], topic: string, partitionCount: number): Promise<void> {
  await client.until(`${members.length} members to share ${topic}`, () => {
    const shares = members.map(({ assignment }) => assignment[topic] ?? []);
    const isEven = shares.every((share) => share.length === partitionCount / members.length);
    return isEven && new Set(shares.flat()).size === partitionCount;
  });
}

/** One record for each partition, numbered from `from`. */
function spread(from: number, partitionCount: number): Message[] {
  return range(0, partitionCount).map((partition) => ({ partition, value: String(from + partition) }));
}

feature.add('members with one client id share the partitions, and each record goes to one of them', async (client) => {
  const topic = await client.createTopic(6);
  const groupId = client.groupId();
  const members = await Promise.all(range(0, 3).map(() => client.join(topic, { groupId })));
  await balanced(client, members, topic, 6);
  equal(new Set(members.map(({ memberId }) => memberId)).size, 3);

  await client.send(topic, [...spread(0, 6), ...spread(6, 6)]);
  const shares = await Promise.all(members.map((member) => member.take(4)));
  deepEqual(sorted(numbers(shares.flat())), range(0, 12));
});

feature.add('partitions move when a member joins and when it leaves, and no record repeats', async (client) => {
  const topic = await client.createTopic(4);
  const groupId = client.groupId();
  const sendRound = async (round: number): Promise<void> => {
    await client.send(topic, spread(round * 4, 4));
    await client.until('the commits', async () => (await client.committed(groupId, topic)).every((at) => at > round));
  };

  const first = await client.join(topic, { groupId });
  await sendRound(0);
  const second = await client.join(topic, { groupId });
  await balanced(client, [first, second], topic, 4);
  await sendRound(1);
  await first.consumer.disconnect();
  await balanced(client, [second], topic, 4);
  await sendRound(2);

  deepEqual([first.received.length, second.received.length], [6, 6]);
  deepEqual(sorted(numbers([...first.received, ...second.received])), range(0, 12));
});

feature.add('groups read a topic independently', async (client) => {
  const topic = await client.createTopic();
  await client.send(topic, numbered(0, 5));
  const reads = await Promise.all([client.read(topic, 5), client.read(topic, 5)]);
  deepEqual(reads.map(numbers), [range(0, 5), range(0, 5)]);
});

feature.add('a live group is listed and described, and cannot be deleted', async (client) => {
  const topic = await client.createTopic(2);
  const groupId = client.groupId();
  const { memberId } = await client.join(topic, { groupId });
  ok(await client.listsGroup(groupId));

  const group = await client.describeGroup(groupId);
  like(group, { state: 'Stable', protocolType: 'consumer', protocol: 'RoundRobinAssigner' });
  equal(group.members.length, 1);
  const member = group.members[0]!;
  like(member, { memberId, clientId: 'compat' });
  match(member.clientHost, /^\/./);
  deepEqual(AssignerProtocol.MemberMetadata.decode(member.memberMetadata)!.topics, [topic]);
  deepEqual(sorted(AssignerProtocol.MemberAssignment.decode(member.memberAssignment)!.assignment[topic]!), [0, 1]);
  equal(await errorOf(client.impatientAdmin.deleteGroups([groupId])), 'NON_EMPTY_GROUP');
});

feature.add(
  'a group runs a protocol that all its members know, and refuses a member that knows none',
  async (client) => {
    const topic = await client.createTopic(2);
    const groupId = client.groupId();
    const assigners = (...names: string[]): PartitionAssigner[] =>
      names.map((name): PartitionAssigner => (config) => {
        const inner = PartitionAssigners.roundRobin(config);
        return { ...inner, name, protocol: (subscription) => ({ ...inner.protocol(subscription), name }) };
      });
    const members = await Promise.all([
      client.join(topic, { groupId, partitionAssigners: assigners('a', 'shared') }),
      client.join(topic, { groupId, partitionAssigners: assigners('b', 'shared') }),
    ]);
    await balanced(client, members, topic, 2);
    equal((await client.describeGroup(groupId)).protocol, 'shared');

    const stranger = await client.join(topic, { groupId, partitionAssigners: assigners('c') });
    equal(await errorOf(stranger.take(1)), 'INCONSISTENT_GROUP_PROTOCOL');
  },
);

feature.add('a session timeout that the broker does not allow is refused', async (client) => {
  const member = await client.join(await client.createTopic(), { sessionTimeout: 2 ** 31 - 1 });
  equal(await errorOf(member.take(1)), 'INVALID_SESSION_TIMEOUT');
});
