import { tmpdir } from 'node:os';
import { resolve } from 'node:path';
import { Command, InvalidArgumentError, Option } from 'commander';
import { CONTENDERS, type Contender } from './contenders.ts';
import { LOADS } from './loads/index.ts';
import type { Load } from './loads/load.ts';

export interface Options {
  only: readonly Load[];
  brokers: readonly Contender[];
  warm: number;
  seconds: number;
  roundMb: number;
  rounds: number;
  dir: string;
  profile?: string;
  json?: string;
  chart?: string;
}

export function listOption(flags: string, help: string, all: readonly { name: string; family?: string }[]): Option {
  const names = all.map(({ name }) => name).join(',');
  return new Option(flags, help).default(all, names).argParser((text) =>
    [...new Set(text.split(','))].flatMap((wanted) => {
      const named = all.filter(({ name }) => name === wanted);
      const found = named.length > 0 ? named : all.filter(({ family }) => family === wanted);
      if (found.length === 0) throw new InvalidArgumentError(`Choose from ${names}.`);
      return found;
    }),
  );
}

export function atLeast(min: number, kind: 'number' | 'whole number'): (text: string) => number {
  const isKind = kind === 'number' ? Number.isFinite : Number.isInteger;
  return (text) => {
    const value = Number(text);
    if (!isKind(value) || value < min) throw new InvalidArgumentError(`Give a ${kind} of ${min} or more.`);
    return value;
  };
}

/** npm runs a script in the package's folder, but a path means what it meant where the command was typed. */
export const toPath = (text: string) => resolve(process.env.INIT_CWD ?? '.', text);

export function parseOptions(): Options {
  return new Command('npm run bench --')
    .description('Runs each load on each broker, in alternating rounds, and prints the results as Markdown.')
    .addOption(listOption('--only <loads>', 'the loads to run, or families such as gzip', LOADS))
    .addOption(listOption('--brokers <brokers>', 'the brokers to run them on', CONTENDERS))
    .option('--warm <seconds>', 'how long each broker runs the load unmeasured', atLeast(0, 'whole number'), 15)
    .option('--seconds <seconds>', 'a round stops sending after this long', atLeast(0.1, 'number'), 3)
    .option('--round-mb <mb>', 'or after this many megabytes; also the size of a catch-up', atLeast(10, 'number'), 2000)
    .option('--rounds <count>', 'the rounds to take the median of', atLeast(1, 'whole number'), 3)
    .option('--dir <dir>', 'where every broker keeps its data', toPath, tmpdir())
    .option('--profile <dir>', "write Varve's CPU profiles here, a folder for each load", toPath)
    .option('--json <file>', 'also write every round to this file', toPath)
    .option('--chart <file>', 'also draw the ratios as SVG', toPath)
    .parse()
    .opts<Options>();
}
