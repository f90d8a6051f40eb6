import type { Socket } from 'node:net';
import type { Session } from '../../security/session.ts';
import type { Account } from './memory-budget.ts';

/** To make progress, a client sends or takes this part of the memory that it holds. */
const PROGRESS_SHARE = 1 / 16;

/** What the doorkeeper needs to know of a connection. */
export interface Guest {
  readonly socket: Socket;
  readonly session: Session;
  readonly account: Account;
  /** Another gateway keeps its connection however idle, or its next request would fail. */
  readonly isGateway: boolean;
  /** Received and sent so far. */
  readonly movedBytes: number;
  /**
   * Why it holds memory: the `client` has yet to send or to read, a Fetch waits for `records`, the `broker` is at work
   * or holds the connection back, or it waits for `memory`.
   */
  readonly waitsFor: 'nothing' | 'client' | 'records' | 'broker' | 'memory';
}

/** One connection, from when it is accepted. Its times are counted in sweeps, which a busy broker makes longer. */
export class Visit {
  readonly host: string;
  /** None during a TLS handshake. */
  guest: Guest | undefined;
  waitsFor: Guest['waitsFor'] = 'nothing';
  age = 0;
  /** Since a byte last moved, or a request was last under way. */
  idle = 0;
  /** Since it last made progress in what it waits for. */
  stalled = 0;
  readonly #accepted: Socket;
  readonly #onLeft: () => void;
  #movedBytes = 0;
  #progressBytes = 0;

  constructor(accepted: Socket, host: string, onLeft: () => void) {
    this.host = host;
    this.#accepted = accepted;
    this.#onLeft = onLeft;
    accepted.once('close', () => this.guest ?? onLeft());
  }

  get socket(): Socket {
    return this.guest?.socket ?? this.#accepted;
  }

  get heldBytes(): number {
    return this.guest?.account.sizeBytes ?? 0;
  }

  /** Whether it has moved far more than it holds now. Such a client has more likely paused than stopped. */
  get isProven(): boolean {
    return this.#movedBytes * PROGRESS_SHARE > this.heldBytes;
  }

  get isSignedIn(): boolean {
    return this.guest?.session.principal !== undefined;
  }

  /** The guest may have taken the accepted socket's place. */
  attach(guest: Guest): void {
    this.guest = guest;
    guest.socket.once('close', this.#onLeft);
  }

  observe(): void {
    this.age++;
    if (!this.guest) return;
    const { movedBytes, waitsFor } = this.guest;
    const isServed = waitsFor !== 'nothing' && waitsFor !== 'client';
    this.idle = movedBytes !== this.#movedBytes || isServed ? 0 : this.idle + 1;
    this.#movedBytes = movedBytes;
    // A request that has come and gone counts for a Fetch, whose memory is far more than its bytes.
    const enoughBytes = waitsFor === 'client' ? this.heldBytes * PROGRESS_SHARE : 0;
    const hasProgress = movedBytes - this.#progressBytes > enoughBytes || waitsFor !== this.waitsFor;
    this.waitsFor = waitsFor;
    if (hasProgress || waitsFor === 'nothing') [this.stalled, this.#progressBytes] = [0, movedBytes];
    else this.stalled++;
  }
}
