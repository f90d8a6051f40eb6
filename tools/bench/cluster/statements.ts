import { setTimeout as sleep } from 'node:timers/promises';
import type { Cluster } from '../../services/cluster.ts';
import { show } from '../tables.ts';
import { openPaced } from '../generator/paced.ts';
import { tableOf, type Part, type Row } from '../part.ts';
import { countStatements, during, flushes, seals, statements, withCluster } from './stage.ts';

const PARTITION_COUNTS = [1, 100, 10_000];
const REQUESTS_PER_SECOND = 100;
const RECORDS_PER_REQUEST = 100;
const SECONDS = 6;
const SEGMENT_AGE = '2s';

async function count(cluster: Cluster, load: string, work: () => Promise<unknown>): Promise<Row> {
  const meters = { all: () => statements(cluster), flushed: () => flushes(cluster), sealed: () => seals(cluster) };
  const { all, flushed, sealed, seconds } = await during(meters, work);
  return {
    'Partitions written': load,
    ...{ 'Statements/s': all / seconds, 'Flushes/s': flushed / seconds, 'Others/s': (all - flushed) / seconds },
    Seals: sealed,
  };
}

async function measure(cluster: Cluster, seconds: number): Promise<Row[]> {
  await countStatements(cluster);
  const gateway = await cluster.add(['--segment-age', SEGMENT_AGE]);
  await gateway.admin('/offload', {});
  const rows = [await count(cluster, 'none', () => sleep(seconds * 500))];
  for (const partitions of PARTITION_COUNTS) {
    const batchesPerRequest = Math.min(partitions, RECORDS_PER_REQUEST);
    const recordsPerBatch = RECORDS_PER_REQUEST / batchesPerRequest;
    const shape = { topic: `of-${partitions}`, partitions, connections: 1, batchesPerRequest, recordsPerBatch };
    const producer = await openPaced(gateway.address, { ...shape, record: 100 }, REQUESTS_PER_SECOND);
    await producer.run(1);
    rows.push(await count(cluster, show(partitions), () => producer.run(seconds)));
    await producer.verify().finally(() => producer.close());
  }
  return rows;
}

export const statementRate: Part = {
  name: 'statements',
  title: 'Catalog statements',
  run: async ({ scale }) => ({
    tables: [tableOf(await withCluster((cluster) => measure(cluster, SECONDS * scale)))],
    method: [
      `One gateway takes ${REQUESTS_PER_SECOND} requests a second, each of ${RECORDS_PER_REQUEST} records of 100 ` +
        `bytes, for ${show(SECONDS * scale)} s. Every partition is written at least once a second, and it seals ` +
        `every ${SEGMENT_AGE}.`,
      'PostgreSQL counts them, in pg_stat_statements, with BEGIN and COMMIT. The partitions are loaded already, and ' +
        'the run ends before the first merge.',
    ],
  }),
};
