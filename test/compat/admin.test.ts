import test from 'ava';
import kafkajs, { type ITopicConfig } from 'kafkajs';
import { Client } from './support/client.ts';
import { errorOf } from './support/errors.ts';
import { eventually } from './support/eventually.ts';
import { numbered, numbers, offsets, sorted } from './support/records.ts';

const { ConfigResourceTypes, ConfigSource } = kafkajs;

async function describe(client: Client, type: number, name: string, configNames?: string[]) {
  const request = { resources: [{ type, name, configNames }], includeSynonyms: true };
  const { resources } = await client.admin.describeConfigs(request);
  return Object.fromEntries(resources[0]!.configEntries.map((entry) => [entry.configName, entry]));
}

test('the cluster has an id, and its controller is one of its brokers', async (t) => {
  const { brokers, controller, clusterId } = await (await Client.open(t)).admin.describeCluster();
  t.truthy(clusterId);
  t.true(brokers.some(({ nodeId }) => nodeId === controller));
});

test('a new topic is listed, has a leader for each partition, and ends at offset 0', async (t) => {
  const client = await Client.open(t);
  const topic = await client.createTopic(3);
  t.true((await client.admin.listTopics()).includes(topic));
  const { partitions } = (await client.admin.fetchTopicMetadata({ topics: [topic] })).topics[0]!;
  t.deepEqual(sorted(partitions.map(({ partitionId }) => partitionId)), [0, 1, 2]);
  t.true(partitions.every(({ leader, replicas, isr }) => replicas.includes(leader) && isr.includes(leader)));
  for (const { low, high } of await client.admin.fetchTopicOffsets(topic)) t.deepEqual([low, high], ['0', '0']);
});

test('creating a topic again reports that it exists, and changes nothing', async (t) => {
  const client = await Client.open(t);
  const topic = await client.createTopic(2);
  t.false(await client.admin.createTopics({ topics: [{ topic, numPartitions: 5 }] }));
  t.deepEqual(await client.ends(topic), [0, 0]);
});

test('validateOnly creates nothing', async (t) => {
  const client = await Client.open(t);
  const request = { topics: [{ topic: client.topicName() }], waitForLeaders: false };
  t.true(await client.admin.createTopics({ ...request, validateOnly: true }));
  t.true(await client.admin.createTopics(request));
  await eventually('the topic', () => client.ends(request.topics[0]!.topic));
});

test('partitions can be placed by hand', async (t) => {
  const client = await Client.open(t);
  const topic = client.topicName();
  const { nodeId } = (await client.admin.describeCluster()).brokers[0]!;
  const replicaAssignment = [0, 1].map((partition) => ({ partition, replicas: [nodeId] }));
  t.true(await client.admin.createTopics({ topics: [{ topic, replicaAssignment }], waitForLeaders: false }));
  await client.waitForPartitions(topic, 2);
});

test('a bad topic is refused with the code for its fault', async (t) => {
  const client = await Client.open(t);
  const topic = client.topicName();
  const create = (fields: Partial<ITopicConfig>) =>
    errorOf(client.admin.createTopics({ topics: [{ topic, ...fields }] }));
  t.is(await create({ topic: `${topic} ` }), 'INVALID_TOPIC_EXCEPTION');
  t.is(await create({ topic: topic.padEnd(250, 'x') }), 'INVALID_TOPIC_EXCEPTION');
  t.is(await create({ numPartitions: 0 }), 'INVALID_PARTITIONS');
  t.is(await create({ replicationFactor: 0 }), 'INVALID_REPLICATION_FACTOR');
  t.is(await create({ replicaAssignment: [{ partition: 0, replicas: [987654] }] }), 'INVALID_REPLICA_ASSIGNMENT');
  t.is(await create({ configEntries: [{ name: 'no.such.config', value: '1' }] }), 'INVALID_CONFIG');
  t.is(await create({ configEntries: [{ name: 'retention.ms', value: 'soon' }] }), 'INVALID_CONFIG');
  t.false((await client.admin.listTopics()).includes(topic));
});

test('a topic grows, keeps its records, and never shrinks', async (t) => {
  const client = await Client.open(t);
  const topic = await client.createTopic(1);
  await client.send(topic, numbered(0, 3));
  const grow = (count: number) => errorOf(client.admin.createPartitions({ topicPartitions: [{ topic, count }] }));
  t.is(await grow(3), 'NONE');
  await client.waitForPartitions(topic, 3);
  await (await client.producer()).send({ topic, messages: numbered(0, 1, { partition: 2 }) });
  t.deepEqual(await client.ends(topic), [3, 0, 1]);
  t.is(await grow(3), 'INVALID_PARTITIONS');
  t.is(await grow(2), 'INVALID_PARTITIONS');
});

