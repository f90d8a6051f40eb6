// `npm run bench`: progress goes to standard error, and the report to standard output.
import { writeFile } from 'node:fs/promises';
import { messageOf } from '../../src/system/errors.ts';
import { drawChart } from './chart.ts';
import type { Load } from './loads/load.ts';
import { describeMachine } from './machine.ts';
import { Entrant, maxStoredBytes } from './measure.ts';
import { parseOptions, type Options } from './options.ts';
import { markdownReport } from './report.ts';
import { runInScratch } from './scratch.ts';
import { describeRounds, type Result } from './tables.ts';

async function* runFamily(loads: Load[], options: Options): AsyncGenerator<Result> {
  const entrants: Entrant[] = [];
  try {
    for (const contender of options.brokers.filter((each) => !each.flushesEachWrite || loads[0]!.meetsFsync)) {
      entrants.push(await Entrant.start(contender, loads[0]!, options));
    }
    for (const load of loads) {
      for (const entrant of entrants) await entrant.prepare(load, options);
      for (let round = 0; round < options.rounds; round++) for (const each of entrants) await each.runRound(options);
      for (const { contender, measurement } of entrants) {
        console.error(`${load.name} on ${contender.label}: ${describeRounds(load, measurement.rounds)}`);
        yield { load: load.name, broker: contender.name, label: contender.label, ...measurement };
      }
    }
  } finally {
    for (const entrant of entrants) await entrant.stop();
  }
}

/** Returns whether every load ran and passed its checks. One that fails does not cost the others their results. */
async function runAll(options: Options): Promise<boolean> {
  const machine = await describeMachine(options.dir);
  const { warm, seconds, roundMb, json, chart } = options;
  const results: Result[] = [];
  const failures: string[] = [];
  const save = async () => {
    const content = { machine, settings: { warm, seconds, roundMb }, results, failures };
    if (json) await writeFile(json, `${JSON.stringify(content, null, 2)}\n`);
    if (chart) await writeFile(chart, drawChart(results));
  };
  // A bad path should fail now, not after the first load.
  await save();

  const familyOf = ({ family, name }: Load) => family ?? name;
  for (const family of new Set(options.only.map(familyOf))) {
    try {
      const loads = options.only.filter((load) => familyOf(load) === family);
      for await (const result of runFamily(loads, options)) results.push(result);
    } catch (error) {
      failures.push(family);
      console.error(messageOf(error));
    }
    await save();
  }

  if (results.length > 0) console.log(markdownReport(results, options, machine));
  if (failures.length > 0) console.log(`\n**Failed:** ${failures.join('; ')}.`);
  return failures.length === 0;
}

const options = parseOptions();
await runInScratch(options.dir, maxStoredBytes(options), '--warm, --rounds or --round-mb', () => runAll(options));
