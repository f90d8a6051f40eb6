const BUDGET_BYTES = 48 * 1024 * 1024;
/** Every Fetch gets this much, however many others hold. */
const MIN_SHARE_BYTES = 256 * 1024;

/** Shares memory among the fetches that are reading and the replies that their clients have not taken yet. */
export class ReplyBudget {
  #unsentBytes = 0;
  #readers = 0;

  /** Runs a read with its share. One reader alone gets half of what is free, which leaves room for the next. */
  async share<T>(read: (maxBytes: number) => Promise<T>): Promise<T> {
    const shareBytes = (BUDGET_BYTES - this.#unsentBytes) / (++this.#readers + 1);
    try {
      return await read(Math.max(Math.floor(shareBytes), MIN_SHARE_BYTES));
    } finally {
      this.#readers--;
    }
  }

  /** Counts a reply until the function that this returns is called. */
  hold(sizeBytes: number): () => void {
    this.#unsentBytes += sizeBytes;
    return () => void (this.#unsentBytes -= sizeBytes);
  }
}
