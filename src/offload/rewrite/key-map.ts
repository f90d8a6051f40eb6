import { DIGEST_WORDS, KeyDigest } from './key-digest.ts';

/** A key's digest, and its offset. */
const WORDS_PER_SLOT = DIGEST_WORDS + 1;
const MAX_LOAD = 0.75;
const MAX_DELTA = 2 ** 32 - 2;
/** They take 4 MiB. */
const MAX_MARKS = 2 ** 25;

/** Where a record's key lies. */
export interface Keyed {
  bytes: Buffer;
  keyStart: number;
  keySize: number;
}

/**
 * The newest offset of each key, in a fixed amount of memory. It holds digests, of which two in a million collide
 * once in 10^17 passes. It also marks each offset that a later one replaces, which spares that record a second look-up.
 */
export class KeyMap {
  readonly #words: Uint32Array;
  readonly #slots: number;
  readonly #baseOffset: number;
  readonly #digest = new KeyDigest();
  /** A bit for each offset from the base on. */
  readonly #marks: Uint8Array;
  readonly #markCount: number;
  #count = 0;

  /** It is to learn of about `offsetCount` offsets. */
  constructor(maxKeys: number, baseOffset: number, offsetCount: number) {
    this.#slots = Math.ceil(Math.min(maxKeys, Math.max(offsetCount, 1)) / MAX_LOAD) + 1;
    this.#words = new Uint32Array(this.#slots * WORDS_PER_SLOT);
    this.#baseOffset = baseOffset;
    this.#markCount = Math.min(Math.max(offsetCount, 0), MAX_MARKS);
    this.#marks = new Uint8Array(Math.ceil(this.#markCount / 8));
  }

  /** Offsets come in rising order. Returns false if there is no room. */
  set(record: Keyed, offset: number): boolean {
    if (offset - this.#baseOffset > MAX_DELTA) return false;
    const at = this.#find(record);
    const words = this.#words;
    const former = words[at + DIGEST_WORDS]! - 1;
    if (former < 0) {
      if (this.#count + 1 > this.#slots * MAX_LOAD) return false;
      this.#count++;
      for (let word = 0; word < DIGEST_WORDS; word++) words[at + word] = this.#digest.words[word]!;
    } else if (former < this.#markCount) this.#marks[former >>> 3]! |= 1 << (former & 7);
    words[at + DIGEST_WORDS] = offset - this.#baseOffset + 1;
    return true;
  }

  /** Whether a later record has this key. One from the base on must have been `set`, unless nothing after it was. */
  isReplaced(record: Keyed, offset: number): boolean {
    const delta = offset - this.#baseOffset;
    if (delta >= 0 && delta < this.#markCount) return this.#isMarked(delta);
    return this.#words[this.#find(record) + DIGEST_WORDS]! > Math.max(delta + 1, 0);
  }

  /** Whether the marks alone show that all of these offsets are replaced. */
  areReplaced(baseOffset: number, endOffset: number): boolean {
    if (baseOffset < this.#baseOffset || endOffset - this.#baseOffset > this.#markCount) return false;
    for (let offset = baseOffset; offset < endOffset; offset++) {
      if (!this.#isMarked(offset - this.#baseOffset)) return false;
    }
    return true;
  }

  #isMarked(delta: number): boolean {
    return (this.#marks[delta >>> 3]! & (1 << (delta & 7))) !== 0;
  }

  /** The key's slot, or the empty one where it belongs. */
  #find({ bytes, keyStart, keySize }: Keyed): number {
    this.#digest.take(bytes, keyStart, keySize);
    const digest = this.#digest.words;
    const words = this.#words;
    // The sums of keys that count up are evenly spaced, and could crowd together.
    const mixed = Math.imul(digest[0]! ^ digest[1]!, 0x9e3779b1) >>> 0;
    for (let at = WORDS_PER_SLOT * Math.floor((mixed / 2 ** 32) * this.#slots); ;) {
      if (words[at + DIGEST_WORDS] === 0) return at;
      if (words[at] === digest[0] && words[at + 1] === digest[1] && words[at + 2] === digest[2]) return at;
      if ((at += WORDS_PER_SLOT) === words.length) at = 0;
    }
  }
}