test('a topic deleted and created again has no records and no committed offsets', async (t) => {
  const client = await Client.open(t);
  const topic = await client.createTopic();
  const groupId = client.groupId();
  await client.send(topic, numbered(0, 5));
  await client.read(topic, 5, { groupId });
  t.deepEqual(await client.committed(groupId, topic), [5]);

  await client.deleteTopic(topic);
  await client.createTopic(1, {}, topic);
  t.deepEqual(await client.ends(topic), [0]);
  await eventually('the offsets to go', async () => (await client.committed(groupId, topic))[0] === -1);
  await client.send(topic, numbered(100, 102));
  const records = await client.read(topic, 2, { groupId });
  t.deepEqual(numbers(records), [100, 101]);
  t.deepEqual(offsets(records), [0, 1]);
});

test('calls about a missing topic fail, and do not create it', async (t) => {
  const client = await Client.open(t);
  const topic = client.topicName();
  const admin = client.impatientAdmin;
  const unknown = 'UNKNOWN_TOPIC_OR_PARTITION';
  t.is(await errorOf(admin.deleteTopics({ topics: [topic] })), unknown);
  t.is(await errorOf(admin.createPartitions({ topicPartitions: [{ topic, count: 2 }] })), unknown);
  t.is(await errorOf(describe(client, ConfigResourceTypes.TOPIC, topic)), unknown);
  t.is(await errorOf(admin.fetchTopicMetadata({ topics: [topic] })), unknown);
  t.false((await client.admin.listTopics()).includes(topic));
});

test("a topic's own configs are told from those it inherits", async (t) => {
  const client = await Client.open(t);
  const topic = await client.createTopic(1, { 'max.message.bytes': '2048', 'cleanup.policy': 'compact, delete' });
  const configs = await describe(client, ConfigResourceTypes.TOPIC, topic);
  t.like(configs['max.message.bytes'], { configValue: '2048', configSource: ConfigSource.TOPIC_CONFIG });
  t.is(configs['max.message.bytes']!.configSynonyms.at(-1)!.configName, 'message.max.bytes');
  t.is(configs['cleanup.policy']!.configValue, 'compact,delete');
  t.not(configs['retention.ms']!.configSource, ConfigSource.TOPIC_CONFIG);
  t.deepEqual(Object.keys(await describe(client, ConfigResourceTypes.TOPIC, topic, ['segment.ms'])), ['segment.ms']);
});

test("a producer creates a missing topic exactly when the broker's configs say so", async (t) => {
  const client = await Client.open(t);
  const { controller } = await client.admin.describeCluster();
  const configs = await describe(client, ConfigResourceTypes.BROKER, String(controller));
  const topic = client.topicName();
  const producer = await client.producer({ allowAutoTopicCreation: true, retry: { retries: 2 } });
  const send = () => producer.send({ topic, messages: numbered(0, 1, { partition: 0 }) });
  if (configs['auto.create.topics.enable']!.configValue === 'true') {
    t.like(await eventually('the first write', send), [{ baseOffset: '0' }]);
    await client.waitForPartitions(topic, Number(configs['num.partitions']!.configValue));
  } else {
    t.is(await errorOf(send()), 'UNKNOWN_TOPIC_OR_PARTITION');
  }
});

test("altering a topic's configs replaces them all, and the next writes obey", async (t) => {
  const client = await Client.open(t);
  const name = await client.createTopic(1, { 'segment.ms': '3600000' });
  const type = ConfigResourceTypes.TOPIC;
  const alter = (value: string, validateOnly = false) => {
    const resources = [{ type, name, configEntries: [{ name: 'max.message.bytes', value }] }];
    return errorOf(client.admin.alterConfigs({ resources, validateOnly }));
  };
  t.is(await alter('large'), 'INVALID_CONFIG');
  t.is(await alter('200'), 'NONE');
  t.is(await alter('300', true), 'NONE');
  const write = () => errorOf(client.send(name, [{ value: 'x'.repeat(1000) }]));
  await eventually('the limit', async () => (await write()) === 'MESSAGE_TOO_LARGE');
  await eventually(
    'the configs',
    async () => (await describe(client, type, name))['max.message.bytes']!.configValue === '200',
  );
  t.not((await describe(client, type, name))['segment.ms']!.configSource, ConfigSource.TOPIC_CONFIG);
});

test('reassigning a partition to where it is finishes, and to a missing broker fails', async (t) => {
  const client = await Client.open(t);
  const topic = await client.createTopic();
  const { replicas } = (await client.admin.fetchTopicMetadata({ topics: [topic] })).topics[0]!.partitions[0]!;
  const reassign = (to: number[]) =>
    client.admin.alterPartitionReassignments({
      topics: [{ topic, partitionAssignment: [{ partition: 0, replicas: to }] }],
    });
  await reassign(replicas);
  t.is(await errorOf(reassign([987654])), 'INVALID_REPLICA_ASSIGNMENT');
  t.deepEqual((await client.admin.listPartitionReassignments({ topics: [{ topic, partitions: [0] }] })).topics, []);
});
