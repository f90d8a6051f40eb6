// What each client has used of a quota.

/** A client that has rested may use this much time's worth at once, as in Kafka. */
const BURST_MS = 10_000;
/** The most that a reply can tell. */
const MAX_DEBT_MS = 2 ** 31 - 1;
const MAX_ACCOUNTS = 20_000;
const EVICTION_TRIES = 8;

/** A token bucket that can be overdrawn. It counts units and not time, so a changed rate applies to a debt too. */
export class Account {
  #used = 0;
  #perMs: number;
  #atMs: number;

  constructor(perSecond: number, nowMs: number) {
    this.#perMs = perSecond / 1000;
    this.#atMs = nowMs;
  }

  /** How long it takes to pay off what was used beyond the burst. */
  get debtMs(): number {
    return this.#used > 0 ? Math.min(Math.max(Math.ceil(this.#used / this.#perMs - BURST_MS), 0), MAX_DEBT_MS) : 0;
  }

  /** Credits the time that has passed, and takes up a new rate. */
  settle(nowMs: number, perSecond?: number): this {
    this.#used = Math.max(this.#used - Math.max(nowMs - this.#atMs, 0) * this.#perMs, 0);
    this.#atMs = nowMs;
    if (perSecond === undefined || perSecond / 1000 === this.#perMs) return this;
    // What was within the old burst does not become a debt under a lower rate.
    const beyond = this.#used - this.#perMs * BURST_MS;
    this.#perMs = perSecond / 1000;
    this.#used = Math.min(this.#used, this.#perMs * BURST_MS + Math.max(beyond, 0));
    return this;
  }

  /** A negative amount is a refund. */
  charge(amount: number): void {
    this.#used = Math.max(this.#used + amount, 0);
  }
}

/** A bounded set of accounts, from which no account is dropped while it is in debt. */
export class Accounts {
  readonly #maxCount: number;
  readonly #own = new Map<string, Account>();
  /** At most one for each quota that is set. */
  readonly #crowds = new Map<string, Account>();

  constructor(maxCount = MAX_ACCOUNTS) {
    this.#maxCount = maxCount;
  }

  get size(): number {
    return this.#own.size;
  }

  /** While debtors take all the room, newcomers with the same `crowd` share one account. */
  open(key: string, crowd: string, perSecond: number, nowMs: number): Account {
    let account = this.#own.get(key);
    if (account) return account.settle(nowMs, perSecond);
    account = this.#crowds.get(crowd)?.settle(nowMs, perSecond);
    // Leaving the crowd for an account of one's own must not shake off the crowd's debt.
    if (account?.debtMs) return account;
    const fresh = new Account(perSecond, nowMs);
    if (this.#makeRoom(nowMs)) this.#own.set(key, fresh);
    else if (account) return account;
    else this.#crowds.set(crowd, fresh);
    return fresh;
  }

  forgetCrowd(crowd: string): void {
    this.#crowds.delete(crowd);
  }

  #makeRoom(nowMs: number): boolean {
    if (this.#own.size < this.#maxCount) return true;
    let tries = 0;
    for (const [key, account] of this.#own) {
      this.#own.delete(key);
      if (account.settle(nowMs).debtMs === 0) return true;
      this.#own.set(key, account);
      if (++tries === EVICTION_TRIES) break;
    }
    return false;
  }
}
