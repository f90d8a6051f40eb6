// npm run faults -- --minutes N --seed S [--keep]
import { loadavg } from 'node:os';
import { parseArgs } from 'node:util';
import { report } from './report.ts';
import { runFaults, type Played } from './run.ts';
import { faultsUntil } from './schedule.ts';

const { values } = parseArgs({
  options: {
    minutes: { type: 'string', default: '5' },
    seed: { type: 'string', default: `${Date.now() % 1e6}` },
    keep: { type: 'boolean' },
  },
});
const [minutes, seed] = [Number(values.minutes), Number(values.seed)];
if (!(minutes > 0 && minutes <= 120) || !Number.isSafeInteger(seed)) {
  console.error('Give --minutes a number above 0 and up to 120, and --seed a whole number.');
  process.exit(2);
}
// Exiting stops every process that the run started.
for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => process.exit(1));

let startMs: number | undefined;
const elapsedS = () => Math.round((Date.now() - (startMs ??= Date.now())) / 1000);
const loads: number[] = [];
console.log(`Seed ${seed}, for ${minutes} minutes`);
const rounds = faultsUntil(seed, () => elapsedS() >= 60 * minutes);
function onPlayed({ strikes, endedTerms }: Played) {
  loads.push(loadavg()[0]);
  const what = strikes.map(({ name, victim }) => `${name} (${victim})`).join(', ');
  console.log(`${elapsedS()} s: ${what}; ${endedTerms} terms ended`);
}
const outcome = await runFaults(rounds, { onPlayed, keep: values.keep });
console.log(report(outcome).join('\n'));
loads.sort((a, b) => a - b);
console.log(`Load average: median ${loads[loads.length >> 1]}, from ${loads[0]} to ${loads.at(-1)}`);
process.exitCode = Number(outcome.findings.length > 0);
