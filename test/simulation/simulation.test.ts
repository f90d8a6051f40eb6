import test from 'ava';
import { simulate } from './simulate.ts';

const { VARVE_TEST_SEED, VARVE_TEST_SEEDS } = process.env;
const FIRST = Number(VARVE_TEST_SEED ?? 1);
/** Ava gives up when no test has ended for a while, so each takes only some seeds. */
const KINDS = [
  { name: 'one machine', flags: [], usualCount: 200, perTest: 100, replayed: 10 },
  { name: 'a cluster', flags: ['--cluster'], usualCount: 20, perTest: 10, replayed: 4 },
];

for (const { name, flags, usualCount, perTest, replayed } of KINDS) {
  const end = FIRST + Number(VARVE_TEST_SEEDS ?? (VARVE_TEST_SEED ? 1 : usualCount));
  for (let first = FIRST; first < end; first += perTest) {
    const count = Math.min(perTest, end - first);
    test.serial(`seeds ${first} to ${first + count - 1} keep every promise on ${name}`, async (t) => {
      const { isClean, output } = await simulate([...flags, '--seed', first, '--seeds', count]);
      t.true(isClean, output);
      t.regex(output, new RegExp(` ${count} seeds$`, 'm'));
    });
  }

  test.serial(`a seed of ${name} gives the same trace in another process, whatever ran before it`, async (t) => {
    const digests = async (first: number, count: number) =>
      (await simulate([...flags, '--seed', first, '--seeds', count, '--digests'])).output.match(/has \d+ lines, .*/g)!;
    const [all, later] = [await digests(1, replayed), await digests(3, replayed - 2)];
    t.deepEqual(later, all.slice(2));
    t.is(new Set(all).size, replayed);
  });
}
