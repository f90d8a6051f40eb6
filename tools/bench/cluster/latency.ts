import { show } from '../tables.ts';
import { startBucketProxy } from '../bucket-proxy.ts';
import { openPaced } from '../generator/paced.ts';
import { tableOf, type Part, type Row } from '../part.ts';
import { ask, during, withCluster } from './stage.ts';

const RATE = 1000;
const SHAPE = { partitions: 16, connections: 1, batchesPerRequest: 1, recordsPerBatch: 1, record: 1024 };
const WARM_SECONDS = 3;
const SECONDS = 8;
const SEGMENT_AGE = '2s';

function measure(roundTripMs: number, scale: number): Promise<Row> {
  return withCluster(async (cluster) => {
    const way = roundTripMs > 0 ? (await startBucketProxy(cluster.minio.endpoint, roundTripMs)).args : [];
    const { address } = await cluster.add([...way, '--segment-age', SEGMENT_AGE]);
    const producer = await openPaced(address, SHAPE, RATE);
    let tally = await producer.run(WARM_SECONDS * scale);
    const { seals } = await during(
      { seals: () => ask(cluster, 'select count(*) from varve.segments') },
      async () => (tally = await producer.run(SECONDS * scale)),
    );
    await producer.verify().finally(() => producer.close());
    return {
      Bucket: roundTripMs > 0 ? `${roundTripMs} ms away` : 'near',
      ...{ 'p50 ms': tally.latencyMs(50), 'p99 ms': tally.latencyMs(99), 'Longest ms': tally.latencyMs(100) },
      Seals: seals,
    };
  });
}

export const latency: Part = {
  name: 'latency',
  title: `Acknowledgements at ${show(RATE)} records/s`,
  run: async ({ scale }) => ({
    tables: [tableOf([await measure(0, scale), await measure(40, scale)])],
    method: [
      `One gateway takes ${show(RATE)} requests a second, each a record of ${show(SHAPE.record)} bytes for one of ` +
        `${SHAPE.partitions} partitions, for ${show(SECONDS * scale)} s after ${show(WARM_SECONDS * scale)} s of ` +
        `warming. It seals every ${SEGMENT_AGE}.`,
      "Requests go by the clock, and each is timed from when it was due. That includes up to 1 ms of the generator's timer.",
      'The far bucket is behind a proxy that holds all bytes for half of the round trip each way.',
    ],
  }),
};
