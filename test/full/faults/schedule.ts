// Which faults strike whom, and when. The seed decides that, but not what the processes are doing just then.
import { Random } from '../differential/random.ts';
import { PARTITIONS } from './clients.ts';
import { FAULTS, type FaultName } from './faults.ts';

export const GATEWAYS = 3;
const NAMES = Object.keys(FAULTS) as FaultName[];
/** Drawn more often, because a takeover has the most to go wrong. */
const FAVOURITES: FaultName[] = ['kill -9 and a wiped disk', 'freeze over the lease'];

export interface Strike {
  name: FaultName;
  victim: number;
  delayMs: number;
  dice: number;
}

/** Faults that overlap, each on another gateway, and the partitions that get a burst as they begin. */
export interface Round {
  strikes: Strike[];
  bursts: number[];
}

const restartsPostgres = (name: FaultName) => name.endsWith('PostgreSQL restart');

function roundOf(random: Random, deck: FaultName[], size: number): Round {
  const victims = random.shuffled(Array(GATEWAYS).keys());
  const strikes: Strike[] = [];
  while (strikes.length < size) {
    const isRestarting = strikes.some(({ name }) => restartsPostgres(name));
    const at = deck.findIndex((name) => !(isRestarting && restartsPostgres(name)));
    if (at < 0) break;
    const delayMs = random.below(strikes.length === 0 ? 200 : 4000);
    strikes.push({ name: deck.splice(at, 1)[0], victim: victims.pop(), delayMs, dice: random.below(1000) / 1000 });
  }
  return { strikes, bursts: random.flip() ? random.some(PARTITIONS, 2) : [] };
}

/** Every fault once, in as few rounds as can be. */
export function* everyFault(seed: number): Generator<Round> {
  const random = new Random(seed);
  for (const deck = random.shuffled(NAMES); deck.length > 0;)
    yield { ...roundOf(random, deck, GATEWAYS), bursts: [random.pick(PARTITIONS)] };
}

/** Half of its rounds have one fault, so that the time to recover from that can be measured. */
export function* faultsUntil(seed: number, isOver: () => boolean): Generator<Round> {
  const random = new Random(seed);
  for (const deck: FaultName[] = []; !isOver();) {
    if (deck.length === 0) deck.push(...random.shuffled([...NAMES, ...FAVOURITES, ...FAVOURITES]));
    yield roundOf(random, deck, random.pick([1, 1, 1, 2, 2, GATEWAYS]));
  }
}
