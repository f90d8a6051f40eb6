export interface Payer {
  /** Takes the cost of some work that was done for it. */
  worked(timeMs: number): void;
}

/**
 * Times the work that a handler goes on to do without waiting for I/O, which runs as microtasks. Requests that start
 * in the same tick share its cost evenly.
 */
export class WorkTimer {
  #payers: Payer[] = [];

  /** Call it before the handler, so that the timing starts ahead of the handler's first microtask. */
  follow(payer: Payer): void {
    if (this.#payers.push(payer) === 1) queueMicrotask(() => this.#time());
  }

  #time(): void {
    const payers = this.#payers;
    const startMs = performance.now();
    this.#payers = [];
    // The next tick comes once no microtask is left.
    process.nextTick(() => {
      const shareMs = (performance.now() - startMs) / payers.length;
      for (const payer of payers) payer.worked(shareMs);
    });
  }
}
