import { deferred, type Deferred } from '../../system/signal.ts';

const MAX_IN_FLIGHT = 4;
/** A request takes no further item once it weighs this much. */
const FULL_WEIGHT = 10_000;
const MAX_WAITING = 100_000;

/** Sends each item at once while few requests are under way. Under load, those that had to wait share a request. */
export class Batcher<Item, Result> {
  readonly #send: (items: Item[]) => Promise<Result[]>;
  readonly #waiting: { item: Item; weight: number; done: Deferred<Result> }[] = [];
  #inFlight = 0;

  /** `send` gives a result for each item, in order. */
  constructor(send: (items: Item[]) => Promise<Result[]>) {
    this.#send = send;
  }

  add(item: Item, weight: number): Promise<Result> {
    if (this.#waiting.length >= MAX_WAITING) return Promise.reject(new Error('Too many requests wait for it.'));
    const done = deferred<Result>();
    this.#waiting.push({ item, weight, done });
    if (this.#inFlight < MAX_IN_FLIGHT) void this.#drain();
    return done.promise;
  }

  async #drain(): Promise<void> {
    this.#inFlight++;
    while (this.#waiting.length > 0) {
      let count = 0;
      for (let weight = 0; weight < FULL_WEIGHT && count < this.#waiting.length;) {
        weight += this.#waiting[count++]!.weight;
      }
      const taken = this.#waiting.splice(0, count);
      try {
        const results = await this.#send(taken.map(({ item }) => item));
        taken.forEach(({ done }, position) => done.resolve(results[position]!));
      } catch (error) {
        // Those behind would sit out a timeout of their own, and their partitions may have moved by now.
        for (const { done } of [...taken, ...this.#waiting.splice(0)]) done.reject(error);
      }
    }
    this.#inFlight--;
  }
}
