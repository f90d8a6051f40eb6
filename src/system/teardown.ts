/** Undoes a start, last step first. A step that fails does not keep the others from running. */
export class Teardown {
  readonly #steps: (() => Promise<void>)[] = [];
  #running: Promise<void> | undefined;

  add(step: () => Promise<void>): void {
    this.#steps.unshift(step);
  }

  /** Calling it again waits for the same run. */
  run(): Promise<void> {
    return (this.#running ??= this.#runAll());
  }

  async #runAll(): Promise<void> {
    const failures: unknown[] = [];
    for (const step of this.#steps) await step().catch((error) => failures.push(error));
    if (failures.length > 0) throw failures[0];
  }
}
