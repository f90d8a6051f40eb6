import { ErrorCode, KafkaError } from '../../protocol/errors.ts';
import { Produce, SaslAuthenticate } from '../../protocol/generated/messages.ts';
import type { Cancel } from '../../system/clock.ts';
import { userNameOf } from '../principal.ts';
import type { Session } from '../session.ts';
import { normalIp, Quota } from './entity.ts';
import { Holds } from './holds.ts';
import type { Limit, Limits, Quotas } from './quotas.ts';

/** As in Kafka, a connection over its address's rate waits this long at most, and is then closed. */
const MAX_CONNECTION_WAIT_MS = 1000;
/** A client's timeout runs while it waits untold, so one that has just sat out a throttle waits no longer than this. */
const MAX_UNTOLD_WAIT_MS = 10_000;
/** A millisecond of work in each second is a tenth of a percent. */
const PERCENT_PER_MS = 0.1;

export interface Throttled {
  readonly session: Session;
  /** Whether another gateway has proved itself on it. */
  isPeer(): boolean;
  /** It may be read again. */
  resume(): void;
  refuse(reason: KafkaError): void;
}

/**
 * Holds one connection to its quotas (KIP-219). A request that overdraws an account is answered at once, with the time
 * for which the connection is then not read. A request that finds a debt, which other connections made, waits for it.
 */
export class Throttle {
  readonly #quotas: Quotas;
  readonly #connection: Throttled;
  readonly #holds: Holds;
  #limits: Limits = {};
  #resolved: { generation: number; principal: string | undefined; clientId: string } | undefined;
  /** The next request, from when it has joined the queue until it starts. */
  #queued: { chargedBytes: number } | undefined;
  /** Whether the last Produce left the account in debt. */
  #wasTold = false;
  /** Set while a new connection waits to be let in or closed. */
  #cancelEntry: Cancel | undefined;
  #mutationTurn: Promise<void> | undefined;
  #onFree: (() => void) | undefined;
  #isEnded = false;

