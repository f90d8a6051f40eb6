/** Numbers new segments, and knows which of them are still being written. */
export class SegmentIds {
  readonly #unsettled = new Set<number>();
  readonly #draw: (() => Promise<number>) | undefined;
  #next: number;

  /** `draw` gives rising ids from a counter that other gateways share. */
  constructor(next: number, draw?: () => Promise<number>) {
    this.#next = next;
    this.#draw = draw;
  }

  async take(): Promise<number> {
    const id = this.#draw ? await this.#draw() : this.#next;
    this.#next = id + 1;
    this.#unsettled.add(id);
    return id;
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
