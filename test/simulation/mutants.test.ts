// The simulation is worth as much as what it can catch. Each of these breaks the real source in one place.
import test from 'ava';
import { simulate, type Mutant } from './simulate.ts';

const MAX_SEEDS = 200;
const LOST = /(is|are) lost|has taken offset|cannot be read|does not start: The journal/;

type Case = Mutant & { symptom: RegExp; flags?: string[] };

const MUTANTS: Record<string, Case> = {
  'a journal that is not synced': {
    file: 'src/storage/journal/journal-file.ts',
    from: "this.#file = await this.#disk.open(this.path, 'synced')",
    to: "this.#file = await this.#disk.open(this.path, 'unsynced')",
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
    file: 'src/catalog/queries/segment.ts',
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
  'a seal that forgets aborted transactions': {
    file: 'src/storage/sealer.ts',
    from: 'run.aborted ?? []',
    to: '[]',
    symptom: /shows as committed/,
  },
  'a tombstone that is dropped at once': {
    file: 'src/offload/rewrite/compaction.ts',
    from: 'record.valueSize < 0 && offset < this.#settings.expiredBelow',
    to: 'record.valueSize < 0',
    symptom: /has outlived the newest|is lost/,
  },
  "a gateway's flush without the fence": {
    file: 'src/catalog/queries/journal.ts',
    from: 'if (!(await stands(db, epoch))) return false;',
    to: '',
    symptom: LOST,
    flags: ['--cluster'],
  },
  'a hand-over without its last seal': {
    file: 'src/cluster/handover.ts',
    from: 'placement.letGo(slots);\n  await appender.sealAll();',
    to: 'placement.letGo(slots);',
    symptom: LOST,
    flags: ['--cluster'],
  },
  'a takeover that skips the journal': {
    file: 'src/cluster/takeover.ts',
    from: 'if (frames.length === 0) return',
    to: 'return',
    symptom: LOST,
    flags: ['--cluster'],
  },
};

/** A mutant can fail in other ways too, so this goes on until it shows its symptom. */
async function findSymptom(mutant: Case, first = 1): Promise<string> {
  const { output } = await simulate(
    ['--seed', first, '--seeds', MAX_SEEDS + 1 - first, ...(mutant.flags ?? [])],
    mutant,
  );
  const [failure = output, seed] = /^VARVE_TEST_SEED=(\d+) fails: .*/m.exec(output) ?? [];
  return !mutant.symptom.test(failure) && Number(seed) < MAX_SEEDS ? findSymptom(mutant, Number(seed) + 1) : failure;
}

for (const [name, mutant] of Object.entries(MUTANTS)) {
  test.serial(`catches ${name}`, async (t) => {
    const failure = await findSymptom(mutant);
    t.log(failure.slice(0, 120));
    t.regex(failure, /^VARVE_TEST_SEED=/);
    t.regex(failure, mutant.symptom);
  });
}

test.serial('a mutant whose line is no longer in the source is refused', async (t) => {
  const { isClean, output } = await simulate([], { file: 'src/wiring.ts', from: 'no such line', to: '' });
  t.false(isClean);
  t.regex(output, /src\/wiring.ts has 0 places with "no such line"/);
});
