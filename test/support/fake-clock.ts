import type { Cancel, Clock } from '../../src/system/clock.ts';

interface Timer {
  dueAt: number;
  action: () => void;
}

/** A clock that moves only when it is told to. */
export class FakeClock implements Clock {
  readonly #timers = new Set<Timer>();
  #now: number;

  constructor(startAt = Date.UTC(2024, 0, 1)) {
    this.#now = startAt;
  }

  /** How many timers have neither fired nor been cancelled. */
  get timerCount(): number {
    return this.#timers.size;
  }

  now(): number {
    return this.#now;
  }

  after(delayMs: number, action: () => void): Cancel {
    const timer = { dueAt: this.#now + Math.max(delayMs, 0), action };
    this.#timers.add(timer);
    return () => void this.#timers.delete(timer);
  }

  /** As for a machine that was suspended: the timers that fell due fire at the next `advance`, late and once. */
  skip(ms: number): void {
    this.#now += ms;
  }

  /** Fires the timers that fall due, in order and each at its own time, including those that they set. */
  advance(ms: number): void {
    const end = this.#now + ms;
    for (let timer = this.#firstDue(end); timer; timer = this.#firstDue(end)) {
      this.#timers.delete(timer);
      this.#now = Math.max(this.#now, timer.dueAt);
      timer.action();
    }
    this.#now = end;
  }

  #firstDue(end: number): Timer | undefined {
    let first: Timer | undefined;
    for (const timer of this.#timers) {
      if (timer.dueAt <= end && (!first || timer.dueAt < first.dueAt)) first = timer;
    }
    return first;
  }
}
