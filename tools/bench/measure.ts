import { execFile } from 'node:child_process';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { messageOf } from '../../src/system/errors.ts';
import type { Contender } from './contenders.ts';
import type { Limits } from './generator/producer.ts';
import type { Load, Session } from './loads/load.ts';
import type { Options } from './options.ts';
import { ageSeconds, cpuSeconds, residentMib } from './proc.ts';
import { figuresOf, MB, Tally, type Figures } from './stats.ts';

/** The warm-up runs at full speed for part of each second, so that it lasts its time without filling the disk. */
export const WARM_SECOND: Limits = { seconds: 1, sizeBytes: 500 * MB };

const IDLE_MS = 1000;
const QUIET = { windowMs: 200, cpuSeconds: 0.025, maxWindows: 25 };
const STALL_SECONDS = 120;

export interface Measurement {
  startSeconds: number;
  idleMib: number;
  /** Over the broker's whole life, set-up and warm-up included. */
  peakMib: number;
  rounds: Figures[];
}

/** The most that one broker is given to store. */
export function maxStoredBytes({ warm, rounds, roundMb }: Options): number {
  return warm * WARM_SECOND.sizeBytes + rounds * roundMb * MB;
}

export async function syncDisk(): Promise<void> {
  await promisify(execFile)('sync', ['-f', tmpdir()]);
}

/** Waits out the work that a broker put off, and returns its CPU time as of then. */
async function cpuOnceQuiet(pid: number): Promise<number> {
  let used = cpuSeconds(pid);
  for (let window = 0; window < QUIET.maxWindows; window++) {
    await sleep(QUIET.windowMs);
    const before = used;
    used = cpuSeconds(pid);
    if (used - before < QUIET.cpuSeconds) break;
  }
  return used;
}

async function unlessStalled<T>(work: Promise<T>, expectedSeconds: number): Promise<T> {
  let timer: NodeJS.Timeout | undefined;
  const seconds = expectedSeconds + STALL_SECONDS;
  const stalled = new Promise<never>((_, reject) => {
    timer = setTimeout(() => reject(new Error(`the broker had not finished after ${seconds} s`)), seconds * 1000);
  });
  return Promise.race([work, stalled]).finally(() => clearTimeout(timer));
}

async function warmUp(session: Session, seconds: number): Promise<void> {
  const endMs = performance.now() + seconds * 1000;
  for (let second = 0; second < seconds && performance.now() < endMs; second++) {
    await session.reset?.();
    await Promise.all([session.run(WARM_SECOND, new Tally()), sleep(1000)]);
  }
}

async function runRound(session: Session, pid: number, limits: Limits): Promise<Figures> {
  await session.reset?.();
  await cpuOnceQuiet(pid);
  await syncDisk();

  const tally = new Tally();
  const before = { broker: cpuSeconds(pid), generator: cpuSeconds(process.pid), ms: performance.now() };
  await session.run(limits, tally);
  const seconds = (performance.now() - before.ms) / 1000;
  const generatorCpuSeconds = cpuSeconds(process.pid) - before.generator;
  const brokerCpuSeconds = (await cpuOnceQuiet(pid)) - before.broker;
  await session.verify();
  return figuresOf(tally, { seconds, brokerCpuSeconds, generatorCpuSeconds });
}

/** Runs one load on a fresh broker. */
export async function measure(load: Load, contender: Contender, options: Options): Promise<Measurement> {
  const limits = { seconds: options.seconds, sizeBytes: options.roundMb * MB };
  // The last broker's dirty pages and deletions are not this one's to pay for.
  await syncDisk();
  const profileDir = options.profile && join(options.profile, load.name);
  const broker = await contender.start({ usesS3: load.usesS3, profileDir });
  let session: Session | undefined;
  try {
    const startSeconds = ageSeconds(broker.pid);
    await sleep(IDLE_MS);
    const idleMib = residentMib(broker.pid).now;
    session = await unlessStalled(load.open(broker, limits.sizeBytes), 0);
    await unlessStalled(warmUp(session, options.warm), options.warm);
    const rounds: Figures[] = [];
    while (rounds.length < options.rounds) {
      rounds.push(await unlessStalled(runRound(session, broker.pid, limits), limits.seconds));
    }
    return { startSeconds, idleMib, peakMib: residentMib(broker.pid).peak, rounds };
  } catch (error) {
    // A broker that died has its last words still in the pipe.
    await sleep(100);
    throw new Error(`${messageOf(error)}\nThe broker's last output:\n${broker.output().slice(-2000)}`, {
      cause: error,
    });
  } finally {
    session?.close?.();
    await unlessStalled(broker.stop(), 0);
  }
}
