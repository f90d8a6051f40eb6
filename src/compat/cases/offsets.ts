import { deepEqual, equal, ok } from 'node:assert/strict';
import { errorOf } from '../errors.ts';
import { Feature } from '../feature.ts';
import { like } from '../like.ts';
import { numbered, numbers } from '../records.ts';

export const feature = new Feature('offsets');

feature.add('a group resumes after its last commit', async (client) => {
  const topic = await client.createTopic();
  const groupId = client.groupId();
  await client.send(topic, numbered(0, 5));
  await client.read(topic, 5, { groupId });
  await client.send(topic, numbered(5, 8));
  deepEqual(numbers(await client.read(topic, 3, { groupId })), [5, 6, 7]);
});

feature.add('a manual commit keeps its metadata, and what lies beyond it is read again', async (client) => {
  const topic = await client.createTopic();
  const groupId = client.groupId();
  await client.send(topic, numbered(0, 5));
  const member = await client.join(topic, { groupId, autoCommit: false });
  await member.take(5);
  deepEqual(await client.committed(groupId, topic), [-1]);

  const commit = { partition: 0, offset: '2', metadata: 'état' };
  await member.consumer.commitOffsets([{ topic, ...commit }]);
  await member.consumer.disconnect();
  deepEqual(await client.admin.fetchOffsets({ groupId }), [{ topic, partitions: [commit] }]);
  deepEqual(numbers(await client.read(topic, 3, { groupId })), [2, 3, 4]);
});

feature.add('a commit with oversized metadata is refused', async (client) => {
  const topic = await client.createTopic();
  const groupId = client.groupId();
  const { consumer } = await client.join(topic, { groupId, autoCommit: false });
  const commit = consumer.commitOffsets([{ topic, partition: 0, offset: '0', metadata: 'x'.repeat(30_000) }]);
  equal(await errorOf(commit), 'OFFSET_METADATA_TOO_LARGE');
  deepEqual(await client.committed(groupId, topic), [-1]);
});

feature.add('a group that never existed has no offsets, and cannot be deleted', async (client) => {
  const topic = await client.createTopic(2);
  const groupId = client.groupId();
  deepEqual(await client.committed(groupId, topic), [-1, -1]);
  like(await client.describeGroup(groupId), { state: 'Dead', members: [] });
  equal(await errorOf(client.impatientAdmin.deleteGroups([groupId])), 'GROUP_ID_NOT_FOUND');
});

feature.add('a group that all have left keeps its offsets until it is deleted', async (client) => {
  const topic = await client.createTopic();
  const groupId = client.groupId();
  await client.send(topic, numbered(0, 3));
  await client.read(topic, 3, { groupId });
  like(await client.describeGroup(groupId), { state: 'Empty', protocolType: 'consumer', members: [] });
  deepEqual(await client.committed(groupId, topic), [3]);

  await client.admin.deleteGroups([groupId]);
  ok(!(await client.listsGroup(groupId)));
  deepEqual(await client.committed(groupId, topic), [-1]);
});
