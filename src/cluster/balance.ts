// Decides which slots move. It does no I/O.

/** A slot with less than this many bytes a second counts only by number. */
const BUSY_LOAD = 16 * 1024;
/** Load is evened out once a gateway has this much of the mean, and then until the gaps are this small. */
const OVERLOAD = 1.25;
const CLOSE_ENOUGH = 0.1;
/** A move pauses writes and empties caches, so a gap must be this many bytes a second, and last for this long. */
const WORTHWHILE_GAP = 1024 * 1024;
const LASTING_MS = 20_000;

export interface WeighedSlot {
  id: number;
  owner: number;
  load: number;
  /** A partition that an operator has placed stays. */
  isPinned: boolean;
}

interface Holder {
  epoch: number;
  rank: number;
  slots: WeighedSlot[];
}

const busyLoad = ({ load }: WeighedSlot): number => (load >= BUSY_LOAD ? load : 0);
const loadOf = ({ slots }: Holder): number => slots.reduce((sum, slot) => sum + busyLoad(slot), 0);
const countOf = ({ slots }: Holder): number => slots.filter(({ isPinned }) => !isPinned).length;

function holdersOf(slots: WeighedSlot[], epochs: number[]): Holder[] {
  return epochs.map((epoch, rank) => ({ epoch, rank, slots: slots.filter(({ owner }) => owner === epoch) }));
}

const meanOf = (amounts: number[]): number => amounts.reduce((sum, amount) => sum + amount, 0) / amounts.length;
const isAstray = (load: number, meanLoad: number): boolean => load > OVERLOAD * meanLoad || load < meanLoad / 2;

/** Tells a lasting difference in load from a burst. */
export class LoadWatch {
  /** By epoch, negated for one that has too little: since when it has been astray at every look. */
  #sinceMs = new Map<number, number>();

  isLopsided(slots: WeighedSlot[], epochs: number[], nowMs: number): boolean {
    const loads = holdersOf(slots, epochs).map(loadOf);
    const meanLoad = meanOf(loads);
    const isWide = Math.max(...loads) - Math.min(...loads) >= WORTHWHILE_GAP;
    const astray = loads.flatMap((load, rank) =>
      isWide && isAstray(load, meanLoad) ? [Math.sign(load - meanLoad) * epochs[rank]!] : [],
    );
    this.#sinceMs = new Map(astray.map((key) => [key, this.#sinceMs.get(key) ?? nowMs]));
    const hasLasted = [...this.#sinceMs.values()].some((sinceMs) => nowMs - sinceMs >= LASTING_MS);
    if (hasLasted) this.#sinceMs.clear();
    return hasLasted;
  }
}

type Choose = (from: Holder, to: Holder, gap: number) => WeighedSlot | undefined;

/** Moves slots to whoever has least, from whoever has most and can spare one, until none can. */
function level(holders: Holder[], measure: (holder: Holder) => number, choose: Choose): void {
  const amounts = new Map(holders.map((holder) => [holder, measure(holder)]));
  for (let hasMoved = true; hasMoved;) {
    const [to, ...others] = holders.toSorted((a, b) => amounts.get(a)! - amounts.get(b)!);
    hasMoved = others.reverse().some((from) => {
      const slot = choose(from, to!, amounts.get(from)! - amounts.get(to!)!);
      if (!slot) return false;
      from.slots.splice(from.slots.indexOf(slot), 1);
      to!.slots.push(slot);
      for (const holder of [from, to!]) amounts.set(holder, measure(holder));
      return true;
    });
  }
}

/** Evens out the busy slots by load, then the idle ones by number. Returns the new owners by slot id. */
export function planMoves(slots: WeighedSlot[], epochs: number[], movesLoad = true): Map<number, number> {
  const holders = holdersOf(slots, epochs);
  const meanLoad = meanOf(holders.map(loadOf));
  if (movesLoad && holders.some((holder) => isAstray(loadOf(holder), meanLoad))) {
    level(holders, loadOf, (from, _, gap) => {
      // One that is nearly as large as the gap would only turn it round.
      const fitting = from.slots.filter((slot) => !slot.isPinned && busyLoad(slot) > 0 && slot.load < 0.75 * gap);
      const [best] = fitting.sort((a, b) => Math.abs(a.load - gap / 2) - Math.abs(b.load - gap / 2));
      return gap > CLOSE_ENOUGH * meanLoad ? best : undefined;
    });
  }

  const counts = holders.map(countOf);
  if (Math.max(...counts) - Math.min(...counts) > 1 + CLOSE_ENOUGH * meanOf(counts)) {
    level(holders, countOf, (from, to, gap) => {
      const idle = gap > 1 ? from.slots.filter((slot) => !slot.isPinned && busyLoad(slot) === 0) : [];
      // Taking turns keeps neighbouring slots, and so a topic's partitions, apart.
      return idle.find(({ id }) => id % holders.length === to.rank) ?? idle[idle.length >> 1];
    });
  }
  return new Map(
    holders.flatMap(({ epoch, slots }) => slots.filter(({ owner }) => owner !== epoch).map(({ id }) => [id, epoch])),
  );
}
