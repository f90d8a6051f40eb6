// What all gateways share, and so what limits a large cluster.
import { openPostgresCatalog } from '../../../src/catalog/postgres/index.ts';
import { CreateTopics } from '../../../src/protocol/generated/messages.ts';
import type { Cluster } from '../../services/cluster.ts';
import { checkCode } from '../generator/checks.ts';
import { IN_FLIGHT } from '../generator/lane.ts';
import { Producer } from '../generator/producer.ts';
import type { Shape } from '../generator/shape.ts';
import { withConnection } from '../generator/topic.ts';
import { MB } from '../stats.ts';
import { show } from '../tables.ts';
import { produceFor } from './bulk.ts';
import { measureCatalog, SAMPLES } from './catalog-calls.ts';
import { tableOf, type Part, type Row } from '../part.ts';
import { countStatements, during, flushes, postgresCpuSeconds, walBytes, withCluster } from './stage.ts';

const SECONDS = 2;
const SMALL = { partitions: 16, connections: 1, batchesPerRequest: 1, record: 1024 };

async function measureJournal(cluster: Cluster, address: string, shape: Shape, seconds: number): Promise<Row> {
  const producer = await Producer.open(address, shape);
  await produceFor(producer, seconds / 2);
  let sizeBytes = 0;
  const used = await during(
    { flushes: () => flushes(cluster), cpu: () => postgresCpuSeconds(cluster), wal: () => walBytes(cluster) },
    async () => (sizeBytes = await produceFor(producer, seconds)),
  );
  await producer.verify().finally(() => producer.close());
  return {
    'Requests of': `${show(producer.batch.length / 1000)} kB`,
    ...{ 'Flushes/s': used.flushes / used.seconds, 'Journal MB/s': sizeBytes / MB / used.seconds },
    ...{ 'WAL MB/s': used.wal / MB / used.seconds, 'PostgreSQL CPU ms a flush': (used.cpu * 1000) / used.flushes },
  };
}

async function measureCreation(address: string, length: number, seconds: number): Promise<Row> {
  let created = 0;
  const used = await during({}, () =>
    withConnection(address, async (connection) => {
      for (const endMs = performance.now() + seconds * 1000; performance.now() < endMs; created += length) {
        const names = Array.from({ length }, (_, index) => `tenant-${length}.events.${created + index}`);
        const topics = names.map((name) => ({ name, numPartitions: 1, replicationFactor: 1 }));
        const reply = await connection.call(CreateTopics, 4, { topics, timeoutMs: 60_000 });
        for (const { errorCode } of reply.topics) checkCode(errorCode, 'CreateTopics');
      }
    }),
  );
  return { 'Topics in a request': show(length), 'Created a second': created / used.seconds };
}

async function measure(cluster: Cluster, seconds: number): Promise<string[]> {
  await countStatements(cluster);
  const gateway = await cluster.add();
  const [journal, creation] = [[], []] as [Row[], Row[]];
  for (const recordsPerBatch of [1, 256]) {
    const shape = { ...SMALL, topic: `journal-${recordsPerBatch}`, recordsPerBatch };
    journal.push(await measureJournal(cluster, gateway.address, shape, seconds));
  }
  for (const length of [1, 1000]) creation.push(await measureCreation(gateway.address, length, seconds));
  await gateway.stop();
  const catalog = await openPostgresCatalog(cluster.catalogUrl);
  return [journal, creation, ...(await measureCatalog(cluster, catalog).finally(() => catalog.close()))].map(tableOf);
}

export const limits: Part = {
  name: 'limits',
  title: 'What a large cluster runs into',
  run: async ({ scale }) => ({
    tables: await withCluster((cluster) => measure(cluster, SECONDS * scale)),
    method: [
      `The journal's load is one connection to one gateway with ${IN_FLIGHT} requests in flight, for ` +
        `${show(SECONDS * scale)} s, so that every flush is a row. Topics are created one request at a time.`,
      "The lock's times are those of the catalog's calls, made alone and on loopback, with their commits. They " +
        `bound the time under the lock from above. A creation's and a seal's are medians of ${SAMPLES}. ` +
        'A seal counts its two transactions, and not the draw of ids or the manifest that many seals share.',
      'Sizes include indexes. As written, they also include dead rows that no vacuum has reached yet.',
    ],
  }),
};
