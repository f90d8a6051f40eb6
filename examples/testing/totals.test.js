import assert from 'node:assert/strict';
import { test } from 'node:test';
import { Kafka, logLevel, Partitioners } from 'kafkajs';
import { startBroker } from 'varve';
import { startTotals } from './totals.js';

/** A broker for this test alone. What is added to `stops` ends before it does. */
async function setUp(t) {
  const { brokers, adminUrl, stop } = await startBroker();
  const stops = [stop];
  t.after(async () => {
    for (const each of stops.reverse()) await each();
  });
  return { kafka: new Kafka({ brokers, logLevel: logLevel.ERROR }), adminUrl, stops };
}

async function order(kafka, ...orders) {
  const producer = kafka.producer({ createPartitioner: Partitioners.DefaultPartitioner });
  await producer.connect();
  await producer.send({ topic: 'orders', messages: orders.map(([key, amount]) => ({ key, value: String(amount) })) });
  await producer.disconnect();
}

async function readTotals(kafka, count) {
  const consumer = kafka.consumer({ groupId: 'test', maxWaitTimeInMs: 100 });
  await consumer.connect();
  await consumer.subscribe({ topic: 'totals', fromBeginning: true });
  const lines = [];
  await new Promise((resolve, reject) => {
    const eachMessage = async ({ message }) => lines.push(`${message.key} ${message.value}`) === count && resolve();
    consumer.run({ eachMessage }).catch(reject);
  });
  await consumer.disconnect();
  return lines;
}

test('each order raises the total of its customer', async (t) => {
  const { kafka, stops } = await setUp(t);
  stops.push(await startTotals(kafka));
  await order(kafka, ['ada', 5], ['bob', 2], ['ada', 4]);
  assert.deepEqual(await readTotals(kafka, 3), ['ada 5', 'bob 2', 'ada 9']);
});

test('a new service counts the orders that are only in the archive', async (t) => {
  const { kafka, adminUrl, stops } = await setUp(t);
  await order(kafka, ['ada', 5], ['ada', 4]);
  const offloaded = await fetch(`${adminUrl}/offload`, {
    method: 'POST',
    headers: { 'content-type': 'application/json' },
    body: JSON.stringify({ evict: true }),
  });
  assert.equal(offloaded.status, 200, await offloaded.text());

  stops.push(await startTotals(kafka));
  assert.deepEqual(await readTotals(kafka, 2), ['ada 5', 'ada 9']);
});
