import { Producer, type Shape } from '../generator/producer.ts';
import type { Load } from './load.ts';

export function describeShape(shape: Shape): string {
  const some = (count: number, noun: string) => `${count.toLocaleString('en')} ${noun}${count === 1 ? '' : 's'}`;
  return (
    `${some(shape.connections, 'connection')} to ${some(shape.partitions, 'partition')}; a request gives ` +
    `${some(shape.batchesPerRequest, 'partition')} a batch of ${some(shape.recordsPerBatch, 'record')} ` +
    `of ${some(shape.recordBytes, 'byte')}`
  );
}

export function produceLoad(name: string, shape: Shape): Load {
  return {
    name,
    description: `${describeShape(shape)}. Latency is from request to acknowledgement.`,
    async open({ address }) {
      const producer = await Producer.open(address, shape);
      return {
        run: (limits, tally) =>
          producer.run(limits, {
            onAcknowledged(records, sizeBytes, latencyMs) {
              tally.count(records, sizeBytes);
              tally.time(latencyMs);
            },
          }),
        verify: () => producer.verify(),
        close: () => producer.close(),
      };
    },
  };
}