  constructor(quotas: Quotas, connection: Throttled) {
    this.#quotas = quotas;
    this.#connection = connection;
    this.#holds = new Holds(
      quotas,
      (quota) => this.#debtMs(quota),
      () => {
        this.#onFree?.();
        connection.resume();
      },
    );
  }

  get isOn(): boolean {
    return this.#quotas.isOn;
  }

  /** While this is true the connection is not read, through no fault of its client's. */
  get isHeld(): boolean {
    return this.#holds.isHeld;
  }

  /** Adds to a reply how long the connection is held. A version without that field leaves it out. */
  reply(response: { throttleTimeMs?: number }, write: (response: object) => void): void {
    const throttleTimeMs = this.#holds.leftMs;
    this.#timed(() =>
      write(throttleTimeMs > (response.throttleTimeMs ?? 0) ? { ...response, throttleTimeMs } : response),
    );
  }

  /** Counts a new connection. It may turn out to be a peer's, so even one that is refused may first try to prove that. */
  connected(): void {
    const account = this.#addressLimit()?.account();
    if (!account) return;
    account.charge(1);
    if (account.debtMs <= MAX_CONNECTION_WAIT_MS) return this.#admitAfter(account.debtMs, false);
    account.charge(-1);
    this.#admitAfter(MAX_CONNECTION_WAIT_MS, true);
  }

  /** Whether the next request may start, or be read any further. Asking again for the same request costs it nothing. */
  admits(apiKey: number, clientId: string | null, sizeBytes: number): boolean {
    if (apiKey === SaslAuthenticate.key || this.#connection.isPeer()) return true;
    if (this.#cancelEntry) this.#holds.hold(Quota.connection, MAX_CONNECTION_WAIT_MS);
    if (this.isHeld) return false;
    if (this.#queued) return true;
    const isSameClient = this.#resolve(clientId ?? '');
    this.#holds.hold(Quota.time, this.#debtMs(Quota.time));
    const account = apiKey === Produce.key ? this.#limit(Quota.produce)?.account() : undefined;
    this.#queued = { chargedBytes: account ? sizeBytes : 0 };
    if (!account) return !this.isHeld;
    // Paying first gives each request its own place in the queue.
    this.#holds.hold(
      Quota.produce,
      Math.min(account.debtMs, this.#wasTold && isSameClient ? MAX_UNTOLD_WAIT_MS : Infinity),
    );
    account.charge(sizeBytes);
    return !this.isHeld;
  }

  /** Runs the start of the request that was admitted. */
  start<Result>(work: () => Result): Result {
    const isCharged = this.#queued?.chargedBytes;
    this.#queued = this.#mutationTurn = undefined;
    if (isCharged) this.#wasTold = this.#holdForDebt(Quota.produce) > 0;
    if (this.#limit(Quota.time)) this.#quotas.workTimer.follow(this);
    return this.#timed(work);
  }

  #timed<Result>(work: () => Result): Result {
    if (!this.#limit(Quota.time)) return work();
    const startMs = performance.now();
    try {
      return work();
    } finally {
      this.worked(performance.now() - startMs);
    }
  }

  worked(timeMs: number): void {
    this.#charge(Quota.time, timeMs * PERCENT_PER_MS);
    this.#holdForDebt(Quota.time);
  }

  /** A reply of one second's worth keeps a consumer's waits short. */
  get maxFetchBytes(): number {
    return Math.ceil(this.#limit(Quota.fetch)?.perSecond ?? Infinity);
  }

  /** Above 0, the Fetch is to be answered without records. */
  holdFetch(): number {
    return this.#holdForDebt(Quota.fetch);
  }

  fetched(sizeBytes: number): void {
    this.#charge(Quota.fetch, sizeBytes);
  }

  /** Counts partitions that are to be made or deleted, unless the account is in debt. */
  tryMutate(partitionCount: number): boolean {
    if (this.#debtMs(Quota.mutation) > 0) return false;
    this.#charge(Quota.mutation, partitionCount);
    return true;
  }

  /** The same, but a version that knows THROTTLING_QUOTA_EXCEEDED gets that, and an older one waits and is held after. */
  async mutate(partitionCount: number, knowsRefusal: boolean): Promise<void> {
    if (knowsRefusal) {
      if (this.tryMutate(partitionCount)) return;
      const message = `Over the ${Quota.mutation}. Try again in ${this.#holdForDebt(Quota.mutation)} ms.`;
      throw new KafkaError(ErrorCode.THROTTLING_QUOTA_EXCEEDED, message);
    }
    // The topics of one request do not wait for each other.
    this.#mutationTurn ??= new Promise((resolve) => {
      if (this.#holdForDebt(Quota.mutation) > 0) this.#onFree = resolve;
      else resolve();
    });
    this.#charge(Quota.mutation, partitionCount);
    await this.#mutationTurn;
    if (this.#isEnded)
      throw new KafkaError(ErrorCode.REQUEST_TIMED_OUT, 'The connection closed while it was throttled.');
    this.#holdForDebt(Quota.mutation);
  }

  /** Refunds a request that never started. */
  end(): void {
    if (this.#queued?.chargedBytes) this.#charge(Quota.produce, -this.#queued.chargedBytes);
    this.#queued = undefined;
    this.#isEnded = true;
    this.#cancelEntry?.();
    this.#holds.free();
  }

  #admitAfter(waitMs: number, isRefused: boolean): void {
    if (waitMs === 0) return;
    this.#cancelEntry = this.#quotas.clock.after(waitMs, () => {
      this.#cancelEntry = undefined;
      if (isRefused && !this.#connection.isPeer()) {
        const message = `its address is over its ${Quota.connection}`;
        this.#connection.refuse(new KafkaError(ErrorCode.THROTTLING_QUOTA_EXCEEDED, message));
      }
      this.#holds.free();
    });
  }

  #addressLimit(): Limit | undefined {
    const { host } = this.#connection.session;
    return this.#quotas.limitOfAddress(normalIp(host) ?? host);
  }

  /** Returns whether the client is the one that it was. Nobody's quota pays for a client that has not signed in. */
  #resolve(clientId: string): boolean {
    const { generation } = this.#quotas;
    const { principal } = this.#connection.session;
    const isSame = this.#resolved?.clientId === clientId && this.#resolved.principal === principal;
    if (isSame && this.#resolved!.generation === generation) return true;
    this.#resolved = { generation, principal, clientId };
    this.#limits = principal === undefined ? {} : this.#quotas.limitsOf(userNameOf(principal) ?? principal, clientId);
    return isSame;
  }

  #limit(quota: Quota): Limit | undefined {
    if (!this.#resolved || this.#connection.isPeer()) return undefined;
    this.#resolve(this.#resolved.clientId);
    return this.#limits[quota];
  }

  #debtMs(quota: Quota): number {
    return this.#limit(quota)?.account().debtMs ?? 0;
  }

  #charge(quota: Quota, amount: number): void {
    this.#limit(quota)?.account().charge(amount);
  }

  #holdForDebt(quota: Quota): number {
    const debtMs = this.#isEnded ? 0 : this.#debtMs(quota);
    this.#holds.hold(quota, debtMs);
    return debtMs;
  }
}
