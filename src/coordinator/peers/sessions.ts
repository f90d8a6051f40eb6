import type { Placement } from '../../storage/placement.ts';
import { answerGreeting, isSame, type Greeted } from './proof.ts';

/** A connection on which another gateway has proved itself. */
export interface Session {
  /**
   * False once its caller may have sent the same markers another way: on a newer connection, or to another gateway
   * that led the partition for a while. One that still arrived here could end the producer's next transaction.
   */
  isCurrent(): boolean;
}

/** Knows which of the connections to this gateway come from its peers. Any object may stand for a connection. */
export class PeerSessions {
  readonly #placement: Placement;
  readonly #greeted = new WeakMap<object, Greeted>();
  readonly #sessions = new WeakMap<object, Session>();
  /** By node id and lane, and only those since the placement last changed. */
  readonly #newest = new Map<string, Session>();

  constructor(placement: Placement) {
    this.#placement = placement;
    placement.onChanged(() => this.#newest.clear());
  }

  of(connection: object): Session | undefined {
    return this.#sessions.get(connection);
  }

  /** Takes either round of the proof. Returns the answer, or nothing to refuse. */
  authenticate(connection: object, bytes: Buffer): Buffer | undefined {
    const { secret, self } = this.#placement;
    if (secret === undefined || this.#sessions.has(connection)) return undefined;
    const greeted = this.#greeted.get(connection);
    if (!greeted) {
      const fresh = answerGreeting(secret, self.id, bytes);
      if (fresh) this.#greeted.set(connection, fresh);
      return fresh?.answer;
    }
    this.#greeted.delete(connection);
    if (!isSame(bytes, greeted.expected)) return undefined;
    const key = `${greeted.nodeId} ${greeted.lane}`;
    const session: Session = { isCurrent: () => this.#newest.get(key) === session };
    this.#newest.set(key, session);
    this.#sessions.set(connection, session);
    return Buffer.alloc(0);
  }
}
