import type { Logger } from 'pino';
import type { Clock } from './clock.ts';

const QUIET_MS = 10_000;
const MAX_MESSAGES = 64;

/** For what anyone on the network can cause. Each message is logged once in a while, with how often it was left out. */
export class RareWarnings {
  readonly #parts: { logger: Logger; clock: Clock };
  readonly #seen = new Map<string, { loggedAtMs: number; leftOut: number }>();

  constructor(parts: { logger: Logger; clock: Clock }) {
    this.#parts = parts;
  }

  warn(fields: object, message: string): void {
    const { logger, clock } = this.#parts;
    const key = this.#seen.has(message) || this.#seen.size < MAX_MESSAGES ? message : '';
    const last = this.#seen.get(key);
    if (last && clock.now() - last.loggedAtMs < QUIET_MS) return void last.leftOut++;
    logger.warn({ ...fields, leftOut: last?.leftOut || undefined }, message);
    this.#seen.set(key, { loggedAtMs: clock.now(), leftOut: 0 });
  }
}
