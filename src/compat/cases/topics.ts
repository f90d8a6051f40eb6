import { deepEqual, equal, ok } from 'node:assert/strict';
import kafkajs, { type ITopicConfig } from 'kafkajs';
import { errorOf } from '../errors.ts';
import { Feature } from '../feature.ts';
import { numbered, numbers, offsets, sorted } from '../records.ts';

export const feature = new Feature('topics');

const { ConfigResourceTypes } = kafkajs;

feature.add('the cluster has an id, and its controller is one of its brokers', async (client) => {
  const { brokers, controller, clusterId } = await client.admin.describeCluster();
  ok(clusterId);
  ok(brokers.some(({ nodeId }) => nodeId === controller));
});

feature.add('a new topic is listed, has a leader for each partition, and ends at offset 0', async (client) => {
  const topic = await client.createTopic(3);
  ok((await client.admin.listTopics()).includes(topic));
  const { partitions } = (await client.admin.fetchTopicMetadata({ topics: [topic] })).topics[0]!;
  deepEqual(sorted(partitions.map(({ partitionId }) => partitionId)), [0, 1, 2]);
  ok(partitions.every(({ leader, replicas, isr }) => replicas.includes(leader) && isr.includes(leader)));
  for (const { low, high } of await client.admin.fetchTopicOffsets(topic)) deepEqual([low, high], ['0', '0']);
});

feature.add('creating a topic again reports that it exists, and changes nothing', async (client) => {
  const topic = await client.createTopic(2);
  ok(!(await client.admin.createTopics({ topics: [{ topic, numPartitions: 5 }] })));
  deepEqual(await client.ends(topic), [0, 0]);
});

feature.add('validateOnly creates nothing', async (client) => {
  const request = { topics: [{ topic: client.topicName() }], waitForLeaders: false };
  ok(await client.admin.createTopics({ ...request, validateOnly: true }));
  ok(await client.admin.createTopics(request));
  await client.until('the topic', () => client.ends(request.topics[0]!.topic));
});

feature.add('partitions can be placed by hand', async (client) => {
  const topic = client.topicName();
  const { nodeId } = (await client.admin.describeCluster()).brokers[0]!;
  const replicaAssignment = [0, 1].map((partition) => ({ partition, replicas: [nodeId] }));
  ok(await client.admin.createTopics({ topics: [{ topic, replicaAssignment }], waitForLeaders: false }));
  await client.waitForPartitions(topic, 2);
});

feature.add('a bad topic is refused with the code for its fault', async (client) => {
  const topic = client.topicName();
  const create = (fields: Partial<ITopicConfig>): Promise<string> =>
    errorOf(client.admin.createTopics({ topics: [{ topic, ...fields }] }));
  equal(await create({ topic: `${topic} ` }), 'INVALID_TOPIC_EXCEPTION');
  equal(await create({ topic: topic.padEnd(250, 'x') }), 'INVALID_TOPIC_EXCEPTION');
  equal(await create({ numPartitions: 0 }), 'INVALID_PARTITIONS');
  equal(await create({ replicationFactor: 0 }), 'INVALID_REPLICATION_FACTOR');
  equal(await create({ replicaAssignment: [{ partition: 0, replicas: [987654] }] }), 'INVALID_REPLICA_ASSIGNMENT');
  equal(await create({ configEntries: [{ name: 'no.such.config', value: '1' }] }), 'INVALID_CONFIG');
  equal(await create({ configEntries: [{ name: 'retention.ms', value: 'soon' }] }), 'INVALID_CONFIG');
  ok(!(await client.admin.listTopics()).includes(topic));
});

feature.add('a topic grows, keeps its records, and never shrinks', async (client) => {
  const topic = await client.createTopic(1);
  await client.send(topic, numbered(0, 3));
  const grow = (count: number): Promise<string> =>
    errorOf(client.admin.createPartitions({ topicPartitions: [{ topic, count }] }));
  equal(await grow(3), 'NONE');
  await client.waitForPartitions(topic, 3);
  await (await client.producer()).send({ topic, messages: numbered(0, 1, { partition: 2 }) });
  deepEqual(await client.ends(topic), [3, 0, 1]);
  equal(await grow(3), 'INVALID_PARTITIONS');
  equal(await grow(2), 'INVALID_PARTITIONS');
});

feature.add('a topic deleted and created again has no records and no committed offsets', async (client) => {
  const topic = await client.createTopic();
  const groupId = client.groupId();
  await client.send(topic, numbered(0, 5));
  await client.read(topic, 5, { groupId });
  deepEqual(await client.committed(groupId, topic), [5]);

  await client.deleteTopic(topic);
  await client.createTopic(1, {}, topic);
  deepEqual(await client.ends(topic), [0]);
  await client.until('the offsets to go', async () => (await client.committed(groupId, topic))[0] === -1);
  await client.send(topic, numbered(100, 102));
  const records = await client.read(topic, 2, { groupId });
  deepEqual(numbers(records), [100, 101]);
  deepEqual(offsets(records), [0, 1]);
});

feature.add('calls about a missing topic fail, and do not create it', async (client) => {
  const topic = client.topicName();
  const admin = client.impatientAdmin;
  const unknown = 'UNKNOWN_TOPIC_OR_PARTITION';
  equal(await errorOf(admin.deleteTopics({ topics: [topic] })), unknown);
  equal(await errorOf(admin.createPartitions({ topicPartitions: [{ topic, count: 2 }] })), unknown);
  equal(await errorOf(client.describeConfigs(ConfigResourceTypes.TOPIC, topic)), unknown);
  equal(await errorOf(admin.fetchTopicMetadata({ topics: [topic] })), unknown);
  ok(!(await client.admin.listTopics()).includes(topic));
});

feature.add('reassigning a partition to where it is finishes, and to a missing broker fails', async (client) => {
  const topic = await client.createTopic();
  const { replicas } = (await client.admin.fetchTopicMetadata({ topics: [topic] })).topics[0]!.partitions[0]!;
  const reassign = (to: number[]): Promise<void> =>
    client.admin.alterPartitionReassignments({
      topics: [{ topic, partitionAssignment: [{ partition: 0, replicas: to }] }],
    });
  await reassign(replicas);
  equal(await errorOf(reassign([987654])), 'INVALID_REPLICA_ASSIGNMENT');
  deepEqual((await client.admin.listPartitionReassignments({ topics: [{ topic, partitions: [0] }] })).topics, []);
});
