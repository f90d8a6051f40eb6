import type { Socket } from 'node:net';
import { MAX_READ_BYTES } from '../../protocol/frame-buffer.ts';
import type { Entrance } from '../../security/session.ts';
import type { Limit, Refusals } from '../../system/refusals.ts';
import type { MemoryBudget } from './memory-budget.ts';
import { Visit } from './visit.ts';

const SWEEP_MS = 250;
const SECOND = 1000 / SWEEP_MS;

/** In sweeps. */
export const Patience = {
  signIn: 10 * SECOND,
  /** As Kafka's `connections.max.idle.ms`. */
  idle: 600 * SECOND,
  stalled: 60 * SECOND,
  /** While others wait for memory or for a place. Produce may wait 30 s for the journal through no fault of its own. */
  whenShort: { client: SECOND, records: SECOND, broker: 35 * SECOND, memory: Infinity, nothing: Infinity },
  proven: 10 * SECOND,
} as const;

const MAX_SIGNING_IN = 2000;
/** Closing a connection that holds less frees nothing to speak of. */
const TRIFLE_BYTES = 4096;
const MIN_READ_BYTES = 8192;

export interface ConnectionLimits {
  total: number;
  perAddress: number;
}

/** How much of the patience for it a connection has used up, from 0 to 1. */
function blame({ waitsFor, stalled, isProven }: Visit): number {
  return Math.min(stalled / Math.max(Patience.whenShort[waitsFor], isProven ? Patience.proven : 0), 1);
}

/** Decides which connections come in, and closes those that take a place or memory and make no progress. */
export class Doorkeeper {
  readonly limits: ConnectionLimits;
  /** How much a connection may read before it asks for memory. It shrinks so that all of them can at once. */
  readBytes = MAX_READ_BYTES;
  readonly #budget: MemoryBudget;
  readonly #refusals: Refusals;
  readonly #visits = new Set<Visit>();
  /** Oldest first. One that has signed in stays here until someone looks. */
  readonly #signingIn = new Set<Visit>();
  readonly #byAddress = new Map<string, number>();
  #timer: NodeJS.Timeout | undefined;

  constructor(limits: ConnectionLimits, budget: MemoryBudget, refusals: Refusals) {
    this.limits = limits;
    this.#budget = budget;
    this.#refusals = refusals;
    budget.onOverdrawn = () => this.#free(budget.keptBytes - 0.9 * budget.limitBytes, () => true);
  }

  get count(): number {
    return this.#visits.size;
  }

  get signingInCount(): number {
    for (const visit of this.#signingIn) if (visit.isSignedIn) this.#signingIn.delete(visit);
    return this.#signingIn.size;
  }

  /** Closes the socket if there is no place for it. */
  admit(accepted: Socket, { usesTls, usesSasl }: Entrance): Visit | undefined {
    const host = accepted.remoteAddress ?? '';
    const mustSignIn = usesTls || usesSasl;
    const refusal = this.#refusalOf(host, mustSignIn);
    if (refusal) {
      this.#refusals.note(refusal[0], `Refused a connection: ${refusal[1]}`, { client: host });
      return void accepted.destroy();
    }
    const visit: Visit = new Visit(accepted, host, () => this.#leave(visit));
    this.#visits.add(visit);
    if (mustSignIn) this.#signingIn.add(visit);
    this.#count(host, 1);
    // A slow client is real time's business, whatever clock the broker runs on.
    this.#timer ??= setInterval(() => this.sweep(), SWEEP_MS).unref();
    return visit;
  }

  sweep(): void {
    for (const visit of this.#visits) {
      visit.observe();
      if (visit.age > Patience.signIn && this.#signingIn.has(visit) && !visit.isSignedIn) {
        this.#close(visit, 'sign_in_time', `it did not sign in within ${Patience.signIn / SECOND} s`);
      } else if (visit.stalled > Patience.stalled && visit.waitsFor === 'client') {
        this.#close(visit, 'stalled', 'it stopped sending a request or reading a reply');
      } else if (visit.idle > Patience.idle && !visit.guest?.isGateway) this.#close(visit, 'idle');
    }
    if (this.#budget.waiterCount === 0) return;
    this.#free(this.#budget.wantedBytes, (visit) => blame(visit) === 1);
  }

  #refusalOf(host: string, mustSignIn: boolean): [Limit, string] | undefined {
    const { total, perAddress } = this.limits;
    if ((this.#byAddress.get(host) ?? 0) >= perAddress && !this.#displace(host)) {
      return ['connections_per_address', `its address has ${perAddress} already (--max-connections-per-address)`];
    }
    const maxSigningIn = Math.min(MAX_SIGNING_IN, Math.ceil(total / 4));
    const isCrowded = mustSignIn && this.#signingIn.size >= maxSigningIn && this.signingInCount >= maxSigningIn;
    if (isCrowded && !this.#displace()) return ['connections_signing_in', `${maxSigningIn} others are signing in`];
    if (this.#visits.size < total || this.#displace()) return undefined;
    return ['connections', `the broker has ${total} already (--max-connections, and the limit on open files)`];
  }

  /** Closes the connection that has taken longest to sign in, if it has had a fair chance. */
  #displace(host?: string): boolean {
    for (const visit of this.#signingIn) {
      if (visit.isSignedIn) this.#signingIn.delete(visit);
      else if (visit.age < Patience.whenShort.client) return false;
      else if ((host ?? visit.host) === visit.host) {
        this.#close(visit, 'connections_signing_in', 'it had not signed in, and another needed its place');
        return true;
      }
    }
    return false;
  }

  /** Closes those that have not signed in, then those that have stalled longest, then those that hold most. */
  #free(wantedBytes: number, mayClose: (visit: Visit) => boolean): void {
    const holders = [...this.#visits].filter((visit) => visit.heldBytes > TRIFLE_BYTES && mayClose(visit));
    holders.sort((a, b) => +a.isSignedIn - +b.isSignedIn || blame(b) - blame(a) || b.heldBytes - a.heldBytes);
    for (const visit of holders) {
      if (wantedBytes <= 0) return;
      wantedBytes -= visit.heldBytes;
      this.#close(
        visit,
        'memory',
        'it held memory without progress, or held the most, while --request-memory was short',
      );
    }
  }

  #close(visit: Visit, limit: Limit, why?: string): void {
    const { host: client, heldBytes, waitsFor } = visit;
    this.#refusals.note(limit, why && `Closed a connection: ${why}`, { client, heldBytes, waitsFor });
    if (visit.guest) this.#budget.close(visit.guest.account);
    // After a plain close, the kernel would keep megabytes of replies for a client that does not read.
    const { socket } = visit;
    if (socket.writableLength > 0 && !socket.destroyed && !('encrypted' in socket)) socket.resetAndDestroy();
    else socket.destroy();
    this.#leave(visit);
  }

  #leave(visit: Visit): void {
    if (!this.#visits.delete(visit)) return;
    this.#signingIn.delete(visit);
    this.#count(visit.host, -1);
    if (this.#visits.size > 0) return;
    clearInterval(this.#timer);
    this.#timer = undefined;
  }

  #count(host: string, change: number): void {
    const count = (this.#byAddress.get(host) ?? 0) + change;
    if (count === 0) this.#byAddress.delete(host);
    else this.#byAddress.set(host, count);
    const shareBytes = Math.floor(this.#budget.limitBytes / 4 / this.#visits.size);
    this.readBytes = Math.max(MIN_READ_BYTES, Math.min(shareBytes, MAX_READ_BYTES));
  }
}
