import type { Dice } from './dice.ts';

/** The chance of each fault in one call that it can strike, at its strongest. */
const RATES = {
  'failed write': 0.01,
  'failed sync': 0.03,
  'flipped bit in a local read': 0.05,
  'short local read': 0.05,
  'failed commit': 0.02,
  'commit that succeeds but reports failure': 0.02,
  'failed store call': 0.04,
  'upload that succeeds but reports failure': 0.15,
  'upload that lands after its failure': 0.05,
  'delete that succeeds but reports failure': 0.3,
  'delete that is done in part': 0.3,
  'flipped bit in a download': 0.05,
  'short download': 0.05,
  'lost reply': 0.04,
};

const CLUSTER_RATES = {
  'commit that lands after its failure': 0.01,
  'flush or heartbeat that lands after its failure': 0.02,
  "peer's request that arrives late": 0.03,
};

export type Fault = keyof typeof RATES | keyof typeof CLUSTER_RATES;

/** Each seed has its own mix, since one fault can hide another's effect. */
export class Faults {
  isOn = false;
  readonly #dice: Dice;
  readonly #rates: Record<string, number> = {};
  readonly #onStrike: (fault: Fault) => void;

  constructor(dice: Dice, onStrike: (fault: Fault) => void) {
    this.#dice = dice;
    this.#onStrike = onStrike;
    this.#mix(RATES);
  }

  addThoseOfCluster(): void {
    this.#mix(CLUSTER_RATES);
  }

  strikes(fault: Fault): boolean {
    if (!this.isOn || !this.#dice.chance(this.#rates[fault])) return false;
    this.#onStrike(fault);
    return true;
  }

  #mix(rates: Record<string, number>): void {
    for (const [fault, rate] of Object.entries(rates)) this.#rates[fault] = rate * this.#dice.oneOf([0, 0, 0.3, 1]);
  }
}
