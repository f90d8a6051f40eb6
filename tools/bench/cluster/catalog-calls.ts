// Times the calls that hold the cluster's lock. It joins as a gateway, and names segments that it does not store.
import type { Catalog } from '../../../src/catalog/catalog.ts';
import { newKey, SEGMENTS } from '../../../src/offload/object-keys.ts';
import { randomUuid } from '../../../src/protocol/uuid.ts';
import type { Cluster } from '../../services/cluster.ts';
import { median } from '../stats.ts';
import { show } from '../tables.ts';
import { timeMs, type Row } from '../part.ts';
import { ask } from './stage.ts';

export const SAMPLES = 9;
const SEALED_PARTITIONS = [16, 1000, 10_000];
/** The most that one step of a merge writes. */
const MERGED_PARTITIONS = 8192;
const TABLES = ['topics', 'partitions', 'extents'];

async function medianMs(sample: (turn: number) => Promise<number>): Promise<number> {
  const times = [];
  for (let turn = 0; turn < SAMPLES; turn++) times.push(await sample(turn));
  return median(times);
}

function segmentOf(id: number, topicId: string, length: number, baseOffset: number, endOffset: number) {
  const extents = Array.from({ length }, (_, partition) => ({
    ...{ topicId, partition, baseOffset, endOffset, maxTimestamp: Date.now(), segmentId: id },
    ...{ position: partition * 1000, sizeBytes: 1000, indexPosition: (partition + 1) * 1000, indexBytes: 0 },
  }));
  const key = newKey(SEGMENTS, id, 'segment');
  return { segments: [{ id, key, sizeBytes: length * 1000, pinned: false, writtenAtMs: Date.now() }], extents };
}

async function measureSize(cluster: Cluster, table: string): Promise<Row> {
  const rows = await ask(cluster, `select count(*) from varve.${table}`);
  const bytesEach = async () => (await ask(cluster, `select pg_total_relation_size('varve.${table}')`)) / rows;
  const asWritten = await bytesEach();
  await cluster.postgres.query(`vacuum full varve.${table}`, cluster.catalogUrl);
  return { Table: table, Rows: rows, 'Bytes a row': asWritten, 'After VACUUM FULL': await bytesEach() };
}

/** Returns the times, and the sizes of the tables that it has filled. */
export async function measureCatalog(cluster: Cluster, catalog: Catalog): Promise<Row[][]> {
  const { epoch } = await catalog.joinCluster({ host: '127.0.0.1', port: 1 });
  await catalog.fenceBy(epoch);
  const times: Row[] = [];
  const note = (Work: string, ms: number) => times.push({ Work, 'Holds the lock for ms': ms });
  const create = (name: string, partitionCount: number) =>
    catalog.createTopic({ id: randomUuid(), name, partitionCount, configs: {} });
  note("A topic's creation", await medianMs((turn) => timeMs(() => create(`timed-${turn}`, 1))));

  async function seal(topicId: string, length: number, turn: number): Promise<number> {
    const id = await catalog.drawSegmentId();
    const segment = segmentOf(id, topicId, length, turn, turn + 1);
    const beginMs = await timeMs(() => catalog.beginSealUpload(segment.segments[0]!.key));
    const sealed = { ...segment, journalPosition: id, producers: [], aborted: [] };
    return beginMs + (await timeMs(() => catalog.commitGatewaySeal(epoch, sealed, 0)));
  }
  let topicId = '';
  for (const length of SEALED_PARTITIONS) {
    topicId = (await create(`sealed-${length}`, length)).id;
    note(`A seal of ${show(length)} partitions`, await medianMs((turn) => seal(topicId, length, turn)));
  }

  const rows = await ask(cluster, `select ${TABLES.map((name) => `(select count(*) from varve.${name})`).join('+')}`);
  note(`A checkpoint of ${show(rows)} rows`, await timeMs(() => catalog.logCheckpoint(Date.now())));
  const sizes = await Promise.all(TABLES.map((table) => measureSize(cluster, table)));
  const merged = segmentOf(await catalog.drawSegmentId(), topicId, MERGED_PARTITIONS, 0, SAMPLES);
  const mergeMs = await timeMs(() => catalog.commitRewrite({ ...merged, kind: 'merge', cleanings: [] }));
  note(`A merge of ${SAMPLES} extents in each of ${MERGED_PARTITIONS.toLocaleString('en')} partitions`, mergeMs);
  return [times, sizes];
}
