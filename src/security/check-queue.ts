import { VarveError } from '../system/errors.ts';
import { deferred, type Deferred } from '../system/signal.ts';

export const MAX_WAITING_CHECKS = 1024;

/**
 * Passwords are hashed and signatures checked in Node's four threads, which also write the journal. So one check runs
 * at a time, and the clients' addresses take turns: a flood from one of them delays the others by one check each.
 */
export class CheckQueue {
  /** In the order of their turns. */
  readonly #byHost = new Map<string, Deferred<void>[]>();
  #waitingCount = 0;
  #isBusy = false;

  /** Fails as `unavailable` if too many wait. */
  async run<Result>(host: string, check: () => Promise<Result>): Promise<Result> {
    if (this.#isBusy) await this.#wait(host);
    this.#isBusy = true;
    try {
      return await check();
    } finally {
      this.#passOn();
    }
  }

  #wait(host: string): Promise<void> {
    const turn = deferred<void>();
    const line = this.#byHost.get(host) ?? [];
    line.push(turn);
    this.#byHost.set(host, line);
    if (++this.#waitingCount > MAX_WAITING_CHECKS) {
      const [longest] = [...this.#byHost].reduce((a, b) => (a[1].length > b[1].length ? a : b));
      this.#take(longest, -1).reject(new VarveError('unavailable', 'Too many sign-ins wait. Try again.'));
    }
    return turn.promise;
  }

  #passOn(): void {
    const [host] = this.#byHost.keys();
    if (host === undefined) this.#isBusy = false;
    else this.#take(host, 0).resolve();
  }

  /** The host goes to the back. */
  #take(host: string, index: number): Deferred<void> {
    const line = this.#byHost.get(host)!;
    const [turn] = line.splice(index, 1);
    this.#waitingCount--;
    this.#byHost.delete(host);
    if (line.length > 0) this.#byHost.set(host, line);
    return turn!;
  }
}
