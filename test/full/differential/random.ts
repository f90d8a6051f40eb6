import { createHash } from 'node:crypto';

/** Choices that depend on nothing but the seed. */
export class Random {
  readonly #seed: number;
  #draws = 0;

  constructor(seed: number) {
    this.#seed = seed;
  }

  /** From 0 up to, but not including, `limit`. */
  below(limit: number): number {
    return createHash('sha1').update(`${this.#seed}/${this.#draws++}`).digest().readUInt32BE() % limit;
  }

  percent(chance: number): boolean {
    return this.below(100) < chance;
  }

  flip(): boolean {
    return this.percent(50);
  }

  pick<Item>(items: readonly Item[]): Item {
    return items[this.below(items.length || 1)];
  }

  /** The usual value, or one time in eight an odd one. */
  mostly<Usual, Odd = Usual>(usual: Usual, ...odd: Odd[]): Usual | Odd {
    return this.below(8) > 0 ? usual : this.pick(odd);
  }

  /** The same for a request with many fields, which would seldom be valid if each were odd so often. */
  nearlyAlways<Usual, Odd = Usual>(usual: Usual, ...odd: Odd[]): Usual | Odd {
    return this.below(25) > 0 ? usual : this.pick(odd);
  }

  shuffled<Item>(items: Iterable<Item>): Item[] {
    const left = [...items];
    return Array.from({ length: left.length }, () => left.splice(this.below(left.length), 1)[0]);
  }

  /** From one to `most` of the items. */
  some<Item>(items: Iterable<Item>, most: number): Item[] {
    return this.shuffled(items).slice(0, 1 + this.below(most));
  }

  /** From one to `most` values, none twice. */
  several<Item>(most: number, make: () => Item): Item[] {
    return [...new Set(Array.from({ length: 1 + this.below(most) }, make))];
  }
}
