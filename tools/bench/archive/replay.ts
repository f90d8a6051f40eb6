import { startBucketProxy, type BucketProxy } from '../bucket-proxy.ts';
import type { Producer } from '../generator/producer.ts';
import { readAll } from '../loads/catch-up.ts';
import { tableOf, type Part, type Row } from '../part.ts';
import { GET_BYTES, openPlainBucket } from '../plain-bucket.ts';
import { GB, Tally } from '../stats.ts';
import { show } from '../tables.ts';
import { middle, ROUNDS, summarize, takeTurns, type Round } from '../rounds.ts';
import { ARCHIVE_URL, withStage, type Stage } from './stage.ts';
import { bestPlain, RATE, timeTransfer } from './transfer.ts';

const TOPIC_GB = 1.2;
const PARTITIONS = { 'One partition': 1, '100 partitions': 100 };
const DELAY_MS = 40;
const GET_SECONDS = 0.8;
const GETS_AT_ONCE = { near: [2, 4, 16], far: [8, 16, 32] };

type Topics = { name: string; topic: string; producer: Producer }[];

async function replayOnce(stage: Stage, { topic, producer }: Topics[number], proxy?: BucketProxy): Promise<Round> {
  await stage.offload(true);
  const tally = new Tally();
  const before = { reads: proxy?.readCount ?? 0, bytes: proxy?.bytes.down ?? 0 };
  const round = await timeTransfer(stage, stage.broker.pid, async () => {
    await readAll(stage.broker.address, topic, producer, tally);
    return tally.sizeBytes;
  });
  if (!proxy) return round;
  const servedShare = tally.sizeBytes / (proxy.bytes.down - before.bytes);
  if (servedShare > 1) throw new Error('some of the replay did not come from the archive');
  const reads = proxy.readCount - before.reads;
  return { ...round, 'GETs/GB': (reads * GB) / tally.sizeBytes, '% of download served': 100 * servedShare };
}

async function measure(stage: Stage, topics: Topics, seconds: number, proxy?: BucketProxy): Promise<Row[]> {
  await stage.serve(proxy?.endpoint);
  const plain = await openPlainBucket(stage.minio, ARCHIVE_URL, proxy?.endpoint);
  const entrants: Parameters<typeof takeTurns>[0] = {};
  for (const by of ['SDK', 'store'] as const) {
    for (const atOnce of proxy ? GETS_AT_ONCE.far : GETS_AT_ONCE.near) {
      entrants[`Plain GETs by the ${by}, ${atOnce} at once`] = () =>
        timeTransfer(stage, process.pid, () => plain.get(by, atOnce, seconds));
    }
    await plain.get(by, GETS_AT_ONCE.near[0]!, seconds);
  }
  for (const each of topics) entrants[each.name] = () => replayOnce(stage, each, proxy);
  for (const each of topics) await replayOnce(stage, each);
  const rounds = await takeTurns(entrants);
  return Object.entries(rounds).map(([Reader, each]) => ({
    ...{ Way: proxy ? `${DELAY_MS} ms added` : 'Direct', Reader, ...summarize(each) },
    "% of the SDK's best": (100 * middle(each, RATE)) / bestPlain(rounds, 'Plain GETs by the SDK'),
    '% of the best plain': (100 * middle(each, RATE)) / bestPlain(rounds),
    ...(Reader in PARTITIONS && { 'Target %': proxy ? 64 : 80, 'Peak MiB': stage.peakMib }),
  }));
}

export const replay: Part = {
  name: 'replay',
  title: 'Cold replay',
  run: ({ scale }) =>
    withStage(async (stage) => {
      await stage.serve();
      const topics: Topics = [];
      for (const [name, partitions] of Object.entries(PARTITIONS)) {
        const topic = `in-${partitions}`;
        topics.push({ name, topic, producer: await stage.archive(topic, partitions, TOPIC_GB * GB * scale) });
      }
      const near = await measure(stage, topics, GET_SECONDS * scale);
      const proxy = await startBucketProxy(stage.minio.endpoint, DELAY_MS);
      const far = await measure(stage, topics, GET_SECONDS * scale, proxy);
      return {
        tables: [tableOf([...near, ...far])],
        method: [
          `A replay reads ${show(TOPIC_GB * scale)} GB of 1 KiB records from offset zero, after the broker has dropped ` +
            'its local copies and caches. One consumer reads the one partition, and four share the hundred in ranges.',
          `Plain GETs take ${GET_BYTES / 2 ** 20} MiB each of the same objects for ${show(GET_SECONDS * scale)} s, and ` +
            "drop the bytes. The SDK is AWS's, with the broker's settings. The store is the broker's own use of it, " +
            'which reads a body straight into place.',
          `The ${DELAY_MS} ms come from a proxy that plain GETs pass too. The target there is 80% of 80%.`,
          `Figures are medians of ${ROUNDS} alternating rounds. The consumers' CPU is not in the broker's rows, and ` +
            "the proxy's is in the plain rows.",
        ],
      };
    }),
};
