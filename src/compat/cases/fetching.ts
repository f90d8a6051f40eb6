import { deepEqual } from 'node:assert/strict';
import { Feature } from '../feature.ts';
import type { Member } from '../member.ts';
import { numbered, numbers, offsets, range } from '../records.ts';

export const feature = new Feature('fetching');

/** Resolves once the member has settled on its offsets and had an answer for them. */
function nextFetch({ consumer }: Member): Promise<void> {
  return new Promise((resolve) => consumer.on(consumer.events.FETCH, () => resolve()));
}

feature.add('every partition is read in order from offset zero', async (client) => {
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
    deepEqual(numbers(own), range(0, 1000));
    deepEqual(offsets(own), range(0, 1000));
  }
});

feature.add('a consumer that starts at the end sees only what comes later', async (client) => {
  const topic = await client.createTopic();
  await client.send(topic, numbered(0, 5));
  const member = await client.join(topic, { fromBeginning: false });
  await nextFetch(member);
  await client.send(topic, numbered(5, 8));
  deepEqual(numbers(await member.take(3)), [5, 6, 7]);
});

feature.add('a tailing consumer gets each record as it is written', async (client) => {
  const topic = await client.createTopic();
  const member = await client.join(topic);
  for (const number of range(0, 10)) {
    await client.send(topic, numbered(number, number + 1));
    deepEqual(numbers(await member.take(number + 1)), range(0, number + 1));
  }
});

feature.add('a fetch that waits in vain for minBytes returns what there is', async (client) => {
  const topic = await client.createTopic();
  await client.send(topic, numbered(0, 3));
  deepEqual(numbers(await client.read(topic, 3, { minBytes: 1_000_000 })), [0, 1, 2]);
});

feature.add('batches larger than the byte limits still come through, on every partition', async (client) => {
  const topic = await client.createTopic(3);
  for (const partition of [0, 1, 2, 0, 1, 2]) await client.send(topic, [{ partition, value: 'x'.repeat(5000) }]);
  const records = await client.read(topic, 6, { maxBytes: 100, maxBytesPerPartition: 100 });
  deepEqual(records.map(({ partition, offset }) => `${partition}@${offset}`).sort(), [
    '0@0',
    '0@1',
    '1@0',
    '1@1',
    '2@0',
    '2@1',
  ]);
});

feature.add('byte limits split a long partition over many fetches, without gaps', async (client) => {
  const topic = await client.createTopic();
  for (const index of range(0, 20)) {
    await client.send(topic, numbered(index * 5, index * 5 + 5, { key: 'k'.repeat(100) }));
  }
  deepEqual(numbers(await client.read(topic, 100, { maxBytesPerPartition: 1500 })), range(0, 100));
});

feature.add('both isolation levels see plain records', async (client) => {
  const topic = await client.createTopic();
  await client.send(topic, numbered(0, 3));
  const reads = [true, false].map((readUncommitted) => client.read(topic, 3, { readUncommitted }));
  for (const records of await Promise.all(reads)) deepEqual(numbers(records), [0, 1, 2]);
});

feature.add('a subscription by pattern reads every topic that matches', async (client) => {
  const topics = await Promise.all([client.createTopic(), client.createTopic()]);
  for (const topic of topics) await client.send(topic, numbered(0, 1));
  const member = await client.join([new RegExp(`^(${topics.join('|')})$`)]);
  deepEqual((await member.take(2)).map(({ topic }) => topic).sort(), topics);
});

feature.add('a paused partition resumes where it stopped', async (client) => {
  const topic = await client.createTopic();
  await client.send(topic, numbered(0, 3));
  const member = await client.join(topic);
  await member.take(3);
  member.consumer.pause([{ topic }]);
  await client.send(topic, numbered(3, 6));
  member.consumer.resume([{ topic }]);
  deepEqual(numbers(await member.take(6)), range(0, 6));
});
