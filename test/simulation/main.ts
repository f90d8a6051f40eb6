// Runs a range of seeds: `npm run simulate -- --help`.
import { Command, Option } from 'commander';
import { whole } from '../support/arguments.ts';
import { tellOfCluster } from './cluster/story.ts';
import { runSeed } from './run-seed.ts';

const options = new Command('simulate')
  .addOption(new Option('--seed <number>', 'the first seed, by default 1').env('VARVE_TEST_SEED').argParser(whole))
  .addOption(new Option('--seeds <count>', 'how many to run').env('VARVE_TEST_SEEDS').argParser(whole).default(1))
  .option('--cluster', 'run several gateways on a shared catalog')
  .option('--trace', 'print every call, fault and log line')
  .option('--digests', "print a checksum of each seed's trace")
  .option('--keep-going', 'go on after a seed that fails')
  .parse()
  .opts();

const { seed: first = 1, seeds } = options;
const totals: Record<string, number> = { seeds: 0, 'seeds that fail': 0 };
for (let seed = first; seed < first + seeds && (options.keepGoing || !process.exitCode); seed++) {
  const { world, failure } = await runSeed(seed, options.cluster && tellOfCluster);
  for (const [name, count] of Object.entries({ ...world.counts, seeds: 1 })) totals[name] = (totals[name] ?? 0) + count;
  if (options.trace) console.log(world.trace.join('\n'));
  if (options.digests) console.log(`Seed ${seed} has ${world.trace.length} lines, with the checksum ${world.digest}`);
  if (!failure) continue;
  console.log(`VARVE_TEST_SEED=${seed} fails: ${seeds > 1 ? failure.message : failure.stack}`);
  totals['seeds that fail']++;
  process.exitCode = 1;
}
for (const name of Object.keys(totals).sort()) console.log(`${String(totals[name]).padStart(10)} ${name}`);
