import test from 'ava';
import fc from 'fast-check';
import { decodePrefixed, encodePrefixed } from '../../src/protocol/codec.ts';
import { MalformedError } from '../../src/protocol/reader.ts';
import { codecOf, messages, valuesOf } from './message-values.ts';
import { bytes, errorOf, mutated, SEEDED } from './support.ts';

/** Drops from `actual` the fields that `model` lacks: a reader fills in those of other versions. */
function pruned(actual: unknown, model: unknown): unknown {
  if (Array.isArray(actual) && Array.isArray(model)) return actual.map((each, index) => pruned(each, model[index]));
  if (!actual || model?.constructor !== Object) return actual;
  return Object.fromEntries(Object.entries(model).map(([key, each]) => [key, pruned(Reflect.get(actual, key), each)]));
}

for (const message of messages) {
  const codec = codecOf(message);
  const versions = Array.from({ length: codec.maxVersion + 1 }, (_, version) => version);

  test(`${message.name} comes back in every version`, (t) => {
    for (const version of versions) {
      for (const value of fc.sample(valuesOf(message, version), { ...SEEDED, numRuns: 10 })) {
        const decoded = decodePrefixed(codec, encodePrefixed(codec, value, version));
        t.deepEqual(pruned(decoded, value), value, `version ${version}`);
      }
    }
  });

  test(`${message.name} answers cut or damaged bytes with MalformedError only`, (t) => {
    for (const version of versions) {
      const errorFrom = (input: Buffer) => errorOf(() => decodePrefixed(codec, input, version));
      const [whole] = fc
        .sample(valuesOf(message, version), { ...SEEDED, numRuns: 4 })
        .map((value) => encodePrefixed(codec, value, version))
        .sort((a, b) => b.length - a.length);
      const cut = Array.from(whole, (_, size) => errorFrom(whole.subarray(0, size)));
      const damaged = fc.sample(fc.oneof(mutated(whole), bytes(40)), { ...SEEDED, numRuns: 40 }).map(errorFrom);
      const others = [...cut, ...damaged.filter(Boolean)].filter((error) => !(error instanceof MalformedError));
      t.deepEqual(others, [], `version ${version}`);
    }
  });
}
