/** How many times each key is held. It keeps no zero. */
export class Counts<Key> {
  readonly #counts = new Map<Key, number>();

  get size(): number {
    return this.#counts.size;
  }

  keys(): IterableIterator<Key> {
    return this.#counts.keys();
  }

  of(key: Key): number {
    return this.#counts.get(key) ?? 0;
  }

  /** Returns whether the key came or went. */
  add(key: Key, change: 1 | -1): boolean {
    const before = this.of(key);
    if (before + change === 0) return this.#counts.delete(key);
    this.#counts.set(key, before + change);
    return before === 0;
  }
}
