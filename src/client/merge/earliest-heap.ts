/** Numbered lanes, with the earliest time on top. The lower number wins a tie, so the order is total. */
export class EarliestHeap {
  readonly #lanes: Int32Array;
  readonly #times: Float64Array;
  size: number;

  /** All start before every time, so that each comes to the top once, in order, before any real time does. */
  constructor(count: number) {
    this.#lanes = Int32Array.from({ length: count }, (_, lane) => lane);
    this.#times = new Float64Array(count).fill(-Infinity);
    this.size = count;
  }

  get top(): number {
    return this.#lanes[0]!;
  }

  removeTop(): void {
    const last = --this.size;
    this.#sink(this.#lanes[last]!, this.#times[last]!);
  }

  retimeTop(timeMs: number): void {
    this.#sink(this.#lanes[0]!, timeMs);
  }

  #sink(lane: number, timeMs: number): void {
    const lanes = this.#lanes;
    const times = this.#times;
    const { size } = this;
    let at = 0;
    for (let child = 1; child < size; child = 2 * at + 1) {
      if (child + 1 < size) {
        const leftMs = times[child]!;
        const rightMs = times[child + 1]!;
        // Added, since a branch here would be mispredicted half of the time.
        child += rightMs === leftMs ? +(lanes[child + 1]! < lanes[child]!) : +(rightMs < leftMs);
      }
      const childMs = times[child]!;
      if (timeMs < childMs || (timeMs === childMs && lane < lanes[child]!)) break;
      lanes[at] = lanes[child]!;
      times[at] = childMs;
      at = child;
    }
    lanes[at] = lane;
    times[at] = timeMs;
  }
}
