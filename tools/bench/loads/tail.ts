import { Consumer } from '../generator/consumer.ts';
import { Producer, type Shape } from '../generator/producer.ts';
import type { Load } from './load.ts';
import { describeShape } from './produce.ts';

// One connection writes every partition in every request, so an offset tells which request carried it.
const SHAPE: Shape = { partitions: 4, connections: 1, batchesPerRequest: 4, recordsPerBatch: 16, record: 1024 };

export const tailLoad: Load = {
  name: 'tail',
  kind: 'bytes',
  description:
    `${describeShape(SHAPE)}, at full speed, while a consumer follows. ` +
    'Rates count what the consumer got, and latency is from the Produce request to the consumer.',
  async open({ address }) {
    const producer = await Producer.open(address, SHAPE);
    return {
      async run(limits, tally) {
        const firstOffset = producer.acknowledged[0]!;
        const sentAtMs: number[] = [];
        const consumer = new Consumer(address, {
          offsets: new Map(producer.acknowledged.entries()),
          sent: producer.batch,
          onBatch(baseOffset, records, sizeBytes, atMs) {
            tally.count(records, sizeBytes);
            tally.time(atMs - sentAtMs[(baseOffset - firstOffset) / records]!);
          },
        });
        try {
          await producer.run(limits, { onSent: (atMs) => sentAtMs.push(atMs) });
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
