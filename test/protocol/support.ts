import { readFileSync } from 'node:fs';
import fc from 'fast-check';

export const SEEDED = { seed: 20_260_501, numRuns: 100 };

type Captured = Record<'batches' | 'replies' | 'requests', Record<string, string>>;
const fixtures: Captured = JSON.parse(readFileSync(new URL('fixtures/captured.json', import.meta.url), 'utf8'));

export function captured(group: keyof Captured, name: string): Buffer {
  return Buffer.from(fixtures[group][name], 'hex');
}

export function bytes(maxLength: number, minLength = 0): fc.Arbitrary<Buffer> {
  return fc.uint8Array({ minLength, maxLength, size: 'max' }).map((array) => Buffer.from(array));
}

/** Copies `original` with a few bytes changed. */
export function mutated(original: Buffer): fc.Arbitrary<Buffer> {
  const change = fc.tuple(fc.nat(original.length - 1), fc.integer({ min: 1, max: 255 }));
  return fc.array(change, { minLength: 1, maxLength: 3 }).map((changes) => {
    const copy = Buffer.from(original);
    for (const [at, bits] of changes) copy[at] ^= bits;
    return copy;
  });
}

export function errorOf(action: () => unknown): unknown {
  try {
    action();
  } catch (error) {
    return error;
  }
}
