// Feeds changed inputs to every parser: `npm run fuzz -- --help`.
import { Command, Option } from 'commander';
import { whole } from '../support/arguments.ts';
import { runTarget, TARGETS } from './targets.ts';

/** Each round has a seed of its own, and for requests a new broker. */
const ROUND_INPUTS = 10_000;

const { inputs, seed, target } = new Command('fuzz')
  .option('--inputs <count>', 'how many in all', whole, 20_000)
  .option('--seed <number>', "the first round's seed", whole, 1)
  .addOption(new Option('--target <name>', 'give them all to one parser').choices(Object.keys(TARGETS)))
  .parse()
  .opts();

const seen = new Set<string>();
for (const name of target ? [target] : Object.keys(TARGETS)) {
  const totals: Record<string, number> = {};
  const cpuBefore = process.cpuUsage();
  let left = target ? inputs : Math.ceil(inputs * TARGETS[name].share);
  for (let round = seed; left > 0; left -= ROUND_INPUTS, round++) {
    const count = Math.min(left, ROUND_INPUTS);
    const { counts, findings } = await runTarget(name, round, count);
    for (const [what, each] of Object.entries(counts)) totals[what] = (totals[what] ?? 0) + each;
    for (const [place, finding] of findings) {
      if (!seen.has(place)) console.log(`\n--target ${name} --seed ${round} --inputs ${count} finds:\n${finding}\n`);
      seen.add(place);
    }
  }
  const { user, system } = process.cpuUsage(cpuBefore);
  const told = Object.entries(totals).map(([what, count]) => `${count} ${what}`);
  console.log(`${name}: ${told.join(', ')}, in ${((user + system) / 1e6).toFixed(0)} s of CPU`);
}
console.log(`${seen.size} findings`);
process.exit(seen.size > 0 ? 1 : 0);
