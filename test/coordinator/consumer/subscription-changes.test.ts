import test from 'ava';
import { settle, setUp } from './support/consumer.ts';

test('a member that is giving up partitions is told at once to give up a topic that it drops', async (t) => {
  const { rig, consumer } = setUp();
  rig.topics.create('u');
  const [a, b] = [consumer('a'), consumer('b')];
  await a.beat();
  await b.beat();
  t.is((await a.send()).assignment!.topicPartitions![0].partitions!.length, 2);
  t.like(await a.send({ subscribedTopicNames: ['u'] }), { memberEpoch: a.epoch });
  t.deepEqual((await a.send({ ...a.settings, subscribedTopicNames: ['u'], topicPartitions: a.owned })).assignment, {
    topicPartitions: [],
  });
  await b.beat();
  t.deepEqual(b.partitions, [], 'the partitions are still owned');

  Object.assign(a, { owned: [], settings: { ...a.settings, subscribedTopicNames: ['u'] } });
  await settle(a, b);
  t.deepEqual(b.partitions, [0, 1, 2, 3]);
});

test('the last subscriber of a topic leaves in one epoch', async (t) => {
  const { rig, consumer } = setUp();
  rig.topics.create('u');
  const [a, b] = [consumer('a'), consumer('b', { subscribedTopicNames: ['u'] })];
  await settle(a, b);
  const { epoch } = a;
  await b.leave();
  await a.beat();
  t.is(a.epoch, epoch + 1);
});

test('a subscription that is sent again unchanged revokes nothing more', async (t) => {
  const { rig, topic, consumer } = setUp();
  const [a, b] = [consumer('a'), consumer('b')];
  await a.beat();
  await b.beat();
  await a.send();
  rig.topics.delete(topic);
  t.like(await a.send({ subscribedTopicNames: ['t'] }), { assignment: null });
});
