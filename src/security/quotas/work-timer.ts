export interface Worker {
  /** Takes the cost of some work that was done for it. */
  worked(timeMs: number): void;
}

/**
 * Times the work that a handler goes on to do without waiting for I/O, which runs as microtasks. Requests that start
 * in the same tick share its cost evenly.
 */
export class WorkTimer {
  #workers: Worker[] = [];

  /** Call it before the handler, so that the timing starts ahead of the handler's first microtask. */
  follow(worker: Worker): void {
    if (this.#workers.push(worker) === 1) queueMicrotask(() => this.#time());
  }

  #time(): void {
    const workers = this.#workers;
    const startMs = performance.now();
    this.#workers = [];
    // The next tick comes once no microtask is left.
    process.nextTick(() => {
      const shareMs = (performance.now() - startMs) / workers.length;
      for (const worker of workers) worker.worked(shareMs);
    });
  }
}
