// kafkajs, under the contract in survivors.ts. It cannot assign itself a partition.
import console from 'node:console';
import process from 'node:process';
import { setTimeout as sleep } from 'node:timers/promises';
import { Kafka, logLevel } from 'kafkajs';

const [broker, ...names] = process.argv.slice(2);
const kafka = new Kafka({ brokers: [broker], logLevel: logLevel.NOTHING, retry: { retries: 30, maxRetryTime: 1000 } });
const seen = new Set();

async function consume(name) {
  const consumer = kafka.consumer({ groupId: name, retry: { retries: 30, maxRetryTime: 1000 } });
  await consumer.subscribe({ topic: 'silt', fromBeginning: name.endsWith('earliest') });
  await consumer.run({
    async eachMessage({ message }) {
      console.log(`${name} ${message.value}`);
      seen.add(`${message.value}`);
    },
  });
}

function send(sender, topic, value) {
  return sender.send({ topic, messages: [{ value }] }).catch((error) => console.log(`${topic} failed ${error.type}`));
}

await Promise.all(names.map(consume));
const idempotent = kafka.producer({ idempotent: true });
const transactional = kafka.producer({ transactionalId: 'x', idempotent: true });
await Promise.all([idempotent.connect(), transactional.connect()]);
const transaction = await transactional.transaction();
await send(idempotent, 'plain', 'kept');
console.log('producers ready');

while (!seen.has('lost-4')) await sleep(20);
await send(idempotent, 'plain', 'lost');
await send(transaction, 'atomic', 'first');
console.log('producers halfway');

while (!seen.has('new-9')) await sleep(20);
await send(idempotent, 'plain', 'new');
await send(transaction, 'atomic', 'second');
await transaction.commit().then(
  () => console.log('producers committed'),
  (error) => console.log(`producers refused ${error.type}`),
);
