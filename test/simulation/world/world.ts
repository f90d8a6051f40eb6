import { crc32c } from '../../../src/protocol/crc32c.ts';
import { deferred } from '../../../src/system/signal.ts';
import { Dice } from './dice.ts';
import { Faults } from './faults.ts';
import { Scheduler } from './scheduler.ts';

/** What all the machines of a seed share, apart from their bucket: time, chance and the record of what happened. */
export class World {
  readonly clock = new Scheduler();
  readonly dice: Dice;
  readonly faults: Faults;
  readonly counts: Record<string, number> = {};
  /** Rejects at the first broken promise. */
  readonly broken = deferred<never>();
  /** Whether bytes have been damaged that have no other copy. Errors are then right, and wrong bytes still are not. */
  hasLastingDamage = false;
  readonly #trace: string[] = [];
  readonly #startMs = this.clock.now();
  #serial = 0;
  #isDamaged = false;

  constructor(seed: number) {
    this.dice = new Dice(seed);
    this.faults = new Faults(this.dice, (fault) => this.happened(fault));
  }

  get trace(): readonly string[] {
    return this.#trace;
  }

  /** Of the trace, but for the log, whose repeats the broker holds back by real time. */
  get digest(): number {
    return crc32c(Buffer.from(this.#trace.filter((line) => !line.includes(' logs ')).join('\n')));
  }

  get mayMeetDamage(): boolean {
    return this.#isDamaged || this.hasLastingDamage;
  }

  /** Rises with every call. It names things, and orders them. */
  next(): number {
    return ++this.#serial;
  }

  note(what: string): void {
    this.#trace.push(`${this.clock.now() - this.#startMs} ${what}`);
  }

  count(name: string, amount = 1): void {
    this.counts[name] = (this.counts[name] ?? 0) + amount;
  }

  happened(name: string): void {
    this.note(`== ${name}`);
    this.count(name);
    this.#isDamaged ||= /flipped|short/.test(name);
  }

  /** Ends the seed, even if the caller swallows errors. */
  fail(error: unknown): void {
    this.note(`!! ${error}`);
    this.broken.reject(error);
  }

  /** Work that no one waits for. */
  spawn(work: Promise<unknown>): Promise<unknown> {
    return work.catch((error) => this.fail(error));
  }
}
