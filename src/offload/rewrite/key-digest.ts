import { hash, randomBytes } from 'node:crypto';

/** The largest below 2^32. */
const PRIME = 4_294_967_291;
export const DIGEST_WORDS = 3;
/** A longer key stands in by its SHA-256. Up to here the sums stay exact. */
const MAX_PLAIN_BYTES = 256;
const SHA_BYTES = 32;

function drawFactors(): Float64Array {
  const bytes = randomBytes(6 * DIGEST_WORDS * (MAX_PLAIN_BYTES + SHA_BYTES));
  return new Float64Array(bytes.length / 6).map((_, index) => bytes.readUIntBE(6 * index, 6) % PRIME);
}

/**
 * 96 bits for a key, several times as fast as a call into Node's hashes. Each word is a sum of the key's bytes, times
 * secret random factors, modulo a prime. That is a universal hash: whatever two keys are chosen, by someone who sees
 * no digest, a word of theirs is the same with a chance of one in that prime.
 */
export class KeyDigest {
  readonly words = new Uint32Array(DIGEST_WORDS);
  readonly #factors = drawFactors();

  /** Sets `words`. */
  take(bytes: Buffer, start: number, sizeBytes: number): void {
    if (sizeBytes <= MAX_PLAIN_BYTES) this.#sum(bytes, start, sizeBytes, 0);
    else this.#sum(hash('sha256', bytes.subarray(start, start + sizeBytes), 'buffer'), 0, SHA_BYTES, MAX_PLAIN_BYTES);
  }

  #sum(bytes: Buffer, start: number, sizeBytes: number, firstPlace: number): void {
    const factors = this.#factors;
    let a = 0;
    let b = 0;
    let c = 0;
    for (let at = start, factor = DIGEST_WORDS * firstPlace; at < start + sizeBytes; at++, factor += DIGEST_WORDS) {
      // One more, so that a zero differs from the end of a shorter key.
      const term = bytes[at]! + 1;
      a += term * factors[factor]!;
      b += term * factors[factor + 1]!;
      c += term * factors[factor + 2]!;
    }
    this.words[0] = a - PRIME * Math.floor(a / PRIME);
    this.words[1] = b - PRIME * Math.floor(b / PRIME);
    this.words[2] = c - PRIME * Math.floor(c / PRIME);
  }
}
