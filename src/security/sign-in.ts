import type { Logger } from 'pino';
import { SCRAM_MECHANISMS } from '../protocol/scram.ts';
import { sleep, type Clock } from '../system/clock.ts';
import { isFailure } from '../system/errors.ts';
import { LogRation } from '../system/log-ration.ts';
import type { CheckQueue } from './check-queue.ts';
import { Refused, type CheckToken, type Identity } from './identity.ts';
import { Passwords } from './passwords.ts';
import { oauthBearer, plain, scram, type Mechanism } from './sasl/mechanisms.ts';
import type { Users } from './users.ts';

/** As Kafka's `connection.failed.authentication.delay.ms`. Counted from the start, it also hides how long a check took. */
export const FAILURE_DELAY_MS = 100;
/** A century. The Java client counts a lifetime in nanoseconds, which a much longer one would overflow. */
const MAX_LIFETIME_MS = 36_500 * 86_400_000;

export interface SignInParts {
  users: Users;
  queue: CheckQueue;
  checkToken: CheckToken | undefined;
  /** How long a connection may go without signing in again. */
  lifetimeMs: number | undefined;
  clock: Clock;
  logger: Logger;
}

/** Checks who a client is, on any port. A check that cannot be made just now fails as `unavailable`. */
export class SignIn {
  /** Those that can work, by name. Each call begins one sign-in for a client at that address. */
  readonly mechanisms = new Map<string, (host: string) => Mechanism>();
  readonly #parts: SignInParts;
  readonly #passwords: Passwords;
  /** How to close the connections that signed in by password, by user. */
  readonly #hangUps = new Map<string, Set<() => void>>();
  readonly #failures = new LogRation({ periodMs: 60_000, lines: 20 });

  constructor(parts: SignInParts) {
    const { users, queue, checkToken } = (this.#parts = parts);
    this.#passwords = new Passwords(users, queue);
    this.mechanisms.set('PLAIN', (host) => plain(this.#passwords, host));
    for (const name of SCRAM_MECHANISMS) this.mechanisms.set(name, () => scram(users, name));
    if (checkToken) this.mechanisms.set('OAUTHBEARER', (host) => oauthBearer(checkToken, host));
    users.onRevoked((name) => this.#hangUps.get(name)?.forEach((hangUp) => hangUp()));
  }

  /** The principal, or nothing after a delay and a line in the log. `host` is the client's address. */
  async byPassword(name: string, password: string | Buffer, host: string): Promise<string | undefined> {
    return (await this.attempt('a password', host, () => this.#passwords.check(name, password, host)))?.principal;
  }

  /** As `byPassword`. */
  async byToken(token: string, host: string): Promise<string | undefined> {
    const { checkToken = () => Promise.reject(new Refused('--oauth-jwks is not set')) } = this.#parts;
    return (await this.attempt('a token', host, () => checkToken(token, host)))?.principal;
  }

  /** Gives nothing if the check throws Refused. */
  async attempt<Result>(how: string, host: string, check: () => Promise<Result>): Promise<Result | undefined> {
    const { clock } = this.#parts;
    const startMs = clock.now();
    try {
      return await check();
    } catch (error) {
      if (!(error instanceof Refused) && !isFailure(error, 'unavailable')) throw error;
      this.#log(how, host, error.message);
      await sleep(clock, startMs + FAILURE_DELAY_MS - clock.now());
      if (error instanceof Refused) return undefined;
      throw error;
    }
  }

  /** The longest that any session lasts, or 0 for no limit. */
  get lifetimeMs(): number {
    return this.#parts.lifetimeMs ?? 0;
  }

  /** Of a session that begins now. As on the wire, a lifetime of 0 means that it has no end. */
  termOf({ expiresAtMs = Infinity }: Identity): { lifetimeMs: number; expiresAtMs?: number } {
    const nowMs = this.#parts.clock.now();
    const leftMs = Math.min(this.#parts.lifetimeMs ?? Infinity, expiresAtMs - nowMs);
    if (leftMs > MAX_LIFETIME_MS) return { lifetimeMs: 0 };
    return { lifetimeMs: Math.max(1, Math.floor(leftMs)), expiresAtMs: nowMs + leftMs };
  }

  /** Calls `hangUp` when the user's password is changed or removed, unless `signal` has aborted by then. */
  watch(name: string, signal: AbortSignal, hangUp: () => void): void {
    if (signal.aborted) return;
    const all = this.#hangUps.get(name) ?? new Set();
    this.#hangUps.set(name, all.add(hangUp));
    signal.addEventListener('abort', () => {
      all.delete(hangUp);
      if (all.size === 0) this.#hangUps.delete(name);
    });
  }

  #log(how: string, client: string, reason: string): void {
    const { clock, logger } = this.#parts;
    this.#failures.offer(clock, {}, (leftOut) => {
      if (leftOut) logger.warn(`${leftOut} more sign-ins failed, and were not logged`);
      logger.warn({ client }, `Sign-in by ${how} failed: ${reason}`);
    });
  }
}
