import test from 'ava';
import { byPartition, Client } from './support/client.ts';
import { CODECS } from './support/codecs.ts';
import { eventually } from './support/eventually.ts';
import type { Member } from './support/member.ts';
import { numbered, numbers, offsets, range } from './support/records.ts';

/** Resolves once the member has settled on its offsets and had an answer for them. */
function nextFetch({ consumer }: Member): Promise<void> {
  return new Promise((resolve) => consumer.on(consumer.events.FETCH, () => resolve()));
}

test('every partition is read in order from offset zero', async (t) => {
  const client = await Client.open(t);
  const topic = await client.createTopic(4);
  for (const from of [0, 250, 500, 750]) {
    await client.send(
      topic,
      range(0, 4).flatMap((partition) => numbered(from, from + 250, { partition })),
    );
  }
  const records = await client.read(topic, 4000);
  for (const partition of range(0, 4)) {
    const own = records.filter((record) => record.partition === partition);
    t.deepEqual(numbers(own), range(0, 1000));
    t.deepEqual(offsets(own), range(0, 1000));
  }
});

test('a consumer that starts at the end sees only what comes later', async (t) => {
  const client = await Client.open(t);
  const topic = await client.createTopic();
  await client.send(topic, numbered(0, 5));
  const member = await client.join(topic, { fromBeginning: false });
  await nextFetch(member);
  await client.send(topic, numbered(5, 8));
  t.deepEqual(numbers(await member.take(3)), [5, 6, 7]);
});

test('a tailing consumer gets each record as it is written', async (t) => {
  const client = await Client.open(t);
  const topic = await client.createTopic();
  const member = await client.join(topic);
  for (const number of range(0, 10)) {
    await client.send(topic, numbered(number, number + 1));
    t.deepEqual(numbers(await member.take(number + 1)), range(0, number + 1));
  }
});

test('a fetch that waits in vain for minBytes returns what there is', async (t) => {
  const client = await Client.open(t);
  const topic = await client.createTopic();
  await client.send(topic, numbered(0, 3));
  t.deepEqual(numbers(await client.read(topic, 3, { minBytes: 1_000_000 })), [0, 1, 2]);
});

test('batches larger than the byte limits still come through, on every partition', async (t) => {
  const client = await Client.open(t);
  const topic = await client.createTopic(3);
  for (const partition of [0, 1, 2, 0, 1, 2]) await client.send(topic, [{ partition, value: 'x'.repeat(5000) }]);
  const records = await client.read(topic, 6, { maxBytes: 100, maxBytesPerPartition: 100 });
  t.deepEqual(records.map(({ partition, offset }) => `${partition}@${offset}`).sort(), [
    '0@0',
    '0@1',
    '1@0',
    '1@1',
    '2@0',
    '2@1',
  ]);
});

test('byte limits split a long partition over many fetches, without gaps', async (t) => {
  const client = await Client.open(t);
  const topic = await client.createTopic();
  for (const index of range(0, 20)) {
    await client.send(topic, numbered(index * 5, index * 5 + 5, { key: 'k'.repeat(100) }));
  }
  t.deepEqual(numbers(await client.read(topic, 100, { maxBytesPerPartition: 1500 })), range(0, 100));
});

test('both isolation levels see plain records', async (t) => {
  const client = await Client.open(t);
  const topic = await client.createTopic();
  await client.send(topic, numbered(0, 3));
  const reads = [true, false].map((readUncommitted) => client.read(topic, 3, { readUncommitted }));
  for (const records of await Promise.all(reads)) t.deepEqual(numbers(records), [0, 1, 2]);
});

test('a subscription by pattern reads every topic that matches', async (t) => {
  const client = await Client.open(t);
  const topics = await Promise.all([client.createTopic(), client.createTopic()]);
  for (const topic of topics) await client.send(topic, numbered(0, 1));
  const member = await client.join([new RegExp(`^(${topics.join('|')})$`)]);
  t.deepEqual((await member.take(2)).map(({ topic }) => topic).sort(), topics);
});

test('a paused partition resumes where it stopped', async (t) => {
  const client = await Client.open(t);
  const topic = await client.createTopic();
  await client.send(topic, numbered(0, 3));
  const member = await client.join(topic);
  await member.take(3);
  member.consumer.pause([{ topic }]);
  await client.send(topic, numbered(3, 6));
  member.consumer.resume([{ topic }]);
  t.deepEqual(numbers(await member.take(6)), range(0, 6));
});

for (const [name, compression] of Object.entries({ plain: 0, ...CODECS })) {
  test(`a seek lands inside a ${name} batch`, async (t) => {
    const client = await Client.open(t);
    const topic = await client.createTopic();
    for (const from of [0, 10, 20]) await client.send(topic, numbered(from, from + 10), { compression });
    const member = await client.join(topic);
    await member.take(30);
    member.consumer.seek({ topic, partition: 0, offset: '14' });
    t.deepEqual(numbers(await member.take(46)).slice(30), range(14, 30));
  });

  test(`a time lookup finds the exact record in a ${name} batch`, async (t) => {
    const client = await Client.open(t);
    const topic = await client.createTopic();
    const startMs = Date.now() - 60_000;
    // Offset 4 is older than offset 3: a lookup gives the first offset at or after the time, not the nearest time.
    for (const batch of [
      [0, 10, 20],
      [50, 30, 60],
    ]) {
      const messages = batch.map((ms) => ({ value: 'v', timestamp: String(startMs + ms) }));
      await client.send(topic, messages, { compression });
    }
    const found = [];
    for (const ms of [-5, 0, 1, 10, 20, 21, 30, 51, 60, 61]) {
      found.push(...byPartition(await client.admin.fetchTopicOffsetsByTimestamp(topic, startMs + ms)));
    }
    // Past the last record the broker answers -1, which kafkajs turns into the end offset.
    t.deepEqual(found, [0, 0, 1, 1, 2, 3, 3, 5, 5, 6]);
  });
}

test('an offset past the end is out of range, so the consumer starts over', async (t) => {
  const client = await Client.open(t);
  const topic = await client.createTopic();
  await client.send(topic, numbered(0, 3));
  const groupId = client.groupId();
  const member = await client.join(topic, { groupId });
  await eventually('the commit', async () => (await client.committed(groupId, topic))[0] === 3);
  member.consumer.seek({ topic, partition: 0, offset: '1000' });
  t.deepEqual(numbers(await member.take(6)), [0, 1, 2, 0, 1, 2]);
});
