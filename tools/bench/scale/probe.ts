import { fork } from 'node:child_process';
import { once } from 'node:events';
import { timeMs, type Row } from '../part.ts';
import { cpuSeconds } from '../proc.ts';
import { spread } from '../rounds.ts';

export interface Cost {
  seconds: number;
  cpuSeconds: number;
  /** The longest that another client waited for a trivial request. */
  stallMs: number;
}

export type Watch = (work: () => Promise<unknown>) => Promise<Cost>;

/** The other client is a process of its own, so that the generator's work does not pass for the broker's. */
export async function withProbe<Result>(
  { address, pid }: { address: string; pid: number },
  use: (watch: Watch) => Promise<Result>,
): Promise<Result> {
  const child = fork(new URL('pinger.ts', import.meta.url), [address]);
  const ended = once(child, 'exit').then(() => Promise.reject(new Error('the probe has lost its connection')));
  ended.catch(() => {});
  const answer = async () => (await Promise.race([once(child, 'message'), ended]))[0] as number;
  const longestMs = () => (child.send(''), answer());
  try {
    await answer();
    return await use(async (work) => {
      await longestMs();
      const before = cpuSeconds(pid);
      const seconds = (await timeMs(work)) / 1000;
      return { seconds, cpuSeconds: cpuSeconds(pid) - before, stallMs: await longestMs() };
    });
  } finally {
    child.kill();
  }
}

export function costRow(operation: string, costs: Cost[]): Row {
  const of = (field: keyof Cost) => spread(costs.map((cost) => cost[field]));
  return {
    Operation: operation,
    Seconds: of('seconds'),
    'CPU s': of('cpuSeconds'),
    'Longest stall, ms': of('stallMs'),
  };
}
