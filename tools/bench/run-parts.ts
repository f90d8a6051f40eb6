// The frame of a benchmark that is made of parts: progress goes to standard error, and the report to standard output.
import { loadavg, tmpdir } from 'node:os';
import { Command } from 'commander';
import { messageOf } from '../../src/system/errors.ts';
import { describeMachine } from './machine.ts';
import { atLeast, listOption, toPath } from './options.ts';
import type { Part, Settings } from './part.ts';
import { runInScratch } from './scratch.ts';
import { GB } from './stats.ts';
import { list, show, table } from './tables.ts';

type Options = Settings & { only: Part[]; dir: string };

export interface Suite {
  script: string;
  description: string;
  parts: Part[];
  /** Ends the report. */
  note: string;
  /** The most that these parts store at a time. */
  storedGb(options: Options): number;
}

/** Returns whether every part ran. One that fails does not cost the others their results. */
async function runAll(suite: Suite, options: Options): Promise<boolean> {
  const machine = Object.entries(await describeMachine(options.dir));
  let hasPassed = true;
  for (const part of options.only) {
    const startMs = performance.now();
    process.stderr.write(`${part.name}: `);
    const { tables, method } = await part.run(options).catch((error: unknown) => {
      console.error(messageOf(error));
      hasPassed = false;
      return { tables: ['**Failed.**'], method: [] };
    });
    console.error(`${show((performance.now() - startMs) / 1000)} s, load average ${show(loadavg()[0]!)}`);
    console.log([`### ${part.title}`, ...tables, `${list(method)}\n`].join('\n\n'));
  }
  console.log(`${suite.note}\n\n${table(['Machine', ''], 2, machine)}`);
  return hasPassed;
}

export async function runParts(suite: Suite): Promise<void> {
  const options = new Command(`npm run ${suite.script} --`)
    .description(`${suite.description}, and prints the results as Markdown.`)
    .addOption(listOption('--only <parts>', 'the parts to run', suite.parts))
    .option('--scale <factor>', 'make each load this many times as long or as large', atLeast(0.01, 'number'), 1)
    .option('--large-gb <gb>', 'the size of a large partition', atLeast(0.01, 'number'), 10)
    .option('--dir <dir>', 'where every server keeps its data', toPath, tmpdir())
    .parse()
    .opts<Options>();
  await runInScratch(options.dir, suite.storedGb(options) * GB, '--scale or --large-gb', () => runAll(suite, options));
}
