// Each file under declarations/ holds only what `--help` needs. A command's code, under commands/, loads when it runs.
import { Command } from 'commander';
import { DESCRIPTION, VERSION } from '../system/version.ts';
import { declareArchiveCommands } from './declarations/archive.ts';
import { declareBrokerCommands } from './declarations/broker.ts';
import { declareCheckCommands } from './declarations/checks.ts';
import { declareClusterCommands } from './declarations/cluster.ts';
import { declareGroupCommands } from './declarations/groups.ts';
import { declareRecoveryCommands } from './declarations/recovery.ts';
import { declareStreamCommands } from './declarations/streams.ts';
import { declareTenantCommands } from './declarations/tenants.ts';
import { declareTopicCommands } from './declarations/topics.ts';
import { declareUserCommands } from './declarations/users.ts';
import { examples } from './flags.ts';

export function createProgram(): Command {
  const program = new Command('varve')
    .description(`${DESCRIPTION}.`)
    .version(VERSION)
    .exitOverride()
    // Commander repeats an unknown option whole, and people try --password=….
    .configureOutput({
      outputError: (text, write) => write(text.replace(/(unknown option '(?:--[^=']*|-[^-]))[^]*'/, "$1'")),
    })
    .addHelpText(
      'after',
      examples('varve serve', 'varve topics create orders', 'varve replay orders --from earliest', 'varve status'),
    )
    .showHelpAfterError('Add --help for the usage.');

  program.commandsGroup('The broker:');
  declareBrokerCommands(program);
  program.commandsGroup('Topics and records:');
  declareTopicCommands(program);
  declareGroupCommands(program);
  declareStreamCommands(program);
  program.commandsGroup('The archive, checks and recovery:');
  declareArchiveCommands(program);
  declareCheckCommands(program);
  declareRecoveryCommands(program);
  program.commandsGroup('A cluster:');
  declareClusterCommands(program);
  program.commandsGroup('Who may do what:');
  declareUserCommands(program);
  declareTenantCommands(program);
  // Last, or every subcommand would inherit this heading.
  return program.commandsGroup('The broker:').helpCommand(true);
}
