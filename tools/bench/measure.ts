import { execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { messageOf } from '../../src/system/errors.ts';
import type { Contender, Running } from './contenders.ts';
import type { Limits } from './generator/producer.ts';
import type { Load, Session } from './loads/load.ts';
import type { Options } from './options.ts';
import { ageSeconds, cpuSeconds, residentMib } from './proc.ts';
import { figuresOf, MB, Tally, type Figures } from './stats.ts';

/** The warm-up runs at full speed for part of each second, so that it lasts its time without filling the disk. */
export const WARM_SECOND: Limits = { seconds: 1, sizeBytes: 300 * MB };
/** Of the warm-up, for a load whose brokers have run another of its family. */
export const LATER_WARM_SHARE = 1 / 5;

const IDLE_MS = 1000;
const QUIET = { windowMs: 100, cpuSeconds: 0.025, maxWindows: 10 };
const STALL_SECONDS = 120;

export interface Measurement {
  startSeconds: number;
  idleMib: number;
  /** Over the broker's whole life, set-up and warm-up included. */
  peakMib: number;
  rounds: Figures[];
}

/** The most that the brokers of a family are given to store. Only two of its loads come near their limits. */
export function maxStoredBytes({ warm, rounds, roundMb, brokers }: Options): number {
  return brokers.length * (warm * WARM_SECOND.sizeBytes + 2 * rounds * roundMb * MB);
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
    await session.prepare?.();
    await Promise.all([session.run(WARM_SECOND, new Tally()), sleep(1000)]);
  }
}

async function runRound(session: Session, pid: number, limits: Limits): Promise<Figures> {
  await session.prepare?.().then(() => cpuOnceQuiet(pid));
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

/** A broker for one family of loads. */
export class Entrant {
  readonly contender: Contender;
  readonly #broker: Running;
  readonly #isFrozen: boolean;
  readonly #startSeconds: number;
  #idleMib = 0;
  #session: Session | undefined;
  #rounds: Figures[] = [];

  static async start(contender: Contender, load: Load, { profile }: Options): Promise<Entrant> {
    // The last broker's dirty pages and deletions are not this one's to pay for.
    await syncDisk();
    const broker = await contender.start({ ...load, profileDir: profile && join(profile, load.family ?? load.name) });
    const entrant = new Entrant(contender, broker, load);
    await entrant.#take(() => sleep(IDLE_MS), 0);
    entrant.#idleMib = residentMib(broker.pid).now;
    return entrant;
  }

  private constructor(contender: Contender, broker: Running, { keepsSessions }: Load) {
    this.contender = contender;
    this.#isFrozen = Boolean(contender.isFrozen) && !keepsSessions;
    this.#broker = broker;
    this.#startSeconds = ageSeconds(broker.pid);
  }

  get measurement(): Measurement {
    const peakMib = residentMib(this.#broker.pid).peak;
    return { startSeconds: this.#startSeconds, idleMib: this.#idleMib, peakMib, rounds: this.#rounds };
  }

  /** Sets a load up, and warms it. */
  prepare(load: Load, { warm, roundMb }: Options): Promise<void> {
    const seconds = Math.min(this.#session ? Math.ceil(warm * LATER_WARM_SHARE) : warm, load.maxWarmSeconds ?? warm);
    this.#session?.close?.();
    this.#rounds = [];
    return this.#take(async () => {
      await warmUp((this.#session = await load.open(this.#broker, roundMb * MB)), seconds);
      await cpuOnceQuiet(this.#broker.pid);
    }, seconds);
  }

  async runRound({ seconds, roundMb }: Options): Promise<void> {
    const limits = { seconds, sizeBytes: roundMb * MB };
    this.#rounds.push(await this.#take(() => runRound(this.#session!, this.#broker.pid, limits), seconds));
  }

  async stop(): Promise<void> {
    this.#session?.close?.();
    this.#signal('SIGCONT');
    await unlessStalled(this.#broker.stop(), 0);
  }

  async #take<T>(turn: () => Promise<T>, expectedSeconds: number): Promise<T> {
    this.#signal('SIGCONT');
    try {
      return await unlessStalled(turn(), expectedSeconds);
    } catch (error) {
      // A broker that died has its last words still in the pipe.
      await sleep(100);
      const output = this.#broker.output().slice(-2000);
      throw new Error(`${messageOf(error)}\nThe last output of ${this.contender.label}:\n${output}`, { cause: error });
    } finally {
      this.#signal('SIGSTOP');
    }
  }

  #signal(signal: NodeJS.Signals): void {
    if (this.#isFrozen && existsSync(`/proc/${this.#broker.pid}`)) process.kill(this.#broker.pid, signal);
  }
}
