// The simulation is worth as much as what it can catch. Each of these breaks the real source in one place.
import test from 'ava';
import { simulate, type Mutant } from './simulate.ts';

const MAX_SEEDS = 200;
const LOST =
  /is lost|are lost|has taken offset|disagree|does not start|cannot be read|called damaged|OUT_OF_ORDER|OUT_OF_RANGE|differs/;

const MUTANTS: Record<string, Mutant & { symptom: RegExp }> = {
  'a journal that is not synced': {
    file: 'src/storage/journal/journal-file.ts',
    from: "this.#disk.open(this.path, 'synced')",
    to: "this.#disk.open(this.path, 'unsynced')",
    symptom: LOST,
  },
  'a segment that is not synced': {
    file: 'src/storage/segment/output.ts',
    from: 'await this.#file.sync();',
    to: '',
    symptom: LOST,
  },
  "a segment's folder that is not synced": {
    file: 'src/storage/segment/segment-writer.ts',
    from: 'await this.#onSynced();',
    to: '',
    symptom: LOST,
  },
  'an eviction before the manifest': {
    file: 'src/catalog/segment-queries.ts',
    from: ".where('published', '=', 1).where('local', '=', 1)",
    to: ".where('key', 'is not', null).where('local', '=', 1)",
    symptom: /is removed before a manifest names its copy/,
  },
  "a block's checksum that is skipped": {
    file: 'src/storage/segment/format.ts',
    from: 'return checked(bytes, checksumSeed(extent, block.baseOffset), describe);',
    to: 'return bytes.subarray(0, -CHECKSUM_BYTES);',
    symptom: /Wrong bytes/,
  },
};

for (const [name, mutant] of Object.entries(MUTANTS)) {
  test.serial(`catches ${name}`, async (t) => {
    const { output } = await simulate(['--seed', 1, '--seeds', MAX_SEEDS], mutant);
    const [failure] = /^VARVE_TEST_SEED=\d+ fails: .*/m.exec(output) ?? [output];
    t.log(failure);
    t.regex(failure, mutant.symptom);
  });
}

test.serial('a mutant whose line is no longer in the source is refused', async (t) => {
  const { isClean, output } = await simulate([], { file: 'src/wiring.ts', from: 'no such line', to: '' });
  t.false(isClean);
  t.regex(output, /src\/wiring.ts has 0 places with "no such line"/);
});
