import type { Logger } from 'pino';
import type { Cancel, Clock } from './clock.ts';
import { messageOf, VarveError } from './errors.ts';
import type { Tally } from './tally.ts';

const FIRST_RETRY_MS = 250;
const LAST_RETRY_MS = 30_000;

interface TaskParts {
  clock: Clock;
  logger: Logger;
  maxRetryMs?: number;
  tally?: Tally;
}

/** Runs one step at a time while there is work. After a failure it says why, and tries again at growing intervals. */
export class BackgroundTask {
  readonly #name: string;
  readonly #step: () => Promise<boolean>;
  readonly #clock: Clock;
  readonly #logger: Logger;
  readonly #maxRetryMs: number;
  readonly #failures: Tally['taskFailures'] | undefined;
  #current: Promise<void> | undefined;
  #looping: Promise<void> | undefined;
  #wanted = false;
  #stopped = false;
  #retryMs = 0;
  #cancelRetry: Cancel | undefined;

  /** `step` resolves with whether it found work. */
  constructor(name: string, step: () => Promise<boolean>, parts: TaskParts) {
    const { clock, logger, tally, maxRetryMs = LAST_RETRY_MS } = parts;
    this.#failures = tally?.taskFailures;
    this.#failures?.add(name, 0);
    this.#maxRetryMs = maxRetryMs;
    this.#name = name;
    this.#step = step;
    this.#clock = clock;
    this.#logger = logger;
  }

  get isStopped(): boolean {
    return this.#stopped;
  }

  /** Says that there may be work. It does not cut a wait after a failure short. */
  wake(): void {
    this.#wanted = true;
    if (!this.#looping && !this.#cancelRetry && !this.#stopped) this.#looping = this.#loop();
  }

  /** Takes steps at once until `isDone`, and fails with the first that fails. */
  async runUntil(isDone: () => boolean | Promise<boolean>): Promise<void> {
    while (!(await isDone())) {
      if (this.#stopped) throw new VarveError('unavailable', 'The broker is stopping.');
      await this.#takeStep().finally(() => this.wake());
    }
  }

  /** Resolves once it has no work left, or waits to try again. */
  async idle(): Promise<void> {
    await this.#looping;
  }

  /** Resolves once the step in progress has ended. */
  async stop(): Promise<void> {
    this.#stopped = true;
    this.#cancelRetry?.();
    await this.#current?.catch(() => {});
  }

  #takeStep(): Promise<void> {
    return (this.#current ??= this.#attempt().finally(() => (this.#current = undefined)));
  }

  async #attempt(): Promise<void> {
    this.#wanted = false;
    this.#cancelRetry?.();
    this.#cancelRetry = undefined;
    try {
      if (await this.#step()) this.#wanted = true;
      if (this.#retryMs > 0) this.#logger.info(`${this.#name} works again`);
      this.#retryMs = 0;
    } catch (error) {
      if (!this.#stopped) this.#retryLater(error);
      throw error;
    }
  }

  #retryLater(error: unknown): void {
    this.#failures?.add(this.#name);
    this.#retryMs = Math.min(Math.max(2 * this.#retryMs, FIRST_RETRY_MS), this.#maxRetryMs);
    const details = { retryMs: this.#retryMs, err: error instanceof VarveError ? undefined : error };
    this.#logger.error(details, `${this.#name} failed, and will be tried again. ${messageOf(error)}`);
    this.#cancelRetry = this.#clock.after(this.#retryMs, () => {
      this.#cancelRetry = undefined;
      this.wake();
    });
  }

  async #loop(): Promise<void> {
    while (this.#wanted && !this.#stopped && !this.#cancelRetry) await this.#takeStep().catch(() => {});
    this.#looping = undefined;
  }
}
