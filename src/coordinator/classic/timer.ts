import type { Cancel, Clock } from '../../system/clock.ts';

/** At most one action to come: setting it again replaces the last. */
export class Timer {
  readonly #clock: Clock;
  #cancel: Cancel | undefined;

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  set(delayMs: number, action: () => void): void {
    this.cancel();
    this.#cancel = this.#clock.after(delayMs, action);
  }

  cancel(): void {
    this.#cancel?.();
    this.#cancel = undefined;
  }
}
