import { setImmediate as nextTurn } from 'node:timers/promises';

/** About 2,500 offsets, which take a few milliseconds to replay. */
const BYTES_PER_TURN = 256 * 1024;

/** Lets clients be served while shards load. The tail and the cache yield batches without ever leaving the loop. */
export class LoadPace {
  #usedBytes = 0;
  #pause: Promise<void> | undefined;

  /** Returns what to wait for before asking again, or nothing if these bytes may be replayed now. */
  take(sizeBytes: number): Promise<void> | undefined {
    if (this.#usedBytes < BYTES_PER_TURN) return void (this.#usedBytes += sizeBytes);
    return (this.#pause ??= nextTurn().then(() => {
      this.#usedBytes = 0;
      this.#pause = undefined;
    }));
  }
}
