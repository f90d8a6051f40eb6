import { during } from '../cluster/stage.ts';
import { cpuSeconds } from '../proc.ts';
import { GB, MB } from '../stats.ts';
import { middle, type Round } from '../rounds.ts';
import type { Stage } from './stage.ts';

export const RATE = 'MB/s';

/** Times work that returns the bytes that it moved. `pid` is the process that talks to the bucket. */
export async function timeTransfer({ minio }: Stage, pid: number, work: () => Promise<number>): Promise<Round> {
  let sizeBytes = 0;
  const meters = { own: () => cpuSeconds(pid), minio: () => cpuSeconds(minio.pid) };
  const used = await during(meters, async () => (sizeBytes = await work()));
  const gb = sizeBytes / GB;
  return { [RATE]: sizeBytes / MB / used.seconds, 'CPU s/GB': used.own / gb, 'MinIO CPU s/GB': used.minio / gb };
}

/** The highest median rate of the entrants that are plain. */
export function bestPlain(rounds: Record<string, Round[]>, prefix = 'Plain'): number {
  const plain = Object.entries(rounds).filter(([name]) => name.startsWith(prefix));
  return Math.max(...plain.map(([, each]) => middle(each, RATE)));
}
