import { deepEqual, ok } from 'node:assert/strict';
import { CODECS } from '../codecs.ts';
import { Feature } from '../feature.ts';
import { like } from '../like.ts';
import { numbered, numbers, offsets, range } from '../records.ts';

export const feature = new Feature('compression');

for (const [name, compression] of Object.entries(CODECS)) {
  feature.add(`${name} batches read back whole, also between plain ones`, async (client) => {
    const topic = await client.createTopic();
    // Large enough for several of any codec's blocks.
    const key = 'compressible '.repeat(40);
    await client.send(topic, numbered(0, 500, { key }), { compression });
    await client.send(topic, numbered(500, 510, { key }));
    like(await client.send(topic, numbered(510, 511, { key }), { compression }), [{ baseOffset: '510' }]);
    const records = await client.read(topic, 511);
    deepEqual(numbers(records), range(0, 511));
    deepEqual(offsets(records), range(0, 511));
    ok(records.every((record) => String(record.key) === key));
  });
}

feature.add('a topic with a compression type of its own takes batches in any other', async (client) => {
  const topic = await client.createTopic(1, { 'compression.type': 'gzip' });
  await client.send(topic, numbered(0, 10));
  await client.send(topic, numbered(10, 20), { compression: CODECS.LZ4 });
  deepEqual(numbers(await client.read(topic, 20)), range(0, 20));
});
