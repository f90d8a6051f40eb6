import test from 'ava';
import { AlterPartitionReassignments, DeleteTopics, Metadata } from '../../src/protocol/generated/messages.ts';
import { startTestCluster } from '../support/cluster.ts';
import { createTopic, until } from '../support/records.ts';

test('a topic that is deleted and created again has no lower leader epochs than before', async (t) => {
  const [{ wire }] = (await startTestCluster(t, 3)).gateways;
  let before: number[] = [];
  for (let round = 0; round < 10; round++) {
    await createTopic(wire, 't', 12);
    const { topics } = await wire.call(Metadata, 12, { topics: [{ name: 't' }] });
    const epochs = topics[0].partitions.map(({ leaderEpoch }) => leaderEpoch);
    t.true(new Set(epochs).size > 1, 'the slots were granted under several epochs');
    t.true(before.every((epoch, index) => epochs[index] >= epoch));
    before = epochs;
    await wire.call(DeleteTopics, 5, { topicNames: ['t'], timeoutMs: 30_000 });
  }
});

test('nor has a partition that was placed by hand', async (t) => {
  const { gateways, leaderOf, settled } = await startTestCluster(t, 2);
  const [{ wire }] = gateways;
  const epoch = async () =>
    (await wire.call(Metadata, 12, { topics: [{ name: 't' }] })).topics[0].partitions[0].leaderEpoch;
  await createTopic(wire, 't');
  const leader = await leaderOf('t');
  const other = gateways.find((each) => each !== leader);
  const topics = [{ name: 't', partitions: [{ partitionIndex: 0, replicas: [other.nodeId] }] }];
  await wire.call(AlterPartitionReassignments, 0, { timeoutMs: 30_000, topics });
  await until(async () => (await leaderOf('t')) === other);
  const before = await epoch();
  await wire.call(DeleteTopics, 5, { topicNames: ['t'], timeoutMs: 30_000 });
  await createTopic(wire, 't').then(settled);
  t.true((await epoch()) > before);
});

test('a gateway that has missed the news of a deletion creates the topic again', async (t) => {
  const { gateways, database } = await startTestCluster(t, 1, { lease: '10m' });
  const [{ wire, link, row }] = gateways;
  const topicId = await createTopic(wire, 't');
  const elsewhere = database.connect().open();
  await elsewhere.fenceBy((await row()).epoch);
  link.isCut = true;
  await elsewhere.deleteTopic(topicId);
  link.isCut = false;
  t.not(await createTopic(wire, 't'), topicId);
});
