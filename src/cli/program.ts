// Each file under groups/ holds only what `--help` needs. A command's code, under commands/, loads when it runs.
import { createRequire } from 'node:module';
import { Command } from 'commander';
import { declareArchiveCommands } from './groups/archive.ts';
import { declareBrokerCommands } from './groups/broker.ts';
import { declareClusterCommands } from './groups/cluster.ts';
import { declareRecoveryCommands } from './groups/recovery.ts';

const { version, description } = createRequire(import.meta.url)('../../package.json') as Record<string, string>;

export function createProgram(): Command {
  const program = new Command('varve')
    .description(`${description}.`)
    .version(version!)
    .exitOverride()
    .showHelpAfterError('Add --help for the usage.');

  declareBrokerCommands(program);
  declareArchiveCommands(program);
  declareRecoveryCommands(program);
  declareClusterCommands(program);
  return program;
}
