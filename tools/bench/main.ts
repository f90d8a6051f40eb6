// `npm run bench`: progress goes to standard error, and the report to standard output.
import { writeFile } from 'node:fs/promises';
import { messageOf } from '../../src/system/errors.ts';
import { describeMachine } from './machine.ts';
import { maxStoredBytes, measure } from './measure.ts';
import { parseOptions, type Options } from './options.ts';
import { markdownReport } from './report.ts';
import { runInScratch } from './scratch.ts';
import { describeRounds, type Result } from './tables.ts';

/** Returns whether every load ran and passed its checks. One that fails does not cost the others their results. */
async function runAll(options: Options): Promise<boolean> {
  const machine = await describeMachine(options.dir);
  const { warm, seconds, roundMb, json } = options;
  const results: Result[] = [];
  const failures: string[] = [];
  const save = async () => {
    const content = { machine, settings: { warm, seconds, roundMb }, results, failures };
    if (json) await writeFile(json, `${JSON.stringify(content, null, 2)}\n`);
  };
  // A bad path should fail now, not after the first load.
  await save();

  for (const load of options.only) {
    for (const contender of options.brokers) {
      const label = load.label ? load.label(contender) : contender.label;
      if (label === null) continue;
      process.stderr.write(`${load.name} on ${label}: `);
      try {
        const measurement = await measure(load, contender, options);
        results.push({ load: load.name, broker: contender.name, label, ...measurement });
        console.error(describeRounds(load, measurement.rounds));
      } catch (error) {
        failures.push(`${load.name} on ${label}`);
        console.error(messageOf(error));
      }
      await save();
    }
  }

  if (results.length > 0) console.log(markdownReport(results, options, machine));
  if (failures.length > 0) console.log(`\n**Failed:** ${failures.join('; ')}.`);
  return failures.length === 0;
}

const options = parseOptions();
await runInScratch(options.dir, maxStoredBytes(options), '--warm, --rounds or --round-mb', () => runAll(options));
