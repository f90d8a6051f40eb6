import { join } from 'node:path';
import test from 'ava';
import { installStreams } from '../../../tools/services/kafka.ts';
import { freePort } from '../../../tools/services/process.ts';
import { eventually } from '../../../src/compat/eventually.ts';
import { temporaryFolder } from '../../support/broker.ts';
import { observe, type Pair } from '../clients/support/observer.ts';
import { java } from '../clients/support/run.ts';
import { evict, serve } from '../clients/support/varve.ts';
import { background } from './background.ts';

const KILLS = 3;
const LINES_PER_KILL = 900;

function linesFrom(first: number) {
  return Array.from({ length: LINES_PER_KILL }, (_, index) => ({
    value: [7, 11, 13].map((kinds) => `word-${(first + index) % kinds}`).join(' '),
  }));
}

/** Each word's counts, in the order that they were written. */
function histories(updates: Pair[]) {
  const counts: Record<string, number[]> = {};
  for (const { key, value } of updates) (counts[key!] ??= []).push(Number(value));
  return counts;
}

test('a Streams word count with exactly_once_v2 stays exact while Varve is killed', async (t) => {
  const classPath = await installStreams();
  const folder = await temporaryFolder(t);
  // Small segments put part of the open transactions in the archive.
  const setup = { dataDir: join(folder, 'data'), port: await freePort(), args: ['--segment-size', '64KiB'] };
  let varve = await serve(t, setup);
  let observer = await observe(t, varve);
  await observer.create('lines');
  await observer.create('counts');
  const program = join(import.meta.dirname, 'WordCount.java');
  await background(t, java(classPath, `-Djava.io.tmpdir=${folder}`, program, varve.address, join(folder, 'state')));

  const expected: Record<string, number[]> = {};
  let wordCount = 0;
  async function addLines(first: number) {
    const lines = linesFrom(first);
    await observer.write('lines', lines);
    for (const word of lines.flatMap(({ value }) => value.split(' '))) {
      (expected[word] ??= []).push(expected[word].length + 1);
      wordCount++;
    }
  }

  for (let kill = 0; kill < KILLS; kill++) {
    const before = wordCount;
    await addLines(kill * LINES_PER_KILL);
    await eventually('the new lines to be under way', async () => (await observer.read('counts')).length > before);
    await varve.stop('SIGKILL');
    varve = await serve(t, setup);
    observer = await observe(t, varve);
  }
  await addLines(KILLS * LINES_PER_KILL);

  // A word counted twice would reach the total early, so only the end of the input says that all counts are out.
  const [repartition] = (await observer.topics()).filter((name) => name!.endsWith('-repartition'));
  for (const topic of ['lines', repartition!]) {
    await eventually(`${topic} to be consumed`, () => observer.hasConsumed('word-count', topic));
  }
  await evict(t, varve, 'counts');
  t.deepEqual(histories(await observer.read('counts')), expected);
});
