import { createRequire } from 'node:module';

interface Implementation {
  calculate: (bytes: Buffer, seed?: number) => number;
}

const require = createRequire(import.meta.url);
const chosen = require('fast-crc32c') as Implementation;

export const crc32c = chosen.calculate;

/** fast-crc32c falls back silently to JavaScript, some 20 times slower, when its addon did not build. */
export const crc32cIsNative = /\[native code\]/.test(crc32c.toString());

/** Castagnoli's polynomial and the polynomial x⁸, with x⁰ in the highest bit. */
const POLYNOMIAL = 0x82f63b78 | 0;
const ONE_BYTE = 1 << 23;

function multiply(a: number, b: number): number {
  let product = 0;
  for (; a !== 0; a <<= 1) {
    product ^= (a >> 31) & b;
    b = (b >>> 1) ^ (-(b & 1) & POLYNOMIAL);
  }
  return product;
}

/** What following a checksum with 1, 2, 4, … bytes multiplies it by. */
const SHIFTS = new Int32Array(32).fill(ONE_BYTE);
for (let bit = 1; bit < SHIFTS.length; bit++) SHIFTS[bit] = multiply(SHIFTS[bit - 1]!, SHIFTS[bit - 1]!);

/** The checksum of two runs of bytes, one after the other, from their own checksums. */
export function joinCrcs(first: number, second: number, secondBytes: number): number {
  let shifted = first | 0;
  for (let bit = 0, left = secondBytes; left > 0; bit++, left >>>= 1) {
    if (left & 1) shifted = multiply(SHIFTS[bit]!, shifted);
  }
  return (shifted ^ second) >>> 0;
}
