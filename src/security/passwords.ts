import { createHmac, randomBytes, timingSafeEqual } from 'node:crypto';
import { LRUCache } from 'lru-cache';
import { keysOf, saltPassword } from '../protocol/scram.ts';
import { excerpt } from '../system/format.ts';
import type { CheckQueue } from './check-queue.ts';
import { Refused, type Identity } from './identity.ts';
import { principalOf } from './principal.ts';
import { canBePassword, type Users } from './users.ts';
import type { Verifier } from './verifier.ts';

const MAX_REMEMBERED = 10_000;

/** The last step of every check of a password. It may have been changed since the first. */
export function confirmPassword(users: Users, name: string, verifier: Verifier, storedKey: Buffer): Identity {
  const isMatch = timingSafeEqual(storedKey, verifier.storedKey);
  if (users.holds(name, verifier) && isMatch) return { name, principal: principalOf(name), verifier };
  // People type passwords where names belong.
  throw new Refused(users.get(name) ? `wrong password for ${excerpt(name)}` : 'no such user');
}

/** Checks passwords that arrive whole, by PLAIN or over HTTP, against the SCRAM verifiers. */
export class Passwords {
  readonly #users: Users;
  readonly #queue: CheckQueue;
  readonly #key = randomBytes(32);
  /** Keyed digests of recent successes. Each covers the verifier, so none outlives a change of password. */
  readonly #remembered = new LRUCache<string, true>({ max: MAX_REMEMBERED });

  constructor(users: Users, queue: CheckQueue) {
    this.#users = users;
    this.#queue = queue;
  }

  async check(name: string, password: string | Buffer, host: string): Promise<Identity> {
    if (!canBePassword(password)) throw new Refused('a password that nobody can have');
    const mechanism = this.#users.get(name)?.credentials[0]?.mechanism ?? 'SCRAM-SHA-256';
    const verifier = this.#users.verifierOf(name, mechanism);
    const digest = createHmac('sha256', this.#key).update(verifier.storedKey).update(password).digest('base64');
    const { storedKey } = this.#remembered.get(digest)
      ? verifier
      : keysOf(mechanism, await this.#queue.run(host, () => saltPassword(mechanism, password, verifier)));
    const identity = confirmPassword(this.#users, name, verifier, storedKey);
    this.#remembered.set(digest, true);
    return identity;
  }
}
