import { deepEqual } from 'node:assert/strict';
import { byPartition } from '../client.ts';
import { CODECS } from '../codecs.ts';
import { Feature } from '../feature.ts';
import { numbered, numbers, range } from '../records.ts';

export const feature = new Feature('seeking');

for (const [name, compression] of Object.entries({ plain: 0, ...CODECS })) {
  feature.add(`a seek lands inside a ${name} batch`, async (client) => {
    const topic = await client.createTopic();
    for (const from of [0, 10, 20]) await client.send(topic, numbered(from, from + 10), { compression });
    const member = await client.join(topic);
    await member.take(30);
    member.consumer.seek({ topic, partition: 0, offset: '14' });
    deepEqual(numbers(await member.take(46)).slice(30), range(14, 30));
  });

  feature.add(`a time lookup finds the exact record in a ${name} batch`, async (client) => {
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
    deepEqual(found, [0, 0, 1, 1, 2, 3, 3, 5, 5, 6]);
  });
}

feature.add('an offset past the end is out of range, so the consumer starts over', async (client) => {
  const topic = await client.createTopic();
  await client.send(topic, numbered(0, 3));
  const groupId = client.groupId();
  const member = await client.join(topic, { groupId });
  await client.until('the commit', async () => (await client.committed(groupId, topic))[0] === 3);
  member.consumer.seek({ topic, partition: 0, offset: '1000' });
  deepEqual(numbers(await member.take(6)), [0, 1, 2, 0, 1, 2]);
});
