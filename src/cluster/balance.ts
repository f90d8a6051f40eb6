// Decides which slots move. It does no I/O.

/** A slot with less than this many bytes a second counts only by number. */
const BUSY_LOAD = 16 * 1024;
/** Load is evened out once a gateway has this much of the mean, and then until the gaps are this small. */
const OVERLOAD = 1.25;
const CLOSE_ENOUGH = 0.1;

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
export function planMoves(slots: WeighedSlot[], epochs: number[]): Map<number, number> {
  const holders = epochs.map((epoch, rank) => ({ epoch, rank, slots: slots.filter(({ owner }) => owner === epoch) }));
  const mean = (measure: (holder: Holder) => number): number =>
    holders.reduce((sum, holder) => sum + measure(holder), 0) / holders.length;

  const meanLoad = mean(loadOf);
  if (holders.some((holder) => loadOf(holder) > OVERLOAD * meanLoad || loadOf(holder) < meanLoad / 2)) {
    level(holders, loadOf, (from, _, gap) => {
      // One that is nearly as large as the gap would only turn it round.
      const fitting = from.slots.filter((slot) => !slot.isPinned && busyLoad(slot) > 0 && slot.load < 0.75 * gap);
      const [best] = fitting.sort((a, b) => Math.abs(a.load - gap / 2) - Math.abs(b.load - gap / 2));
      return gap > CLOSE_ENOUGH * meanLoad ? best : undefined;
    });
  }

  const counts = holders.map(countOf);
  if (Math.max(...counts) - Math.min(...counts) > 1 + CLOSE_ENOUGH * mean(countOf)) {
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
