import type { Command } from 'commander';
import { examples } from '../flags.ts';
import { declareAdminCommand, repeated } from './declare.ts';
import { deleteCommand, listCommand } from './topics.ts';

const load = (): Promise<typeof import('../commands/groups.ts')> => import('../commands/groups.ts');

export function declareGroupCommands(program: Command): void {
  const groups = program
    .command('groups')
    .alias('group')
    .description('List, describe, rewind and delete consumer groups.')
    .addHelpText('after', examples('varve groups list', 'varve groups rewind billing --to earliest'));

  declareAdminCommand(
    listCommand(groups, 'List the groups, with their state, members and lag.'),
    async () => (await load()).list,
    'groups list',
    'groups list bill --json',
  );
  declareAdminCommand(
    groups.command('describe <GROUP>').description("Show a group's members, and its offset and lag in each partition."),
    async () => (await load()).describe,
    'groups describe billing',
  );
  declareAdminCommand(
    groups
      .command('rewind <GROUP>')
      .alias('seek')
      .description('Set where a group reads next. Stop its consumers first.')
      .requiredOption('--to <POSITION>', 'earliest, latest, an offset, a time such as 2026-05-01T12:00, or "2h ago".')
      .option(
        '--topic <TOPIC>',
        'Only this topic, even if the group has not read it yet. It may be repeated.',
        repeated,
      )
      .option('--partition <NUMBER>', 'Only this partition. It may be repeated.', repeated)
      .option('--dry-run', 'Print the new offsets, but change nothing.'),
    async () => (await load()).rewind,
    'groups rewind billing --to earliest',
    'groups rewind billing --to 2026-05-01T12:00 --topic orders --dry-run',
    'groups rewind billing --to 1500 --topic orders --partition 3',
  );
  declareAdminCommand(
    deleteCommand(groups, '<GROUP...>', 'Delete groups that have no members, with their offsets.'),
    async () => (await load()).remove,
    'groups delete billing',
    'groups delete old-1 old-2 --yes',
  );
}
