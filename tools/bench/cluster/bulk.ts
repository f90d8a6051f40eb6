import { PART_BYTES } from '../../../src/offload/stores/s3/sources.ts';
import type { Cluster } from '../../services/cluster.ts';
import { IN_FLIGHT } from '../generator/lane.ts';
import { Producer } from '../generator/producer.ts';
import { describeShape, SHAPES } from '../loads/produce.ts';
import { syncDisk } from '../measure.ts';
import { openPlainBucket, PUTS_AT_ONCE } from '../plain-bucket.ts';
import { cpuSeconds } from '../proc.ts';
import { middle, ROUNDS, summarize, takeTurns, type Round } from '../rounds.ts';
import { GB, MB } from '../stats.ts';
import { show } from '../tables.ts';
import { tableOf, type Part } from '../part.ts';
import { during, postgresCpuSeconds, walBytes, withCluster } from './stage.ts';

export const BULK = SHAPES.bulk;
const CONNECTIONS = [BULK.connections, 12];
const SECONDS = 2.5;
const WARM_SECONDS = 15;
/** Also how often the steward looks for segments to merge. */
const SEGMENT_AGE = '2s';

interface Writer {
  name: string;
  /** The process that talks to the bucket. */
  pid: number;
  /** Returns the bytes that were acknowledged. */
  write(seconds: number): Promise<number>;
}

async function plainWriters({ minio, archiveUrl }: Cluster): Promise<Writer[]> {
  const bucket = await openPlainBucket(minio, archiveUrl);
  return PUTS_AT_ONCE.map((atOnce) => ({
    name: `Plain PUTs, ${atOnce} at once`,
    pid: process.pid,
    write: (seconds) => bucket.put(atOnce, seconds),
  }));
}

export async function produceFor(producer: Producer, seconds: number, maxBytes = Infinity): Promise<number> {
  let total = 0;
  await producer.run({ seconds, sizeBytes: maxBytes }, { onAcknowledged: (_, sizeBytes) => (total += sizeBytes) });
  return total;
}

async function runRound(cluster: Cluster, writer: Writer, seconds: number) {
  await syncDisk();
  let sizeBytes = 0;
  const meters = {
    writer: () => cpuSeconds(writer.pid),
    minio: () => cpuSeconds(cluster.minio.pid),
    postgres: () => postgresCpuSeconds(cluster),
    wal: () => walBytes(cluster),
  };
  const used = await during(meters, async () => (sizeBytes = await writer.write(seconds)));
  const perGb = GB / sizeBytes;
  return {
    'MB/s': sizeBytes / MB / used.seconds,
    ...{ 'Writer CPU s/GB': used.writer * perGb, 'MinIO CPU s/GB': used.minio * perGb },
    ...{ 'PostgreSQL CPU s/GB': used.postgres * perGb, 'WAL MB/GB': (used.wal / MB) * perGb },
  };
}

async function measure(cluster: Cluster, seconds: number): Promise<string> {
  async function race(writers: Writer[], warmSeconds: number): Promise<Record<string, Round[]>> {
    await writers[0]!.write(warmSeconds);
    return takeTurns(Object.fromEntries(writers.map((each) => [each.name, () => runRound(cluster, each, seconds)])));
  }
  // They go first, since a gateway would use their rounds to merge.
  const plain = await race(await plainWriters(cluster), seconds);
  const { address, pid } = await cluster.add(['--segment-age', SEGMENT_AGE]);
  const producers: Producer[] = [];
  const own: Writer[] = [];
  for (const connections of CONNECTIONS) {
    const producer = await Producer.open(address, { ...BULK, connections, topic: `by-${connections}` });
    const name = `A gateway, ${connections} connections`;
    own.push({ name, pid: pid!, write: (seconds) => produceFor(producer, seconds) });
    producers.push(producer);
  }
  const gateway = await race(own, (WARM_SECONDS * seconds) / SECONDS);
  for (const producer of producers) await producer.verify().finally(() => producer.close());

  const best = Math.max(...Object.values(plain).map((rounds) => middle(rounds, 'MB/s')));
  return tableOf(
    Object.entries({ ...plain, ...gateway }).map(([Writer, rounds]) => ({
      ...{ Writer, ...summarize(rounds) },
      '% of the best plain': (100 * middle(rounds, 'MB/s')) / best,
    })),
  );
}

export const bulk: Part = {
  name: 'bulk',
  title: 'Bulk writes',
  run: async ({ scale }) => ({
    tables: [await withCluster((cluster) => measure(cluster, SECONDS * scale))],
    method: [
      `The gateway's first load is ${describeShape(BULK)}, with ${IN_FLIGHT} requests in flight on each connection. ` +
        "The generator shares the cores, and its CPU is not in the gateway's row.",
      `Plain PUTs send ${PART_BYTES / 2 ** 20} MiB each from memory, with the gateway's own S3 client and Content-MD5.`,
      `All write to one MinIO, and the gateway merges segments meanwhile, as it does in a long run. ` +
        `Figures are medians of ${ROUNDS} rounds of ${show(SECONDS * scale)} s, after ${show(WARM_SECONDS * scale)} s of warming the gateway.`,
      'WAL is what PostgreSQL logged, which shows how much of the load went through it.',
    ],
  }),
};
