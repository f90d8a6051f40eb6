import { setTimeout as sleep } from 'node:timers/promises';
import type { Connection } from '../../../src/client/connection.ts';
import { batchBaseOffset, batchEndOffset } from '../../../src/protocol/batch.ts';
import { Fetch, ListOffsets } from '../../../src/protocol/generated/messages.ts';
import { startBucketProxy } from '../bucket-proxy.ts';
import { checkCode } from '../generator/checks.ts';
import { TOPIC, withConnection } from '../generator/topic.ts';
import { tableOf, timeMs, type Part } from '../part.ts';
import { show } from '../tables.ts';
import { makeHistory, SEGMENT_RECORDS, segmentOf, timeOf } from './long-history.ts';
import { ROUNDS, summarize, takeTurns, type Round } from '../rounds.ts';
import { withStage, type Stage } from './stage.ts';

const SEGMENT_COUNT = 100_000;
/** For requests that the broker starts beside those that it waits for. */
const SETTLE_MS = 200;
/** A share of the history, and a share of that segment. The last record of one tempts a reader into the next. */
const PLACES = [
  [0.1, 0],
  [0.5, 0.5],
  [0.9, 1],
] as const;

async function fetchAt(connection: Connection, fetchOffset: number): Promise<void> {
  const topics = [{ topic: TOPIC, partitions: [{ partition: 0, fetchOffset, partitionMaxBytes: 2 ** 20 }] }];
  const reply = await connection.call(Fetch, 12, { maxWaitMs: 10_000, minBytes: 1, topics });
  const { errorCode, records } = reply.responses[0]!.partitions[0]!;
  checkCode(errorCode, 'Fetch');
  const isThere = records?.length && batchBaseOffset(records) <= fetchOffset && fetchOffset < batchEndOffset(records);
  if (!isThere) throw new Error(`a Fetch did not begin with offset ${fetchOffset}`);
}

async function fetchByTime(connection: Connection, wanted: number): Promise<void> {
  const topics = [{ name: TOPIC, partitions: [{ partitionIndex: 0, timestamp: timeOf(wanted) }] }];
  const { offset } = (await connection.call(ListOffsets, 5, { replicaId: -1, topics })).topics[0]!.partitions[0]!;
  if (offset !== wanted) throw new Error(`the time of offset ${wanted} led to offset ${offset}`);
  await fetchAt(connection, offset);
}

async function measure(stage: Stage, segmentCount: number): Promise<string> {
  const offsets = PLACES.map(
    ([ofAll, ofOne]) => Math.floor(ofAll * segmentCount) * SEGMENT_RECORDS + Math.floor(ofOne * (SEGMENT_RECORDS - 1)),
  );
  await makeHistory(
    stage,
    segmentCount,
    new Set(offsets.flatMap((offset) => [segmentOf(offset), segmentOf(offset) + 1])),
  );
  const proxy = await startBucketProxy(stage.minio.endpoint, 0);
  await stage.serve(proxy.endpoint);
  const seeker = (seek: typeof fetchAt, left = [...offsets]) =>
    async function (): Promise<Round> {
      await stage.offload(true);
      const [reads, downBytes] = [proxy.readCount, proxy.bytes.down];
      const ms = await timeMs(() => withConnection(stage.broker.address, (each) => seek(each, left.shift()!)));
      await sleep(SETTLE_MS);
      return { Requests: proxy.readCount - reads, ms, 'KiB downloaded': (proxy.bytes.down - downBytes) / 1024 };
    };
  const rounds = await takeTurns({ 'By offset': seeker(fetchAt), 'By time': seeker(fetchByTime) });
  return tableOf(
    Object.entries(rounds).map(([Seek, each]) => ({ Seek, ...summarize(each), Target: 3, 'Peak MiB': stage.peakMib })),
  );
}

export const seek: Part = {
  name: 'seek',
  title: 'The first record of a cold seek',
  async run({ scale }) {
    const segmentCount = Math.ceil(SEGMENT_COUNT * scale);
    return {
      tables: [await withStage((stage) => measure(stage, segmentCount))],
      method: [
        `The catalog has ${show(segmentCount)} archived segments of one partition. The bucket holds only those that ` +
          'are sought, and the one after each. The broker drops its caches before every seek.',
        'A seek by offset is a Fetch of 1 MiB, and one by time is a ListOffsets and then that Fetch. A proxy counts ' +
          `the requests for segments, until ${SETTLE_MS} ms after the reply.`,
        `The ${ROUNDS} seeks go to the first, the middle and the last record of segments that lie far apart.`,
      ],
    };
  },
};
