import type { Cancel } from '../../system/clock.ts';
import type { Quota } from './entity.ts';
import type { Quotas } from './quotas.ts';

/** Until when each quota holds one connection back. */
export class Holds {
  readonly #quotas: Quotas;
  readonly #debtMs: (quota: Quota) => number;
  readonly #onFree: () => void;
  readonly #untilMs = new Map<Quota, number>();
  #cancel: Cancel | undefined;

  constructor(quotas: Quotas, debtMs: (quota: Quota) => number, onFree: () => void) {
    this.#quotas = quotas;
    this.#debtMs = debtMs;
    this.#onFree = onFree;
  }

  get isHeld(): boolean {
    return this.#cancel !== undefined;
  }

  get leftMs(): number {
    return this.isHeld ? Math.max(Math.max(...this.#untilMs.values()) - this.#quotas.clock.now(), 0) : 0;
  }

  hold(quota: Quota, forMs: number): void {
    if (forMs <= 0) return;
    this.#untilMs.set(quota, Math.max(this.#untilMs.get(quota) ?? 0, this.#quotas.clock.now() + forMs));
    this.#quotas.watchers.add(this.#shorten);
    this.#arm();
  }

  free(): void {
    if (!this.#cancel) return;
    this.#cancel();
    this.#cancel = undefined;
    this.#untilMs.clear();
    this.#quotas.watchers.delete(this.#shorten);
    this.#onFree();
  }

  /** Raising a quota that was set too low must free its clients at once. */
  readonly #shorten = (): void => {
    const nowMs = this.#quotas.clock.now();
    for (const [quota, untilMs] of this.#untilMs) {
      this.#untilMs.set(quota, Math.min(untilMs, nowMs + this.#debtMs(quota)));
    }
    if (this.leftMs > 0) this.#arm();
    else this.free();
  };

  #arm(): void {
    const { clock } = this.#quotas;
    this.#cancel?.();
    this.#cancel = clock.after(Math.max(...this.#untilMs.values()) - clock.now(), () => this.free());
  }
}
