// `npm run bench`: progress goes to standard error, and the report to standard output.
import { writeFile } from 'node:fs/promises';
import { messageOf } from '../../src/system/errors.ts';
import { describeMachine } from './machine.ts';
import { maxStoredBytes, measure } from './measure.ts';
import { parseOptions, type Options } from './options.ts';
import { markdownReport } from './report.ts';
import { checkDisk, useScratch } from './scratch.ts';
import { describeRounds, type Result } from './tables.ts';

// The client that creates MinIO's bucket would print it in the middle of the progress lines.
process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED = 'true';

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
let exit: (code: number) => never = process.exit;
let passed = false;
try {
  if (process.platform !== 'linux') throw new Error('The benchmark reads /proc, so it runs on Linux only.');
  checkDisk(options.dir, maxStoredBytes(options));
  exit = useScratch(options.dir);
  passed = await runAll(options);
} catch (error) {
  console.error(messageOf(error));
}
process.stdout.write('', () => exit(passed ? 0 : 1));
