import { batchOf, Producer, type Codec, type Shape } from '../generator/producer.ts';
import { withoutFsync, type Load } from './load.ts';

export function describeShape(shape: Shape): string {
  const some = (count: number, noun: string) => `${count.toLocaleString('en')} ${noun}${count === 1 ? '' : 's'}`;
  const content =
    typeof shape.record === 'number'
      ? `of ${some(shape.record, 'byte')}`
      : `of JSON, ${some(batchOf({ ...shape, record: 'none' }).length, 'byte')} in all, which ${shape.record} makes ` +
        `about ${Math.round(batchOf(shape).length / 1000)} kB`;
  return (
    `${some(shape.connections, 'connection')} to ${some(shape.partitions, 'partition')}; a request gives ` +
    `${some(shape.batchesPerRequest, 'partition')} a batch of ${some(shape.recordsPerBatch, 'record')} ${content}`
  );
}

export function produceLoad(name: string, shape: Shape): Load {
  return {
    name,
    kind: 'bytes',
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

/** The batch is compressed once, so the generator pays nothing for it. A broker inflates each copy to check it. */
export function codecLoad(codec: Codec): Load {
  // Near the Java producer's default `batch.size` of 16 KiB, which counts compressed bytes.
  const shape = { partitions: 16, connections: 4, batchesPerRequest: 4, recordsPerBatch: 160, record: codec };
  return { ...produceLoad(codec, shape), label: withoutFsync };
}
