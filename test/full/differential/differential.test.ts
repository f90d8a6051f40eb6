// docs/compatibility.md describes this test and its variables.
import test, { type ExecutionContext } from 'ava';
import pLimit from 'p-limit';
import { KAFKA_VERSION, startKafka } from '../../../tools/services/kafka.ts';
import { startTestBroker } from '../../support/broker.ts';
import type { Tally } from './pair.ts';
import { consult, runSequence, served, type Oracle } from './sequence.ts';
import { KAFKA_SETTINGS, patientClock, seedsOf, warm } from './set-up.ts';

const OLD_KAFKA_VERSION = '3.9.1';
const { VARVE_TEST_KAFKA, VARVE_TEST_OLD_KAFKA } = process.env;
const SEEDS = seedsOf(12);
/** A sequence mostly waits for Kafka. */
const SIDE_BY_SIDE = 4;
const FAILURES_SHOWN = 5;

async function kafkaAddress(t: ExecutionContext, version: string, given?: string) {
  if (given) return warm('Kafka', given);
  const kafka = await startKafka(KAFKA_SETTINGS, version);
  t.teardown(async () => void (await kafka.stop()));
  return warm('Kafka', kafka.address);
}

test('Varve answers random sequences as Kafka does, in every version of every API', async (t) => {
  t.timeout(15 * 60_000 + SEEDS.length * 30_000);
  const starts = [
    kafkaAddress(t, KAFKA_VERSION, VARVE_TEST_KAFKA),
    kafkaAddress(t, OLD_KAFKA_VERSION, VARVE_TEST_OLD_KAFKA),
  ];
  // If one fails to start, the other must still get its teardown.
  await Promise.allSettled(starts);
  const oracles = await consult(await starts[0], await starts[1]);
  // A Varve serves one sequence at a time: a seal for another could come in the middle of a Fetch, and leave it empty.
  const varves = await Promise.all(
    Array.from({ length: SIDE_BY_SIDE }, () => startTestBroker(t, {}, { clock: patientClock })),
  );
  await Promise.all(varves.map(({ address }) => warm('Varve', address)));
  const idle = [...varves];

  const tally: Tally = new Map();
  const limit = pLimit(SIDE_BY_SIDE);
  function run(seed: number, oracle: Oracle) {
    const varve = idle.pop()!;
    return runSequence(seed, oracle, varve, tally).finally(() => idle.push(varve));
  }
  const runs = SEEDS.flatMap((seed) => oracles.map((oracle) => limit(run, seed, oracle)));
  const failures = (await Promise.all(runs)).filter((failure) => failure !== undefined);
  const sum = (field: 'compared' | 'clean') => [...tally.values()].reduce((total, each) => total + each[field], 0);
  t.log(
    `${runs.length} sequences, ${failures.length} failed; ${sum('compared')} replies agreed, ${sum('clean')} without an error`,
  );
  t.is(failures.length, 0, failures.slice(0, FAILURES_SHOWN).join('\n\n'));

  const everyVersion = [...served].flatMap(([api, versions]) => versions.map((version) => `${api.name} v${version}`));
  t.deepEqual(
    everyVersion.filter((name) => !tally.has(name)),
    [],
    'These were never compared',
  );
  t.deepEqual(
    varves.flatMap(({ logs }) => logs).filter(({ level }) => level >= 50),
    [],
    'Varve logged errors',
  );
});
