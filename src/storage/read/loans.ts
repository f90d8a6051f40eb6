/** The memory of caches that one reply is sent from. */
export class Loans {
  readonly #returns: (() => void)[] = [];

  add(onReturn: () => void): void {
    this.#returns.push(onReturn);
  }

  /** Nothing may read that memory afterwards. */
  end(): void {
    for (const onReturn of this.#returns.splice(0)) onReturn();
  }
}

/** Keeps the bytes at hand valid until these loans end, if it returns true. */
export type Borrow = (loans: Loans) => boolean;
