import type { Cancel, Clock } from '../../system/clock.ts';

/** At most one action to come for each member. */
export class MemberTimers {
  readonly #clock: Clock;
  readonly #byMember = new Map<string, Cancel>();

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  has(memberId: string): boolean {
    return this.#byMember.has(memberId);
  }

  set(memberId: string, delayMs: number, action: () => void): void {
    this.cancel(memberId);
    this.#byMember.set(memberId, this.#clock.after(delayMs, action));
  }

  cancel(memberId: string): void {
    this.#byMember.get(memberId)?.();
    this.#byMember.delete(memberId);
  }
}
