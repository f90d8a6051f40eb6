import { deepEqual } from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { byPartition } from '../client.ts';
import { CODECS } from '../codecs.ts';
import { Feature } from '../feature.ts';
import { like } from '../like.ts';
import { numbered, numbers, offsets, range } from '../records.ts';

export const feature = new Feature('archive', { needsAdmin: true });

feature.add('an evicted topic replays from offset zero, in order and byte for byte', async (client) => {
  const topic = await client.createTopic(3);
  const sent = range(0, 1500).map((index) => ({ partition: index % 3, key: randomBytes(8), value: randomBytes(500) }));
  for (const [index, compression] of [0, ...Object.values(CODECS)].entries()) {
    await client.send(topic, sent.slice(index * 300, (index + 1) * 300), { compression });
    await client.evict(topic);
  }
  for (const { low, high } of await client.admin.fetchTopicOffsets(topic)) deepEqual([low, high], ['0', '500']);

  const records = await client.read(topic, sent.length);
  const print = ({ key, value }: { key: Buffer | null; value: Buffer | null }): string =>
    `${key?.toString('hex')} ${value?.toString('hex')}`;
  for (const partition of range(0, 3)) {
    const own = records.filter((record) => record.partition === partition);
    deepEqual(offsets(own), range(0, 500));
    deepEqual(own.map(print), sent.filter((message) => message.partition === partition).map(print));
  }
});

feature.add('a consumer reads on from the archive into new writes', async (client) => {
  const topic = await client.createTopic();
  await client.send(topic, numbered(0, 10));
  await client.evict(topic);
  like(await client.send(topic, numbered(10, 20)), [{ baseOffset: '10' }]);
  const member = await client.join(topic);
  await member.take(20);
  await client.evict(topic);
  await client.send(topic, numbered(20, 30));
  deepEqual(numbers(await member.take(30)), range(0, 30));
});

feature.add('a group resumes inside an evicted batch', async (client) => {
  const topic = await client.createTopic();
  const groupId = client.groupId();
  await client.send(topic, numbered(0, 10));
  const member = await client.join(topic, { groupId, autoCommit: false });
  await member.consumer.commitOffsets([{ topic, partition: 0, offset: '6' }]);
  await member.consumer.disconnect();
  await client.evict(topic);
  deepEqual(numbers(await client.read(topic, 4, { groupId })), range(6, 10));
});

feature.add('a time lookup finds the exact record in the archive', async (client) => {
  const topic = await client.createTopic();
  const startMs = Date.now() - 60_000;
  for (const from of [0, 10, 20]) {
    const messages = range(from, from + 10).map((offset) => ({ value: 'v', timestamp: String(startMs + offset * 10) }));
    await client.send(topic, messages, { compression: CODECS.zstd });
    await client.evict(topic);
  }
  for (const offset of [0, 9, 10, 14, 29]) {
    deepEqual(byPartition(await client.admin.fetchTopicOffsetsByTimestamp(topic, startMs + offset * 10 - 5)), [offset]);
  }
});

feature.add('an idempotent producer carries on after its earlier batches are evicted', async (client) => {
  const topic = await client.createTopic();
  const producer = await client.producer({ idempotent: true });
  for (const from of [0, 5]) {
    like(await producer.send({ topic, messages: numbered(from, from + 5) }), [{ baseOffset: String(from) }]);
    await client.evict(topic);
  }
  deepEqual(numbers(await client.read(topic, 10)), range(0, 10));
});

feature.add('a topic created again does not inherit the archive of the one that was deleted', async (client) => {
  const topic = await client.createTopic();
  await client.send(topic, numbered(0, 5));
  await client.evict(topic);
  await client.deleteTopic(topic);
  await client.createTopic(1, {}, topic);
  await client.send(topic, numbered(100, 102));
  await client.evict(topic);
  const records = await client.read(topic, 2);
  deepEqual(numbers(records), [100, 101]);
  deepEqual(offsets(records), [0, 1]);
});
