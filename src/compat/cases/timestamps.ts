import { deepEqual, equal, ok } from 'node:assert/strict';
import { CODECS } from '../codecs.ts';
import { errorOf } from '../errors.ts';
import { Feature } from '../feature.ts';
import { numbered } from '../records.ts';

export const feature = new Feature('timestamps');

feature.add("CreateTime keeps the producer's timestamps, in whatever order", async (client) => {
  const topic = await client.createTopic(1, { 'message.timestamp.type': 'CreateTime' });
  const timestamps = [2000, 9000, 1000].map((ageMs) => String(Date.now() - ageMs));
  await client.send(
    topic,
    timestamps.map((timestamp) => ({ value: 'v', timestamp })),
  );
  deepEqual(
    (await client.read(topic, 3)).map(({ timestamp }) => timestamp),
    timestamps,
  );
});

feature.add("LogAppendTime replaces the producer's timestamps with the time in the reply", async (client) => {
  const topic = await client.createTopic(1, { 'message.timestamp.type': 'LogAppendTime' });
  const times = [];
  for (const compression of [0, CODECS.gzip]) {
    const [reply] = await client.send(topic, numbered(0, 2, { timestamp: '1000' }), { compression });
    ok(Number(reply!.logAppendTime) > 1000);
    times.push(reply!.logAppendTime, reply!.logAppendTime);
  }
  deepEqual(
    (await client.read(topic, 4)).map(({ timestamp }) => timestamp),
    times,
  );
});

feature.add("a timestamp outside the topic's window is refused", async (client) => {
  const hourMs = 3_600_000;
  const topic = await client.createTopic(1, {
    'message.timestamp.before.max.ms': String(hourMs),
    'message.timestamp.after.max.ms': String(hourMs),
  });
  for (const shiftMs of [-2 * hourMs, 2 * hourMs]) {
    const messages = numbered(0, 1, { timestamp: String(Date.now() + shiftMs) });
    equal(await errorOf(client.send(topic, messages)), 'INVALID_TIMESTAMP');
  }
  deepEqual(await client.ends(topic), [0]);
});
