import { PART_BYTES } from '../../../src/offload/stores/s3/sources.ts';
import { BULK, produceFor } from '../cluster/bulk.ts';
import { Producer } from '../generator/producer.ts';
import { syncDisk } from '../measure.ts';
import { tableOf, type Part } from '../part.ts';
import { openPlainBucket, PUTS_AT_ONCE } from '../plain-bucket.ts';
import { GB } from '../stats.ts';
import { show } from '../tables.ts';
import { middle, ROUNDS, summarize, takeTurns, type Round } from '../rounds.ts';
import { ARCHIVE_URL, withStage, type Stage } from './stage.ts';
import { bestPlain, RATE, timeTransfer } from './transfer.ts';

const ROUND_GB = 1;
const PUT_SECONDS = 1;

async function measure(stage: Stage, scale: number): Promise<string> {
  await stage.serve();
  const { pid, address } = stage.broker;
  const plain = await openPlainBucket(stage.minio, ARCHIVE_URL);
  const producer = await Producer.open(address, BULK);
  let writtenBytes = 0;
  const write = () => produceFor(producer, Infinity, ROUND_GB * GB * scale);
  const finish = (sizeBytes: number) => stage.offload(false).then(() => ((writtenBytes += sizeBytes), sizeBytes));

  async function drainBacklog(): Promise<Round> {
    process.kill(stage.minio.pid, 'SIGSTOP');
    const sizeBytes = await write().finally(() => process.kill(stage.minio.pid, 'SIGCONT'));
    return timeTransfer(stage, pid, () => finish(sizeBytes));
  }

  const entrants: Parameters<typeof takeTurns>[0] = {};
  const tidily = (run: () => Promise<Round>) => () => stage.offload(true).then(syncDisk).then(run);
  for (const atOnce of PUTS_AT_ONCE) {
    const put = () => plain.put(atOnce, PUT_SECONDS * scale);
    entrants[`Plain PUTs, ${atOnce} at once`] = tidily(() => timeTransfer(stage, process.pid, put));
  }
  entrants['Offloading a backlog'] = tidily(drainBacklog);
  entrants['Producing, sealing and offloading'] = tidily(() => timeTransfer(stage, pid, () => write().then(finish)));
  await plain.put(PUTS_AT_ONCE[0]!, (PUT_SECONDS * scale) / 2);
  await produceFor(producer, Infinity, (ROUND_GB * GB * scale) / 2).then(finish);
  const rounds = await takeTurns(entrants);

  await producer.verify().finally(() => producer.close());
  const storedBytes = (await plain.store.list('segments/')).reduce((sum, { sizeBytes }) => sum + sizeBytes, 0);
  if (storedBytes < writtenBytes) throw new Error(`the bucket holds ${storedBytes} of ${writtenBytes} bytes`);
  return tableOf(
    Object.entries(rounds).map(([Writer, each]) => ({
      ...{ Writer, ...summarize(each), '% of the best plain': (100 * middle(each, RATE)) / bestPlain(rounds) },
      ...(!Writer.startsWith('Plain') && { 'Target %': 80, 'Peak MiB': stage.peakMib }),
    })),
  );
}

export const offload: Part = {
  name: 'offload',
  title: 'Sustained offload',
  run: async ({ scale }) => ({
    tables: [await withStage((stage) => measure(stage, scale))],
    method: [
      `A backlog is ${show(ROUND_GB * scale)} GB that was produced while MinIO stood still, and is timed from when MinIO ` +
        'goes on until a manifest names all of it. The last row times the producing too, on the same cores.',
      `Plain PUTs send ${PART_BYTES / 2 ** 20} MiB each from memory for ${show(PUT_SECONDS * scale)} s, with the ` +
        "broker's own S3 client and Content-MD5. The broker also reads each segment from disk and checks it.",
      `Figures are medians of ${ROUNDS} alternating rounds.`,
    ],
  }),
};
