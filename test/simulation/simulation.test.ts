import test from 'ava';
import { simulate } from './simulate.ts';

const { VARVE_TEST_SEED, VARVE_TEST_SEEDS } = process.env;
const FIRST = Number(VARVE_TEST_SEED ?? 1);
const COUNT = Number(VARVE_TEST_SEEDS ?? (VARVE_TEST_SEED ? 1 : 200));
/** Ava gives up when no test has ended for a while. */
const SEEDS_PER_TEST = 100;

for (let first = FIRST; first < FIRST + COUNT; first += SEEDS_PER_TEST) {
  const count = Math.min(SEEDS_PER_TEST, FIRST + COUNT - first);
  test.serial(`seeds ${first} to ${first + count - 1} keep every promise`, async (t) => {
    const { isClean, output } = await simulate(['--seed', first, '--seeds', count]);
    t.true(isClean, output);
    t.regex(output, new RegExp(` ${count} seeds$`, 'm'));
  });
}

test.serial('a seed gives the same trace in another process, whatever ran before it', async (t) => {
  const digests = async (first: number, count: number) =>
    (await simulate(['--seed', first, '--seeds', count, '--digests'])).output.match(/has \d+ lines, .*/g)!;
  const [all, later] = [await digests(1, 10), await digests(3, 8)];
  t.deepEqual(later, all.slice(2));
  t.is(new Set(all).size, 10);
});
