import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync } from 'node:fs';
import { constants, setPriority } from 'node:os';
import { text } from 'node:stream/consumers';
import { VARVE_MAIN } from '../../services/varve.ts';
import { openPaced, type PacedProducer } from '../generator/paced.ts';
import type { Shape } from '../generator/shape.ts';
import { syncDisk } from '../measure.ts';
import { tableOf, type Part, type Row } from '../part.ts';
import { GB, MB, Tally } from '../stats.ts';
import { show } from '../tables.ts';
import { middle, ROUNDS, summarize, takeTurns, type Round } from '../rounds.ts';
import { withStage, type Stage } from './stage.ts';

const HISTORY_GB = 1.5;
const QUIET_SECONDS = 2;
const SLICE_SECONDS = 0.1;
const REQUESTS_PER_SECOND = 1000;
const P99 = 'Ack p99 ms';
const LIVE: Shape = {
  topic: 'live',
  partitions: 16,
  connections: 1,
  batchesPerRequest: 1,
  recordsPerBatch: 1,
  record: 100,
};

const latencies = (tally: Tally): Round => ({ [P99]: tally.latencyMs(99), 'Ack p50 ms': tally.latencyMs(50) });

function giveWay(pid: number): void {
  for (const thread of readdirSync(`/proc/${pid}/task`)) setPriority(Number(thread), constants.priority.PRIORITY_LOW);
}

/** The replay is a process of its own, so that it does not hold up the clock of the producer. */
async function duringReplay(stage: Stage, live: PacedProducer, records: number, givesWay: boolean): Promise<Round> {
  const command = [process.execPath, VARVE_MAIN, 'replay', 'history', '--from', 'earliest'];
  const args = ['-n', givesWay ? '19' : '0', ...command, '--broker', stage.broker.address];
  const replay = spawn('nice', args, { stdio: ['ignore', 'ignore', 'pipe'] });
  const ended = Promise.all([text(replay.stderr), once(replay, 'close')]);
  const tally = new Tally();
  while (replay.exitCode === null && replay.signalCode === null) await live.run(SLICE_SECONDS, tally);
  const [summary] = await ended;
  const [, count = '', seconds] = /^Replayed ([\d,]+) records .* in ([\d.]+) s/.exec(summary) ?? [];
  if (Number(count.replaceAll(',', '')) !== records)
    throw new Error(`the replay of ${records} records said: ${summary}`);
  return { ...latencies(tally), 'Replay MB/s': (records * 1024) / MB / Number(seconds) };
}

async function measure(stage: Stage, scale: number): Promise<Row[]> {
  await stage.serve();
  const [records] = (await stage.archive('history', 1, HISTORY_GB * GB * scale)).acknowledged;
  const live = await openPaced(stage.broker.address, LIVE, REQUESTS_PER_SECOND);
  await syncDisk();
  await duringReplay(stage, live, records!, false);
  const rows: Row[] = [];
  for (const givesWay of [false, true]) {
    if (givesWay) giveWay(stage.minio.pid);
    const rounds = await takeTurns({
      Quiet: () => live.run(QUIET_SECONDS * scale).then(latencies),
      'During a replay': () => duringReplay(stage, live, records!, givesWay),
    });
    for (const [Broker, each] of Object.entries(rounds)) {
      rows.push({
        ...{ 'MinIO and the consumer': givesWay ? 'At the lowest priority' : 'As equals', Broker, ...summarize(each) },
        'Times the quiet p99': middle(each, P99) / middle(rounds.Quiet!, P99),
        ...(Broker !== 'Quiet' && { Target: 2, 'Peak MiB': stage.peakMib }),
      });
    }
  }
  await live.verify().finally(() => live.close());
  return rows;
}

export const producers: Part = {
  name: 'producers',
  title: 'Producers during a replay',
  run: async ({ scale }) => ({
    tables: [tableOf(await withStage((stage) => measure(stage, scale)))],
    method: [
      `A producer sends ${show(REQUESTS_PER_SECOND)} requests a second by the clock, each timed from when it was due, ` +
        `while \`varve replay\` reads ${show(HISTORY_GB * scale)} GB from the archive as fast as it can.`,
      'MinIO and the consumer share the cores with the broker and the producer. At the lowest priority they take ' +
        'less from them, which is nearer to their having machines of their own.',
      `Figures are medians of ${ROUNDS} alternating rounds.`,
    ],
  }),
};
