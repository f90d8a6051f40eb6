import test from 'ava';
import { eventsOf } from './history.ts';
import { report } from './report.ts';
import { runFaults } from './run.ts';
import { everyFault } from './schedule.ts';

const SEED = Number(process.env.VARVE_TEST_SEED ?? 1);

test('three gateways keep every promise to real clients through each kind of fault', async (t) => {
  const rounds = [...everyFault(SEED)];
  const outcome = await runFaults(rounds);
  t.log(report(outcome).join('\n'));
  t.deepEqual(outcome.findings.slice(0, 20), []);
  t.is(outcome.played.length, rounds.length);
  t.true(eventsOf(outcome.history.events, 'ack').some(({ client }) => client === 'burster'));
});
