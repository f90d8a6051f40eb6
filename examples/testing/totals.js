// The code under test: it reads orders, and writes each customer's running total.
import { Partitioners } from 'kafkajs';

/** Resolves with a function that stops it. */
export async function startTotals(kafka) {
  const producer = kafka.producer({ createPartitioner: Partitioners.DefaultPartitioner });
  const consumer = kafka.consumer({ groupId: 'totals', maxWaitTimeInMs: 100 });
  await Promise.all([producer.connect(), consumer.connect()]);
  await consumer.subscribe({ topic: 'orders', fromBeginning: true });
  const totals = new Map();
  await consumer.run({
    async eachMessage({ message }) {
      const customer = String(message.key);
      totals.set(customer, (totals.get(customer) ?? 0) + Number(message.value));
      await producer.send({ topic: 'totals', messages: [{ key: customer, value: String(totals.get(customer)) }] });
    },
  });
  return () => consumer.disconnect().then(() => producer.disconnect());
}
