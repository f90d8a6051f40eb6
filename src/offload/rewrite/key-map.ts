import { hash, randomBytes } from 'node:crypto';

/** 96 bits of a key's digest, and its offset. */
const WORDS_PER_SLOT = 4;
const MAX_LOAD = 0.75;
const MAX_DELTA = 2 ** 32 - 2;

/**
 * The newest offset of each key, in a fixed amount of memory. It holds digests, salted so that no one can prepare keys
 * that collide; by chance, two of a million do so once in 10^17 passes.
 */
export class KeyMap {
  readonly #words: Uint32Array;
  readonly #slots: number;
  readonly #baseOffset: number;
  readonly #salt = randomBytes(16).toString('latin1');
  readonly #digest = Buffer.alloc(32);
  #count = 0;

  constructor(maxKeys: number, baseOffset: number) {
    this.#slots = Math.ceil(maxKeys / MAX_LOAD) + 1;
    this.#words = new Uint32Array(this.#slots * WORDS_PER_SLOT);
    this.#baseOffset = baseOffset;
  }

  /** Offsets come in rising order. Returns false if there is no room. */
  set(key: Buffer, offset: number): boolean {
    const at = this.#find(key);
    const words = this.#words;
    if (offset - this.#baseOffset > MAX_DELTA) return false;
    if (words[at + 3] === 0) {
      if (this.#count + 1 > this.#slots * MAX_LOAD) return false;
      this.#count++;
      for (let word = 0; word < 3; word++) words[at + word] = this.#digest.readUInt32LE(4 * word);
    }
    words[at + 3] = offset - this.#baseOffset + 1;
    return true;
  }

  /** -1 for a key that it has not seen. */
  get(key: Buffer): number {
    const stored = this.#words[this.#find(key) + 3]!;
    return stored === 0 ? -1 : this.#baseOffset + stored - 1;
  }

  /** The key's slot, or the empty one where it belongs. */
  #find(key: Buffer): number {
    // Strings, because a Buffer for each digest costs more than the hash.
    const digest = this.#digest;
    digest.write(hash('sha256', this.#salt + key.toString('latin1'), 'binary'), 'latin1');
    const [a, b, c] = [digest.readUInt32LE(0), digest.readUInt32LE(4), digest.readUInt32LE(8)];
    const words = this.#words;
    for (let slot = digest.readUInt32LE(12) % this.#slots; ; slot = (slot + 1) % this.#slots) {
      const at = slot * WORDS_PER_SLOT;
      if (words[at + 3] === 0 || (words[at] === a && words[at + 1] === b && words[at + 2] === c)) return at;
    }
  }
}
