import type { Clock } from './clock.ts';

/** A count takes time in step with the state, so it is made only this often: when the sum says no, and in any case. */
const RECOUNT_WHEN_FULL_MS = 2000;
const RECOUNT_MS = 60_000;

/** How far the limit may be filled for what is new, and for what is there and grows. The rest is for the modest. */
const Share = { new: 3 / 4, growing: 7 / 8, modest: 1 / 32 } as const;

export interface Growth<Key> {
  /** What grows. All of it counts against the principal that first asked for it since the start. */
  key: Key;
  principal: string | undefined;
  sizeBytes: number;
  isNew: boolean;
}

/**
 * Bounds one kind of state that clients make the broker keep. It adds up what it admits, and learns what has gone, or
 * has been loaded, by counting afresh. So it only ever refuses growth, and neither a load nor a removal has to ask it.
 */
export class Allowance<Key> {
  readonly limitBytes: number;
  /** Lists all of the state with its estimated memory. A key may come more than once. */
  weigh: () => Iterable<[Key, number]> = () => [];
  readonly #clock: Clock;
  readonly #onRefused: (principal: string | undefined) => void;
  #owners = new Map<Key, string>();
  readonly #bytesByOwner = new Map<string | undefined, number>();
  #usedBytes = 0;
  #countedAtMs = -Infinity;

  constructor(limitBytes: number, clock: Clock, onRefused: (principal: string | undefined) => void) {
    this.limitBytes = limitBytes;
    this.#clock = clock;
    this.#onRefused = onRefused;
  }

  get usedBytes(): number {
    this.#recountAfter(RECOUNT_MS);
    return this.#usedBytes;
  }

  admits(growth: Growth<Key>): boolean {
    const { key, principal, sizeBytes } = growth;
    if (sizeBytes <= 0) return true;
    this.#recountAfter(RECOUNT_MS);
    if (!this.#fits(growth)) this.#recountAfter(RECOUNT_WHEN_FULL_MS);
    if (!this.#fits(growth)) {
      this.#onRefused(principal);
      return false;
    }
    if (principal !== undefined && !this.#owners.has(key)) this.#owners.set(key, principal);
    this.add(key, sizeBytes);
    return true;
  }

  /** For growth that cannot be refused. */
  add(key: Key, sizeBytes: number): void {
    const owner = this.#owners.get(key);
    this.#usedBytes += sizeBytes;
    this.#bytesByOwner.set(owner, (this.#bytesByOwner.get(owner) ?? 0) + sizeBytes);
  }

  /** Says that much has been loaded. */
  invalidate(): void {
    this.#countedAtMs = -Infinity;
  }

  #fits({ key, principal, sizeBytes, isNew }: Growth<Key>): boolean {
    const ownBytes = (this.#bytesByOwner.get(this.#owners.get(key) ?? principal) ?? 0) + sizeBytes;
    const share = ownBytes <= this.limitBytes * Share.modest ? 1 : isNew ? Share.new : Share.growing;
    return this.#usedBytes + sizeBytes <= this.limitBytes * share;
  }

  #recountAfter(ageMs: number): void {
    const nowMs = this.#clock.now();
    if (Math.abs(nowMs - this.#countedAtMs) < ageMs) return;
    this.#countedAtMs = nowMs;
    const former = this.#owners;
    this.#owners = new Map();
    this.#bytesByOwner.clear();
    this.#usedBytes = 0;
    for (const [key, sizeBytes] of this.weigh()) {
      const owner = former.get(key);
      if (owner !== undefined) this.#owners.set(key, owner);
      this.add(key, sizeBytes);
    }
  }
}
