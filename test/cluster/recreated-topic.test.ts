import test from 'ava';
import { DeleteTopics, Metadata } from '../../src/protocol/generated/messages.ts';
import { startTestCluster } from '../support/cluster.ts';
import { createTopic } from '../support/records.ts';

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
