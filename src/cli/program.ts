// Each file under groups/ holds only what `--help` needs. A command's code, under commands/, loads when it runs.
import { createRequire } from 'node:module';
import { Command } from 'commander';
import { declareArchiveCommands } from './groups/archive.ts';
import { declareBrokerCommands } from './groups/broker.ts';
import { declareClusterCommands } from './groups/cluster.ts';
import { declareRecoveryCommands } from './groups/recovery.ts';
import { declareTenantCommands } from './groups/tenants.ts';
import { declareUserCommands } from './groups/users.ts';

const { version, description } = createRequire(import.meta.url)('../../package.json') as Record<string, string>;

export function createProgram(): Command {
  const program = new Command('varve')
    .description(`${description}.`)
    .version(version!)
    .exitOverride()
    // Commander repeats an unknown option whole, and people try --password=….
    .configureOutput({
      outputError: (text, write) => write(text.replace(/(unknown option '(?:--[^=']*|-[^-]))[^]*'/, "$1'")),
    })
    .showHelpAfterError('Add --help for the usage.');

  declareBrokerCommands(program);
  declareArchiveCommands(program);
  declareRecoveryCommands(program);
  declareClusterCommands(program);
  declareUserCommands(program);
  declareTenantCommands(program);
  return program;
}
