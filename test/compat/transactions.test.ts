import test from 'ava';
import { Client } from './support/client.ts';
import { errorOf } from './support/errors.ts';
import { eventually } from './support/eventually.ts';
import { numbered, numbers, offsets, sorted } from './support/records.ts';

function transactional(client: Client, transactionalId = client.groupId(), transactionTimeout = 120_000) {
  return client.producer({ transactionalId, transactionTimeout, idempotent: true, maxInFlightRequests: 1 });
}

test('a consumer gets committed records from every partition, and aborted ones only if it asks', async (t) => {
  const client = await Client.open(t);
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
  t.deepEqual(sorted(numbers(committed)), [0, 1, 4, 5]);
  t.deepEqual(sorted(offsets(committed)), [0, 0, 4, 4]);
  t.deepEqual(sorted(numbers(await client.read(topic, 6, { readUncommitted: true }))), [0, 1, 2, 3, 4, 5]);
});

test('offsets move with a commit and not with an abort', async (t) => {
  const client = await Client.open(t);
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
  await eventually('both markers', async () => (await client.ends(topic))[0] === 4);
  t.deepEqual(await client.committed(consumerGroupId, topic), [3]);
});

test('a second producer with the same id aborts the transaction of the first and fences it', async (t) => {
  const client = await Client.open(t);
  const topic = await client.createTopic();
  const id = client.groupId();
  const first = await (await transactional(client, id)).transaction();
  await first.send({ topic, messages: numbered(0, 1) });
  const second = await (await transactional(client, id)).transaction();
  await second.send({ topic, messages: numbered(1, 2) });
  await second.commit();
  t.is(await errorOf(first.commit()), 'INVALID_PRODUCER_EPOCH');
  t.deepEqual(numbers(await client.read(topic, 1)), [1]);
});

test('an abandoned transaction holds later records back until it times out', async (t) => {
  const client = await Client.open(t);
  const topic = await client.createTopic();
  const abandoned = await (await transactional(client, undefined, 3000)).transaction();
  // On a slow machine it can time out before its record arrives, with the same result for the consumer.
  await errorOf(abandoned.send({ topic, messages: numbered(0, 1) }));
  await client.send(topic, numbered(1, 2));
  t.deepEqual(numbers(await client.read(topic, 1)), [1]);
});
