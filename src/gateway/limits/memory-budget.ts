// The memory that connections hold: requests as they arrive and while they are served, and replies until they are sent.
// What is small is charged afterwards, and the doorkeeper closes connections if that overdraws the budget. What is
// large must be reserved whole once memory is short, so that whoever has a reservation can finish without another.

const KIB = 1024;
const MIB = 1024 * KIB;

/** As Kafka's `socket.request.max.bytes`. */
const MAX_REQUEST_BYTES = 100 * MIB;
/** A request or a reply of this size never waits behind larger ones. */
export const SMALL_BYTES = 64 * KIB;
/** Clients' default batches fit this, and have a part of the budget that larger requests cannot take. */
const ORDINARY_BYTES = 4 * MIB;

/** The parts of the budget up to which: nothing need be reserved, each size is admitted, and requests are started. */
const Share = { ample: 0.25, large: 0.5, ordinary: 0.75, start: 0.875 } as const;
const ONE_REQUEST_SHARE = 0.4;
/** While work in progress holds less than this part, more is let in regardless, or everyone could wait for ever. */
const IDLE_SHARE = 0.125;

interface Waiter {
  readonly account: Account;
  readonly needBytes: number;
  readonly onGranted: () => void;
}

/** Serves the oldest and the newest in turn. So none starves, and a backlog of stalled senders keeps no client out. */
class Queue {
  readonly waiters: Waiter[] = [];
  takesNewest = false;
  readonly ceilingBytes: number;

  constructor(ceilingBytes: number) {
    this.ceilingBytes = ceilingBytes;
  }

  get next(): Waiter | undefined {
    return this.waiters.at(this.takesNewest ? -1 : 0);
  }
}

/** One connection's part of the budget. */
export class Account {
  sizeBytes = 0;
  /** The part that is for requests under way and their replies. */
  servingBytes = 0;
  /** Its reservations that have not been granted: at most one for a request and one for a reply. */
  waitCount = 0;
  state: 'open' | 'closing' | 'forgotten' = 'open';
  readonly budget: MemoryBudget;

  constructor(budget: MemoryBudget) {
    this.budget = budget;
  }

  /** A negative amount gives memory back. */
  add(sizeBytes: number, servingBytes = 0): void {
    if ((sizeBytes === 0 && servingBytes === 0) || this.state === 'forgotten') return;
    this.sizeBytes += sizeBytes;
    this.servingBytes += servingBytes;
    this.budget.change(this, sizeBytes, servingBytes);
  }

  forget(): void {
    this.add(-this.sizeBytes, -this.servingBytes);
    this.state = 'forgotten';
  }
}

export class MemoryBudget {
  readonly limitBytes: number;
  readonly maxRequestBytes: number;
  /** Is called soon after the open connections have come to hold more than the limit. */
  onOverdrawn = (): void => {};
  readonly #ordinary: Queue;
  readonly #large: Queue;
  readonly #starters = new Set<() => void>();
  #usedBytes = 0;
  #closingBytes = 0;
  #servingBytes = 0;
  /** What waiters hold does not count against them, or they could wait for each other. */
  #waitersBytes = 0;
  #waiterCount = 0;
  #isScheduled = false;

  constructor(limitBytes: number) {
    this.limitBytes = limitBytes;
    this.maxRequestBytes = Math.min(MAX_REQUEST_BYTES, Math.floor(limitBytes * ONE_REQUEST_SHARE));
    this.#ordinary = new Queue(limitBytes * Share.ordinary);
    this.#large = new Queue(limitBytes * Share.large);
  }

  get usedBytes(): number {
    return this.#usedBytes;
  }

  /** Without what closed connections are about to give back. */
  get keptBytes(): number {
    return this.#usedBytes - this.#closingBytes;
  }

  get waiterCount(): number {
    return this.#waiterCount + this.#starters.size;
  }

