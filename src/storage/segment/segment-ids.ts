/** Numbers new segments, and knows which of them are still being written. */
export class SegmentIds {
  readonly #unsettled = new Set<number>();
  #next: number;

  constructor(next: number) {
    this.#next = next;
  }

  take(): number {
    this.#unsettled.add(this.#next);
    return this.#next++;
  }

  /** The segment is committed, or given up. */
  settle(id: number): void {
    this.#unsettled.delete(id);
  }

  /** Whether the catalog has the last word on this id. */
  isSettled(id: number): boolean {
    return id < this.#next && !this.#unsettled.has(id);
  }
}
