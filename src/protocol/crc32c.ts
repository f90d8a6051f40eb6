import { createRequire } from 'node:module';

interface Implementation {
  calculate: (bytes: Buffer, seed?: number) => number;
}

const require = createRequire(import.meta.url);
const chosen = require('fast-crc32c') as Implementation;

export const crc32c = chosen.calculate;

/** fast-crc32c falls back silently to JavaScript, some 20 times slower, when its addon did not build. */
export const crc32cIsNative = /\[native code\]/.test(crc32c.toString());
