import { randomBytes } from 'node:crypto';
import test from 'ava';
import { byPartition, Client } from './support/client.ts';
import { CODECS } from './support/codecs.ts';
import { numbered, numbers, offsets, range } from './support/records.ts';
import { target } from './support/target.ts';

if (!target.adminUrl) throw new Error("These cases need Varve's admin URL in VARVE_TEST_ADMIN.");

/** Leaves the topic's records in the archive alone. */
async function evict(topic: string): Promise<void> {
  const response = await fetch(`${target.adminUrl}/offload`, {
    method: 'POST',
    headers: { 'content-type': 'application/json' },
    body: JSON.stringify({ topic, evict: true }),
  });
  if (!response.ok) throw new Error(`Offloading ${topic} failed: ${await response.text()}`);
}

test('an evicted topic replays from offset zero, in order and byte for byte', async (t) => {
  const client = await Client.open(t);
  const topic = await client.createTopic(3);
  const sent = range(0, 1500).map((index) => ({ partition: index % 3, key: randomBytes(8), value: randomBytes(500) }));
  for (const [index, compression] of [0, ...Object.values(CODECS)].entries()) {
    await client.send(topic, sent.slice(index * 300, (index + 1) * 300), { compression });
    await evict(topic);
  }
  for (const { low, high } of await client.admin.fetchTopicOffsets(topic)) t.deepEqual([low, high], ['0', '500']);

  const records = await client.read(topic, sent.length);
  const print = ({ key, value }: { key: Buffer | null; value: Buffer | null }) =>
    `${key?.toString('hex')} ${value?.toString('hex')}`;
  for (const partition of range(0, 3)) {
    const own = records.filter((record) => record.partition === partition);
    t.deepEqual(offsets(own), range(0, 500));
    t.deepEqual(own.map(print), sent.filter((message) => message.partition === partition).map(print));
  }
});

test('a consumer reads on from the archive into new writes', async (t) => {
  const client = await Client.open(t);
  const topic = await client.createTopic();
  await client.send(topic, numbered(0, 10));
  await evict(topic);
  t.like(await client.send(topic, numbered(10, 20)), [{ baseOffset: '10' }]);
  const member = await client.join(topic);
  await member.take(20);
  await evict(topic);
  await client.send(topic, numbered(20, 30));
  t.deepEqual(numbers(await member.take(30)), range(0, 30));
});

test('a group resumes inside an evicted batch', async (t) => {
  const client = await Client.open(t);
  const topic = await client.createTopic();
  const groupId = client.groupId();
  await client.send(topic, numbered(0, 10));
  const member = await client.join(topic, { groupId, autoCommit: false });
  await member.consumer.commitOffsets([{ topic, partition: 0, offset: '6' }]);
  await member.consumer.disconnect();
  await evict(topic);
  t.deepEqual(numbers(await client.read(topic, 4, { groupId })), range(6, 10));
});

test('a time lookup finds the exact record in the archive', async (t) => {
  const client = await Client.open(t);
  const topic = await client.createTopic();
  const startMs = Date.now() - 60_000;
  for (const from of [0, 10, 20]) {
    const messages = range(from, from + 10).map((offset) => ({ value: 'v', timestamp: String(startMs + offset * 10) }));
    await client.send(topic, messages, { compression: CODECS.zstd });
    await evict(topic);
  }
  for (const offset of [0, 9, 10, 14, 29]) {
    t.deepEqual(byPartition(await client.admin.fetchTopicOffsetsByTimestamp(topic, startMs + offset * 10 - 5)), [
      offset,
    ]);
  }
});

test('an idempotent producer carries on after its earlier batches are evicted', async (t) => {
  const client = await Client.open(t);
  const topic = await client.createTopic();
  const producer = await client.producer({ idempotent: true });
  for (const from of [0, 5]) {
    t.like(await producer.send({ topic, messages: numbered(from, from + 5) }), [{ baseOffset: String(from) }]);
    await evict(topic);
  }
  t.deepEqual(numbers(await client.read(topic, 10)), range(0, 10));
});

test('a topic created again does not inherit the archive of the one that was deleted', async (t) => {
  const client = await Client.open(t);
  const topic = await client.createTopic();
  await client.send(topic, numbered(0, 5));
  await evict(topic);
  await client.deleteTopic(topic);
  await client.createTopic(1, {}, topic);
  await client.send(topic, numbered(100, 102));
  await evict(topic);
  const records = await client.read(topic, 2);
  t.deepEqual(numbers(records), [100, 101]);
  t.deepEqual(offsets(records), [0, 1]);
});
