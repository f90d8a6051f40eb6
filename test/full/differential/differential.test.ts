// docs/compatibility.md describes this test and its variables.
import test, { type ExecutionContext } from 'ava';
import pLimit from 'p-limit';
import { systemClock, type Clock } from '../../../src/system/clock.ts';
import { KAFKA_VERSION, startKafka } from '../../../tools/services/kafka.ts';
import { startTestBroker } from '../../support/broker.ts';
import type { Tally } from './pair.ts';
import { consult, runSequence, served, type Oracle } from './sequence.ts';
import { warmUp } from './settle.ts';
import { Side } from './side.ts';

const OLD_KAFKA_VERSION = '3.9.1';
const { VARVE_TEST_SEED, VARVE_TEST_SEEDS, VARVE_TEST_KAFKA, VARVE_TEST_OLD_KAFKA } = process.env;
const FIRST_SEED = Number(VARVE_TEST_SEED ?? 1);
const SEED_COUNT = Number(VARVE_TEST_SEEDS ?? (VARVE_TEST_SEED ? 1 : 12));
/** A sequence mostly waits for Kafka. */
const SIDE_BY_SIDE = 4;
const FAILURES_SHOWN = 5;

/** These shorten waits and spare memory. */
const SETTINGS = {
  'group.initial.rebalance.delay.ms': 0,
  'controller.quorum.append.linger.ms': 0,
  'log.cleaner.dedupe.buffer.size': 10_000_000,
};

/** On a busy machine a slow read, or a rewrite that comes between, would leave a Fetch empty by chance. */
const patientClock: Clock = {
  ...systemClock,
  after: (delayMs, action) => systemClock.after(delayMs < 100 ? delayMs : 100 * delayMs, action),
};

async function warm(name: string, address: string) {
  const side = new Side(name, address);
  await warmUp(side).finally(() => side.close());
  return address;
}

async function kafkaAddress(t: ExecutionContext, version: string, given?: string) {
  if (given) return warm('Kafka', given);
  const kafka = await startKafka(SETTINGS, version);
  t.teardown(async () => void (await kafka.stop()));
  return warm('Kafka', kafka.address);
}

test('Varve answers random sequences as Kafka does, in every version of every API', async (t) => {
  t.timeout(15 * 60_000 + SEED_COUNT * 30_000);
  if (!Number.isInteger(FIRST_SEED + SEED_COUNT) || SEED_COUNT < 1) {
    throw new Error('VARVE_TEST_SEED must be a whole number, and VARVE_TEST_SEEDS one above zero.');
  }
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
  const seeds = Array.from({ length: SEED_COUNT }, (_, at) => FIRST_SEED + at);
  function run(seed: number, oracle: Oracle) {
    const varve = idle.pop()!;
    return runSequence(seed, oracle, varve, tally).finally(() => idle.push(varve));
  }
  const runs = seeds.flatMap((seed) => oracles.map((oracle) => limit(run, seed, oracle)));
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
