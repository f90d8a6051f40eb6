import type { Command } from 'commander';
import { examples } from '../flags.ts';
import { declareAdminCommand, repeated } from './declare.ts';

const load = (): Promise<typeof import('../commands/topics.ts')> => import('../commands/topics.ts');

export function listCommand(parent: Command, description: string): Command {
  return parent
    .command('list')
    .alias('ls')
    .description(description)
    .argument('[TEXT]', 'Only the names that hold this, in any case.')
    .option('--prefix <TEXT>', 'Only the names that start with this.')
    .option('--limit <NUMBER>', 'Stop after this many.');
}

export function deleteCommand(parent: Command, names: string, description: string): Command {
  return parent.command(`delete ${names}`).description(description).option('-y, --yes', 'Do not ask first.');
}

export function declareTopicCommands(program: Command): void {
  const topics = program
    .command('topics')
    .alias('topic')
    .description('List, create, describe, configure and delete topics.')
    .addHelpText('after', examples('varve topics create orders -p 6', 'varve topics describe orders'));

  declareAdminCommand(
    listCommand(topics, 'List the topics, with their partitions and sizes.')
      .option('--internal', "Also the broker's own topics.")
      .option('--no-sizes', 'Leave out the sizes, which is quicker for very many topics.'),
    async () => (await load()).list,
    'topics list',
    'topics list order --limit 20',
    'topics list --prefix acme. --json',
  );
  declareAdminCommand(
    topics
      .command('create <TOPIC...>')
      .description('Create topics.')
      .option('-p, --partitions <NUMBER>', "How many partitions. Unset, it is the broker's --default-partitions.")
      .option('-c, --config <NAME=VALUE>', 'Set a config. It may be given several times.', repeated)
      .option('--if-not-exists', 'Leave a topic that exists as it is, without failing.'),
    async () => (await load()).create,
    'topics create orders',
    'topics create clicks views -p 12 -c retention.ms=7d -c retention.bytes=10GiB',
    'topics create prices -c cleanup.policy=compact --if-not-exists',
  );
  declareAdminCommand(
    topics
      .command('describe <TOPIC>')
      .description("Show a topic's configs, and each partition's offsets and tiers.")
      .option('--all-configs', 'Also the configs that the topic does not set itself.'),
    async () => (await load()).describe,
    'topics describe orders',
    'topics describe orders --all-configs',
  );
  declareAdminCommand(
    topics
      .command('set <TOPIC> <NAME=VALUE...>')
      .description("Set a topic's configs. A shorter retention expires records."),
    async () => (await load()).set,
    'topics set orders retention.ms=30d max.message.bytes=8MiB',
    'topics set orders retention.ms=forever',
  );
  declareAdminCommand(
    topics.command('unset <TOPIC> <NAME...>').description('Take configs away, so that their defaults hold.'),
    async () => (await load()).unset,
    'topics unset orders retention.ms',
  );
  declareAdminCommand(
    topics
      .command('add-partitions <TOPIC> <NUMBER>')
      .description('Add partitions to a topic. Producers then send some keys to other partitions than before.')
      .option('--total', 'NUMBER is how many it has afterwards, not how many to add.'),
    async () => (await load()).addPartitions,
    'topics add-partitions orders 2',
    'topics add-partitions orders 12 --total',
  );
  declareAdminCommand(
    deleteCommand(topics, '<TOPIC...>', 'Delete topics, with their records in every tier.'),
    async () => (await load()).remove,
    'topics delete orders',
    'topics delete clicks views --yes',
  );
}
