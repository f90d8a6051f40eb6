import { Producer, TRANSACTION_MS } from '../generator/producer.ts';
import { batchOf, type Codec, type Shape } from '../generator/shape.ts';
import type { Load } from './load.ts';

const SMALL = { connections: 4, batchesPerRequest: 1, record: 100 };

/** The one that leaves merging to do comes last, since variants share their brokers. */
export const SHAPES = {
  bulk: { partitions: 16, connections: 4, batchesPerRequest: 4, recordsPerBatch: 240, record: 1024 },
  'one-partition': { ...SMALL, partitions: 1, recordsPerBatch: 1000 },
  'one-record': { ...SMALL, partitions: 16, connections: 64, recordsPerBatch: 1 },
  'many-partitions': { ...SMALL, partitions: 1000, batchesPerRequest: 50, recordsPerBatch: 10 },
} satisfies Record<string, Shape>;

export function describeShape(shape: Shape): string {
  const some = (count: number, noun: string) => `${count.toLocaleString('en')} ${noun}${count === 1 ? '' : 's'}`;
  return (
    `${some(shape.connections, 'connection')} to ${some(shape.partitions, 'partition')}; a request gives ` +
    `${some(shape.batchesPerRequest, 'partition')} a batch of ${some(shape.recordsPerBatch, 'record')} of ` +
    (typeof shape.record === 'number' ? some(shape.record, 'byte') : 'JSON')
  );
}

export function produceLoad(name: string, shape: Shape, usesTls = false): Load {
  return {
    ...{ name, kind: 'bytes', usesTls, target: 2 },
    description: `${describeShape(shape)}. Latency is from request to acknowledgement.`,
    async open({ address, tls }) {
      const producer = await Producer.open(address, { ...shape, topic: name }, tls);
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

function variants(family: string, difference: string, change: Partial<Shape>, usesTls = false): Load[] {
  return Object.entries(SHAPES).map(([name, shape]) => ({
    ...produceLoad(`${family}-${name}`, { ...shape, ...change }, usesTls),
    ...{ family, target: 1.5, description: `the four produce loads, ${difference}.` },
  }));
}

/** The batch is compressed once, so the generator pays nothing for it. A broker inflates each copy to check it. */
function codecVariants(record: Codec): Load[] {
  const eachBytes = (codec: Codec) =>
    Math.round(batchOf({ ...SHAPES.bulk, record: codec }).length / SHAPES.bulk.recordsPerBatch);
  const difference = `with JSON events of about ${eachBytes('none')} bytes, which are ${eachBytes(record)} in a bulk batch`;
  return variants(record, difference, { record });
}

/** Shapes that nothing was tuned to. */
const ODD_SHAPES: Record<string, Shape> = {
  'tiny-records': { partitions: 7, connections: 3, batchesPerRequest: 2, recordsPerBatch: 3700, record: 9 },
  'huge-records': { partitions: 3, connections: 2, batchesPerRequest: 1, recordsPerBatch: 1, record: 900_000 },
  'many-clients': { partitions: 45, connections: 300, batchesPerRequest: 3, recordsPerBatch: 7, record: 333 },
  'sparse-partitions': { partitions: 3000, connections: 5, batchesPerRequest: 120, recordsPerBatch: 1, record: 2500 },
};
/** Kafka's backlog of 50 resets some of 300 clients that connect at once. This one is Node's. */
const ODD_FAMILY = { family: 'odd', kafkaSettings: { 'socket.listen.backlog.size': 511 } };

export const PRODUCE_LOADS: Load[] = [
  ...Object.entries(SHAPES).map(([name, shape]) => ({ ...produceLoad(name, shape), meetsFsync: true })),
  ...variants('idempotent', 'with a producer id for each connection', { guarantee: 'idempotent' }),
  ...variants('transactional', `with each connection committing after ${TRANSACTION_MS} ms of writing`, {
    guarantee: 'transactional',
  }),
  ...variants('tls', 'over TLS 1.3, which also costs the generator', {}, true),
  ...(['gzip', 'snappy', 'lz4', 'zstd'] as const).flatMap(codecVariants),
  ...Object.entries(ODD_SHAPES).map(([name, shape]) => ({ ...produceLoad(name, shape), ...ODD_FAMILY })),
];
