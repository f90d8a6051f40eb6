import { Consumer } from '../generator/consumer.ts';
import { Producer, type Shape } from '../generator/producer.ts';
import type { Load } from './load.ts';

const CONSUMERS = 4;

/** Writes one round's bytes in `shape` once. Each run reads all of them, however long that takes. */
export function replayLoad(name: string, shape: Shape): Load {
  return {
    name,
    kind: 'bytes',
    description:
      `${CONSUMERS} consumers read ${shape.partitions} partitions from offset zero to the end. Varve evicts its ` +
      'copies before each round and reads from MinIO, which shares the cores but is not charged to the broker. ' +
      'Stock Kafka has no S3 tier and reads its own files. The page cache may hold those, as it may hold ' +
      "MinIO's. Latency is that of one Fetch.",
    usesS3: true,
    label(contender) {
      if (contender.archivesToS3) return `${contender.label}, from MinIO`;
      return contender.isBaseline ? `${contender.label}, from local disk` : null;
    },
    async open({ address, s3 }, roundBytes) {
      const producer = await Producer.open(address, shape);
      await producer.run({ seconds: Infinity, sizeBytes: roundBytes }).finally(() => producer.close());
      const partitions = [...producer.acknowledged.keys()];
      return {
        reset: s3?.evict,
        async run(_limits, tally) {
          const trafficBefore = s3?.trafficBytes() ?? 0;
          const consumers = Array.from({ length: CONSUMERS }, (_, index) => {
            const own = partitions.filter((partition) => partition % CONSUMERS === index);
            return new Consumer(address, {
              offsets: new Map(own.map((partition) => [partition, 0])),
              sent: producer.batch,
              onBatch: (_offset, records, sizeBytes) => tally.count(records, sizeBytes),
              onFetched: (latencyMs) => tally.time(latencyMs),
            });
          });
          try {
            await Promise.all(consumers.map((consumer) => consumer.reach(producer.acknowledged)));
          } finally {
            for (const consumer of consumers) consumer.close();
          }
          const trafficBytes = s3 ? s3.trafficBytes() - trafficBefore : Infinity;
          if (trafficBytes < tally.sizeBytes) {
            throw new Error(`the replay was not cold: MinIO served ${trafficBytes} of its ${tally.sizeBytes} bytes`);
          }
        },
        verify: () => producer.verify(),
      };
    },
  };
}
