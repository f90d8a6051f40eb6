const MAX_READ_BYTES = 8 * 1024 * 1024;
/** Reading through a gap this small costs less than a second request. */
const MAX_GAP_BYTES = 16 * 1024;

export interface Range {
  source: string;
  start: number;
  end: number;
}

/** Whoever reads ahead. What it has asked for may go once it has stopped reading. */
export interface Reader {
  readAtMs: number;
}

export interface Queued<Want> extends Range {
  wants: Want[];
  reader?: Reader;
  /** Never merged with its neighbours. */
  isAlone?: boolean;
}

/** The ranges that wait to be read: those that are needed now, and those that are read ahead, each in order of asking. */
export class ReadQueue<Want> {
  readonly #bySource = new Map<string, Map<number, Queued<Want>>>();
  readonly #needed = new Set<Queued<Want>>();
  readonly #ahead = new Set<Queued<Want>>();

  get aheadCount(): number {
    return this.#ahead.size;
  }

  /** Ranges may overlap, since one reader takes an extent whole and another by blocks. */
  add({ source, start, end }: Range, isNeeded: boolean): Queued<Want> {
    const neighbours = this.#bySource.get(source) ?? new Map<number, Queued<Want>>();
    const queued = neighbours.get(start) ?? { source, start, end, wants: [] };
    queued.end = Math.max(queued.end, end);
    this.#bySource.set(source, neighbours.set(start, queued));
    if (isNeeded) this.#ahead.delete(queued);
    if (!this.#needed.has(queued)) (isNeeded ? this.#needed : this.#ahead).add(queued);
    return queued;
  }

  /** Removes the range whose turn it is and those that lie around it, and returns them in the order of their starts. */
  take(readsAhead: boolean): Queued<Want>[] | undefined {
    const [first] = this.#needed.size > 0 || !readsAhead ? this.#needed : this.#ahead;
    if (!first) return undefined;
    const neighbours = [...this.#bySource.get(first.source)!.values()];
    const group = around(first, readsAhead ? neighbours : neighbours.filter((each) => this.#needed.has(each)));
    for (const queued of group) this.#remove(queued);
    return group;
  }

  dropAhead(isUnwanted: (queued: Queued<Want>) => boolean): void {
    for (const queued of this.#ahead) if (isUnwanted(queued)) this.#remove(queued);
  }

  #remove(queued: Queued<Want>): void {
    const neighbours = this.#bySource.get(queued.source)!;
    if (neighbours.delete(queued.start) && neighbours.size === 0) this.#bySource.delete(queued.source);
    if (!this.#needed.delete(queued)) this.#ahead.delete(queued);
  }
}

function around<Want>(first: Queued<Want>, all: Queued<Want>[]): Queued<Want>[] {
  const sorted = all.sort((a, b) => a.start - b.start);
  let low = sorted.indexOf(first);
  let high = low;
  let { start, end } = first;
  const joins = (next: Queued<Want> | undefined): boolean => {
    if (!next || next.isAlone || first.isAlone) return false;
    if (Math.max(next.start - end, start - next.end) > MAX_GAP_BYTES) return false;
    if (Math.max(end, next.end) - Math.min(start, next.start) > MAX_READ_BYTES) return false;
    start = Math.min(start, next.start);
    end = Math.max(end, next.end);
    return true;
  };
  while (joins(sorted[high + 1])) high++;
  while (joins(sorted[low - 1])) low--;
  return sorted.slice(low, high + 1);
}
