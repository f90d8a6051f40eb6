import { DIGEST_WORDS, KeyDigest } from './key-digest.ts';

/** A key's digest, and its offset. */
const WORDS_PER_SLOT = DIGEST_WORDS + 1;
const MAX_LOAD = 0.75;
const MAX_DELTA = 2 ** 32 - 2;
/** They take 4 MiB. */
const MAX_MARKS = 2 ** 25;

/** A look-up mostly waits for memory. This many are made together, so that they wait at the same time. */
const GROUP_SIZE = 32;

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
  /** The digest, the home slot and the offset of each key that waits. */
  readonly #waiting = new Uint32Array(GROUP_SIZE * DIGEST_WORDS);
  readonly #homes = new Uint32Array(GROUP_SIZE);
  readonly #offsets = new Float64Array(GROUP_SIZE);
  /** Only written to, so that the reads which warm the cache are not optimised away. */
  readonly #warmed = new Uint32Array(GROUP_SIZE);
  #waitingCount = 0;
  #count = 0;

  /** It is to learn of about `offsetCount` offsets. */
  constructor(maxKeys: number, baseOffset: number, offsetCount: number) {
    this.#slots = Math.ceil(Math.min(maxKeys, Math.max(offsetCount, 1)) / MAX_LOAD) + 1;
    this.#words = new Uint32Array(this.#slots * WORDS_PER_SLOT);
    this.#baseOffset = baseOffset;
    this.#markCount = Math.min(Math.max(offsetCount, 0), MAX_MARKS);
    this.#marks = new Uint8Array(Math.ceil(this.#markCount / 8));
  }

  /** Offsets come in rising order, and count only after `flush`. Either returns the first for which there is no room. */
  add({ bytes, keyStart, keySize }: Keyed, offset: number): number | undefined {
    this.#digest.take(bytes, keyStart, keySize);
    const digest = this.#digest.words;
    const index = this.#waitingCount++;
    for (let word = 0; word < DIGEST_WORDS; word++) this.#waiting[index * DIGEST_WORDS + word] = digest[word]!;
    this.#homes[index] = this.#homeOf(digest);
    this.#offsets[index] = offset;
    return this.#waitingCount === GROUP_SIZE ? this.flush() : undefined;
  }

  flush(): number | undefined {
    const count = this.#waitingCount;
    this.#waitingCount = 0;
    for (let index = 0; index < count; index++) this.#warmed[index] = this.#words[this.#homes[index]!]!;
    for (let index = 0; index < count; index++) if (!this.#enter(index)) return this.#offsets[index];
    return undefined;
  }

  /** Whether a later record has this key. One from the base on must have been added, unless nothing after it was. */
  isReplaced(record: Keyed, offset: number): boolean {
    const delta = offset - this.#baseOffset;
    if (delta >= 0 && delta < this.#markCount) return this.#isMarked(delta);
    this.#digest.take(record.bytes, record.keyStart, record.keySize);
    const digest = this.#digest.words;
    return this.#words[this.#find(digest, 0, this.#homeOf(digest)) + DIGEST_WORDS]! > Math.max(delta + 1, 0);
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

  #enter(index: number): boolean {
    const delta = this.#offsets[index]! - this.#baseOffset;
    if (delta > MAX_DELTA) return false;
    const from = index * DIGEST_WORDS;
    const at = this.#find(this.#waiting, from, this.#homes[index]!);
    const words = this.#words;
    const former = words[at + DIGEST_WORDS]! - 1;
    if (former < 0) {
      if (this.#count + 1 > this.#slots * MAX_LOAD) return false;
      this.#count++;
      for (let word = 0; word < DIGEST_WORDS; word++) words[at + word] = this.#waiting[from + word]!;
    } else if (former < this.#markCount) this.#marks[former >>> 3]! |= 1 << (former & 7);
    words[at + DIGEST_WORDS] = delta + 1;
    return true;
  }

  #homeOf(digest: Uint32Array): number {
    // The sums of keys that count up are evenly spaced, and could crowd together.
    const mixed = Math.imul(digest[0]! ^ digest[1]!, 0x9e3779b1) >>> 0;
    return WORDS_PER_SLOT * Math.floor((mixed / 2 ** 32) * this.#slots);
  }

  /** The slot of the digest that starts at `from`, or the empty one where it belongs. */
  #find(digests: Uint32Array, from: number, home: number): number {
    const words = this.#words;
    for (let at = home; ;) {
      if (words[at + DIGEST_WORDS] === 0) return at;
      const isSame = words[at] === digests[from] && words[at + 1] === digests[from + 1];
      if (isSame && words[at + 2] === digests[from + 2]) return at;
      if ((at += WORDS_PER_SLOT) === words.length) at = 0;
    }
  }
}
