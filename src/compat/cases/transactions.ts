import { deepEqual, equal } from 'node:assert/strict';
import type { Producer } from 'kafkajs';
import type { Client } from '../client.ts';
import { errorOf } from '../errors.ts';
import { Feature } from '../feature.ts';
import { numbered, numbers, offsets, sorted } from '../records.ts';

export const feature = new Feature('transactions');

function transactional(
  client: Client,
  transactionalId = client.groupId(),
  transactionTimeout = 120_000,
): Promise<Producer> {
  return client.producer({ transactionalId, transactionTimeout, idempotent: true, maxInFlightRequests: 1 });
}

feature.add(
  'a consumer gets committed records from every partition, and aborted ones only if it asks',
  async (client) => {
    const topic = await client.createTopic(2);
    const producer = await transactional(client);
    for (const [round, end] of (['commit', 'abort', 'commit'] as const).entries()) {
      const transaction = await producer.transaction();
      await transaction.send({
        topic,
        messages: [0, 1].map((partition) => ({ partition, value: `${2 * round + partition}` })),
      });
      await transaction[end]();
    }
    const committed = await client.read(topic, 4);
    deepEqual(sorted(numbers(committed)), [0, 1, 4, 5]);
    deepEqual(sorted(offsets(committed)), [0, 0, 4, 4]);
    deepEqual(sorted(numbers(await client.read(topic, 6, { readUncommitted: true }))), [0, 1, 2, 3, 4, 5]);
  },
);

feature.add('offsets move with a commit and not with an abort', async (client) => {
  const topic = await client.createTopic();
  const consumerGroupId = client.groupId();
  const producer = await transactional(client);
  for (const [offset, end] of [
    ['3', 'commit'],
    ['7', 'abort'],
  ] as const) {
    const transaction = await producer.transaction();
    // Kafka may still be ending the transaction before, which kafkajs waits out in `send` but not in `sendOffsets`.
    await transaction.send({ topic, messages: numbered(0, 1) });
    await transaction.sendOffsets({ consumerGroupId, topics: [{ topic, partitions: [{ partition: 0, offset }] }] });
    await transaction[end]();
  }
  await client.until('both markers', async () => (await client.ends(topic))[0] === 4);
  deepEqual(await client.committed(consumerGroupId, topic), [3]);
});

feature.add('a second producer with the same id aborts the transaction of the first and fences it', async (client) => {
  const topic = await client.createTopic();
  const id = client.groupId();
  const first = await (await transactional(client, id)).transaction();
  await first.send({ topic, messages: numbered(0, 1) });
  const second = await (await transactional(client, id)).transaction();
  await second.send({ topic, messages: numbered(1, 2) });
  await second.commit();
  equal(await errorOf(first.commit()), 'INVALID_PRODUCER_EPOCH');
  deepEqual(numbers(await client.read(topic, 1)), [1]);
});

feature.add('an abandoned transaction holds later records back until it times out', async (client) => {
  const topic = await client.createTopic();
  const abandoned = await (await transactional(client, undefined, 3000)).transaction();
  // On a slow machine it can time out before its record arrives, with the same result for the consumer.
  await errorOf(abandoned.send({ topic, messages: numbered(0, 1) }));
  await client.send(topic, numbered(1, 2));
  deepEqual(numbers(await client.read(topic, 1)), [1]);
});