  /** How much more the waiters want. */
  get wantedBytes(): number {
    const waiters = [...this.#ordinary.waiters, ...this.#large.waiters];
    return waiters.reduce((sum, { needBytes }) => sum + needBytes, this.#starters.size * ORDINARY_BYTES);
  }

  /** Whether this much more may be taken without a reservation. */
  isAmple(sizeBytes: number): boolean {
    return this.#usedBytes + sizeBytes <= this.limitBytes * Share.ample;
  }

  /** If no request should start now, returns false and calls `retry` when that has changed. */
  mayStart(retry: () => void): boolean {
    if (this.#hasRoomToStart) return true;
    this.#starters.add(retry);
    return false;
  }

  /**
   * Charges `needBytes` towards something of `wholeBytes`. Returns false if that has to wait, and then calls `onGranted`
   * once it is charged, unless the wait is cancelled.
   */
  reserve(account: Account, needBytes: number, wholeBytes: number, onGranted: () => void): boolean {
    const queue = wholeBytes > ORDINARY_BYTES ? this.#large : this.#ordinary;
    if (queue.waiters.length === 0 && this.#fits(needBytes, queue)) {
      account.add(needBytes);
      return true;
    }
    queue.waiters.push({ account, needBytes, onGranted });
    if (account.waitCount++ === 0) this.#waitersBytes += account.sizeBytes;
    this.#waiterCount++;
    this.#schedule();
    return false;
  }

  cancelWaits(account: Account, retry: () => void): void {
    this.#starters.delete(retry);
    if (account.waitCount === 0) return;
    for (const queue of [this.#ordinary, this.#large]) {
      for (const waiter of queue.waiters.filter((each) => each.account === account)) this.#remove(waiter, queue);
    }
    this.#schedule();
  }

  close(account: Account): void {
    if (account.state !== 'open') return;
    account.state = 'closing';
    this.#closingBytes += account.sizeBytes;
  }

  /** For accounts only. */
  change(account: Account, sizeBytes: number, servingBytes: number): void {
    this.#usedBytes += sizeBytes;
    this.#servingBytes += servingBytes;
    if (account.state === 'closing') this.#closingBytes += sizeBytes;
    if (account.waitCount > 0) this.#waitersBytes += sizeBytes;
    if (sizeBytes < 0 ? this.waiterCount > 0 : this.keptBytes > this.limitBytes) this.#schedule();
  }

  get #hasRoomToStart(): boolean {
    return this.#usedBytes <= this.limitBytes * Share.start || this.#servingBytes <= this.limitBytes * IDLE_SHARE;
  }

  /** The largest requests count for less than they are, since they would otherwise need a broker at rest. */
  #fits(needBytes: number, { ceilingBytes }: Queue): boolean {
    const othersBytes = this.#usedBytes - this.#waitersBytes;
    if (othersBytes <= this.limitBytes * IDLE_SHARE) return true;
    const countedBytes = Math.min(needBytes, this.limitBytes * Share.ample);
    return othersBytes + countedBytes <= ceilingBytes && this.#usedBytes + needBytes <= this.limitBytes;
  }

  #remove(waiter: Waiter, { waiters }: Queue): void {
    waiters.splice(waiters[0] === waiter ? 0 : waiters.lastIndexOf(waiter), 1);
    if (--waiter.account.waitCount === 0) this.#waitersBytes -= waiter.account.sizeBytes;
    this.#waiterCount--;
  }

  #schedule(): void {
    if (this.#isScheduled) return;
    this.#isScheduled = true;
    process.nextTick(() => this.#dispatch());
  }

  #dispatch(): void {
    this.#isScheduled = false;
    if (this.keptBytes > this.limitBytes) this.onOverdrawn();
    for (const queue of [this.#large, this.#ordinary]) {
      for (let waiter; (waiter = queue.next) && this.#fits(waiter.needBytes, queue);) {
        this.#remove(waiter, queue);
        queue.takesNewest = !queue.takesNewest;
        waiter.account.add(waiter.needBytes);
        waiter.onGranted();
      }
    }
    if (!this.#hasRoomToStart) return;
    for (const retry of this.#starters) retry();
    this.#starters.clear();
  }
}
