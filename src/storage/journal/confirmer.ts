import type { Cancel, Clock } from '../../system/clock.ts';
import type { Journal } from './journal.ts';

export const QUIET_MS = 100;

/**
 * Damage to a flush shows only by a later one. So when appends pause, this has an empty frame follow the last, or an
 * acknowledged flush that rots would pass for one that was torn.
 */
export class Confirmer {
  readonly #journal: Journal;
  readonly #clock: Clock;
  readonly #confirm: () => void;
  #cancelTimer: Cancel | undefined;

  constructor(journal: Journal, clock: Clock, confirm: () => void) {
    this.#journal = journal;
    this.#clock = clock;
    this.#confirm = confirm;
  }

  /** Says that something was appended. One timer serves a whole burst. */
  wake(): void {
    if (!this.#cancelTimer) this.#waitFrom(this.#journal.end);
  }

  stop(): void {
    this.#cancelTimer?.();
  }

  #waitFrom(end: number): void {
    this.#cancelTimer = this.#clock.after(QUIET_MS, () => {
      this.#cancelTimer = undefined;
      if (this.#journal.end === end) this.#confirm();
      else this.wake();
    });
  }
}
