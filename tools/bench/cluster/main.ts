// `npm run bench:cluster`: progress goes to standard error, and the report to standard output.
import { loadavg, tmpdir } from 'node:os';
import { Command } from 'commander';
import { messageOf } from '../../../src/system/errors.ts';
import { describeMachine } from '../machine.ts';
import { atLeast, listOption, toPath } from '../options.ts';
import { runInScratch } from '../scratch.ts';
import { GB } from '../stats.ts';
import { list, show, table } from '../tables.ts';
import { bulk } from './bulk.ts';
import { latency } from './latency.ts';
import { limits } from './limits.ts';
import { moves } from './moves.ts';
import type { Part, Settings } from './part.ts';
import { statementRate } from './statements.ts';

const PARTS = [latency, bulk, statementRate, moves, limits];
/** What the bulk part stores at a gigabyte a second, and the gateways' caches. */
const BULK_GB = 30;
const CACHE_GB = 2;

const options = new Command('npm run bench:cluster --')
  .description('Measures gateways on PostgreSQL and MinIO, and prints the results as Markdown.')
  .addOption(listOption('--only <parts>', 'the parts to run', PARTS))
  .option('--scale <factor>', 'run each load this many times as long', atLeast(0.1, 'number'), 1)
  .option('--large-gb <gb>', 'the size of the large partition that is moved', atLeast(0.01, 'number'), 10)
  .option('--dir <dir>', 'where every server keeps its data', toPath, tmpdir())
  .parse()
  .opts<Settings & { only: Part[]; dir: string }>();

/** Returns whether every part ran. One that fails does not cost the others their results. */
async function runAll(): Promise<boolean> {
  const machine = Object.entries(await describeMachine(options.dir)).filter(([name]) => name !== 'Java');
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
  console.log('Each part has a fresh PostgreSQL on its default settings, and a fresh MinIO on one drive.');
  console.log(`They share the cores and the disk with the gateways.\n\n${table(['Machine', ''], 2, machine)}`);
  return hasPassed;
}

const { only, largeGb, scale, dir } = options;
const storedGb = Math.max(only.includes(moves) ? largeGb : 0, only.includes(bulk) ? BULK_GB * scale : 0) + CACHE_GB;
await runInScratch(dir, storedGb * GB, '--scale or --large-gb', runAll);
