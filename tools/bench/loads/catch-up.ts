import { Consumer } from '../generator/consumer.ts';
import { Producer } from '../generator/producer.ts';
import type { Shape } from '../generator/shape.ts';
import type { Tally } from '../stats.ts';
import type { Load } from './load.ts';

const CONSUMERS = 4;

/** Reads all that a producer has written, with its partitions shared among some consumers in ranges, as by default. */
export async function readAll(address: string, topic: string, producer: Producer, tally: Tally): Promise<void> {
  const partitions = [...producer.acknowledged.keys()];
  const share = Math.ceil(partitions.length / CONSUMERS);
  const consumers = partitions.slice(0, Math.ceil(partitions.length / share)).map((index) => {
    const own = partitions.filter((partition) => Math.floor(partition / share) === index);
    return new Consumer(address, {
      ...{ topic, sent: producer.batch, offsets: new Map(own.map((partition) => [partition, 0])) },
      onBatch: (_offset, records, sizeBytes) => tally.count(records, sizeBytes),
      onFetched: (latencyMs) => tally.time(latencyMs),
    });
  });
  try {
    await Promise.all(consumers.map((consumer) => consumer.reach(producer.acknowledged)));
  } finally {
    for (const consumer of consumers) consumer.close();
  }
}

/** Writes one round's bytes in `shape` once. Each run reads all of them, however long that takes. */
export function catchUpLoad(name: string, shape: Shape): Load {
  return {
    ...{ name, kind: 'bytes', target: 1 },
    description:
      `${CONSUMERS} consumers read a round's bytes from offset zero, in ${shape.partitions} partitions on the local ` +
      'disk, which the page cache may hold. Latency is that of one Fetch.',
    async open({ address }, roundBytes) {
      const producer = await Producer.open(address, { ...shape, topic: name });
      await producer.run({ seconds: Infinity, sizeBytes: roundBytes }).finally(() => producer.close());
      return { run: (_limits, tally) => readAll(address, name, producer, tally), verify: () => producer.verify() };
    },
  };
}
