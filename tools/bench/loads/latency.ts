import { Consumer } from '../generator/consumer.ts';
import { openPaced } from '../generator/paced.ts';
import type { Load } from './load.ts';

const REQUESTS_PER_SECOND = 1000;

export function latencyLoad(name: string, recordsPerSecond: number): Load {
  const recordsPerBatch = recordsPerSecond / REQUESTS_PER_SECOND;
  // With one partition, an offset tells which request carried it.
  const shape = { topic: name, partitions: 1, connections: 1, batchesPerRequest: 1, recordsPerBatch, record: 100 };
  return {
    ...{ name, kind: 'latency', family: 'latency', meetsFsync: true },
    description:
      `${REQUESTS_PER_SECOND.toLocaleString('en')} requests a second by the clock, of 1 or 100 records of 100 bytes, while ` +
      "a consumer follows. Each is timed from when it was due, which includes up to 1 ms of the generator's timer.",
    async open({ address }) {
      const producer = await openPaced(address, shape, REQUESTS_PER_SECOND);
      return {
        async run({ seconds }, tally) {
          const firstOffset = producer.acknowledged[0]!;
          const dueAtMs: number[] = [];
          const consumer = new Consumer(address, {
            ...{ topic: name, offsets: new Map([[0, firstOffset]]), sent: producer.batch },
            onBatch(baseOffset, records, sizeBytes, atMs) {
              tally.count(records, sizeBytes);
              tally.timeDelivery(atMs - dueAtMs[(baseOffset - firstOffset) / records]!);
            },
          });
          try {
            await producer.run(seconds, tally, (dueMs) => dueAtMs.push(dueMs));
            await consumer.reach(producer.acknowledged);
          } finally {
            consumer.close();
          }
        },
        verify: () => producer.verify(),
        close: () => producer.close(),
      };
    },
  };
}
