import type { Cancel, Clock } from '../../../src/system/clock.ts';

const realImmediate = setImmediate;

interface Event {
  atMs: number;
  action: (() => void) | undefined;
}

/** The only source of time and of order. One event runs at a time, and all that it sets off ends before the next. */
export class Scheduler implements Clock {
  /** Counts events, so it orders what happens within one millisecond too. */
  tick = 0;
  /** The next is last. */
  readonly #events: Event[] = [];
  #nowMs = Date.UTC(2024, 0, 1);

  now(): number {
    return Math.floor(this.#nowMs);
  }

  after(delayMs: number, action: () => void): Cancel {
    const event: Event = { atMs: this.#nowMs + Math.max(delayMs, 0), action };
    this.#events.splice(this.#events.findLastIndex(({ atMs }) => atMs > event.atMs) + 1, 0, event);
    return () => void (event.action = undefined);
  }

  sleep(delayMs: number): Promise<void> {
    return new Promise((resolve) => this.after(delayMs, resolve));
  }

  /** Lets time pass with nothing running, as in a stalled machine. What falls due meanwhile happens late. */
  skip(ms: number): void {
    this.#nowMs += ms;
  }

  /** Runs events until `work` settles. */
  async run<Result>(work: Promise<Result>, maxTicks: number): Promise<Result> {
    let isSettled = false;
    work.catch(() => {}).finally(() => (isSettled = true));
    for (;;) {
      // A tick that is queued from a promise's callback runs once no such callback is left.
      await new Promise((resolve) => (this.tick % 256 === 0 ? realImmediate : process.nextTick)(resolve));
      if (isSettled) return work;
      while (this.#events.length > 0 && !this.#events.at(-1)!.action) this.#events.pop();
      const event = this.#events.pop();
      if (!event) throw new Error('Everything waits, and nothing is left to happen.');
      if (++this.tick > maxTicks) throw new Error(`The run has not ended after ${maxTicks} events.`);
      this.#nowMs = Math.max(this.#nowMs, event.atMs);
      event.action!();
    }
  }
}
