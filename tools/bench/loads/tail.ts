import { Consumer } from '../generator/consumer.ts';
import { Producer } from '../generator/producer.ts';
import type { Shape } from '../generator/shape.ts';
import type { Load } from './load.ts';
import { describeShape } from './produce.ts';

// One connection writes every partition in every request, so an offset tells which request carried it.
const SHAPE: Shape = { partitions: 4, connections: 1, batchesPerRequest: 4, recordsPerBatch: 16, record: 1024 };

export function tailLoad(name: string, groups: number): Load {
  return {
    ...{ name, kind: 'bytes', family: 'tailing', target: 1.5 },
    description:
      `${describeShape(SHAPE)}, at full speed, while 1 or 8 consumers each follow all of it, as so many groups would. ` +
      'Rates count what one consumer got, and latency is from the Produce request to a consumer.',
    async open({ address }) {
      const producer = await Producer.open(address, { ...SHAPE, topic: name });
      return {
        async run(limits, tally) {
          const firstOffset = producer.acknowledged[0]!;
          const sentAtMs: number[] = [];
          const follow = (_: unknown, index: number) =>
            new Consumer(address, {
              ...{ topic: name, sent: producer.batch, offsets: new Map(producer.acknowledged.entries()) },
              onBatch(baseOffset, records, sizeBytes, atMs) {
                if (index === 0) tally.count(records, sizeBytes);
                tally.time(atMs - sentAtMs[(baseOffset - firstOffset) / records]!);
              },
            });
          const consumers = Array.from({ length: groups }, follow);
          try {
            await producer.run(limits, { onSent: (atMs) => sentAtMs.push(atMs) });
            await Promise.all(consumers.map((consumer) => consumer.reach(producer.acknowledged)));
          } finally {
            for (const consumer of consumers) consumer.close();
          }
        },
        verify: () => producer.verify(),
        close: () => producer.close(),
      };
    },
  };
}
