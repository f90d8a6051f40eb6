/** Lets work run side by side, except while one caller needs all of it at rest. */
export class Pause {
  readonly #running = new Set<Promise<unknown>>();
  #paused: Promise<unknown> | undefined;

  async outside<Result>(work: () => Promise<Result>): Promise<Result> {
    while (this.#paused) await this.#paused;
    const running = work();
    this.#running.add(running);
    return running.finally(() => this.#running.delete(running));
  }

  /** One call at a time. */
  during(work: () => Promise<void>): Promise<void> {
    const done = Promise.allSettled(this.#running).then(work);
    this.#paused = done.catch(() => {}).then(() => (this.#paused = undefined));
    return done;
  }
}
