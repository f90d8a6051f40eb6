import type { Command } from 'commander';
import { examples } from '../flags.ts';
import { settingFlags } from '../tenants/namespace-flags.ts';
import { declareAdminCommand, type Action } from './declare.ts';

function withSettings(command: Command): Command {
  for (const [, { flag, argument, help }] of settingFlags) command.option(`--${flag} <${argument}>`, help);
  return command;
}

function declareTenants(program: Command): void {
  const tenants = program
    .command('tenants')
    .description("Manage tenants. A tenant's users see only its topics, groups and transactional ids.")
    .addHelpText(
      'after',
      examples('varve tenants create acme', 'varve tenants add-user acme alice', 'varve namespaces create acme.orders'),
    );
  for (const [usage, name, description, ...lines] of [
    ['create <TENANT>', 'create', 'Create a tenant.', 'create acme'],
    ['list', 'list', 'List the tenants and their usage.', 'list', 'list --json'],
    ['show <TENANT>', 'show', "Show a tenant's users, namespaces and usage.", 'show acme'],
    [
      'add-user <TENANT> <USER...>',
      'addUser',
      'Confine users to a tenant, and give them all that it owns.',
      'add-user acme alice bob',
      'add-user acme "CN=orders,O=Acme"',
    ],
    ['remove-user <TENANT> <USER...>', 'removeUser', 'Leave users to their ACLs alone.', 'remove-user acme bob'],
    ['delete <TENANT>', 'remove', 'Delete a tenant that has no namespaces and no users.', 'delete acme'],
  ] as const) {
    const load = async (): Promise<Action> => (await import('../commands/tenants.ts'))[name];
    declareAdminCommand(
      tenants.command(usage).description(description),
      load,
      ...lines.map((line) => `tenants ${line}`),
    );
  }
}

function declareNamespaces(program: Command): void {
  const namespaces = program
    .command('namespaces')
    .description('Manage namespaces: the retention and limits of the topics named TENANT.NAMESPACE.TOPIC.')
    .addHelpText(
      'after',
      examples('varve namespaces create acme.orders --retention 7d --max-size 100GiB', 'varve namespaces list'),
    );
  const command = (usage: string): Command => namespaces.command(usage);
  const adopt = (): Command =>
    command('adopt <NAMESPACE> [TOPIC...]')
      .option('--all', 'Every topic under its name.')
      .option('--dry-run', 'Print what would be adopted and what would expire, but change nothing.')
      .option('--shorten-retention', "Go on although the namespace's retention is shorter than a topic has now.");
  for (const [subcommand, name, description, ...lines] of [
    [
      withSettings(command('create <NAMESPACE>')),
      'create',
      'Create a namespace in a tenant.',
      'create acme.orders',
      'create acme.logs --retention 7d --max-topics 100 --max-partitions 1000 --max-size 100GiB',
    ],
    [command('list [TENANT]'), 'list', 'List the namespaces and their usage.', 'list', 'list acme --json'],
    [command('show <NAMESPACE>'), 'show', "Show a namespace's settings and usage.", 'show acme.orders'],
    [
      withSettings(command('set <NAMESPACE>')),
      'set',
      "Change a namespace's settings. A shorter retention expires records.",
      'set acme.orders --retention forever --offload-age 5s',
    ],
    [
      command('unset <NAMESPACE> <SETTING...>'),
      'unset',
      "Take settings away. Without a retention, the broker's default holds.",
      'unset acme.orders max-size offload-age',
    ],
    [
      adopt(),
      'adopt',
      'Take in topics that were there before the namespace.',
      'adopt acme.orders --all --dry-run',
      'adopt acme.orders acme.orders.paid',
    ],
    [command('delete <NAMESPACE>'), 'remove', 'Delete a namespace that has no topics.', 'delete acme.orders'],
  ] as const) {
    const load = async (): Promise<Action> => (await import('../commands/namespaces.ts'))[name];
    declareAdminCommand(subcommand.description(description), load, ...lines.map((line) => `namespaces ${line}`));
  }
}

export function declareTenantCommands(program: Command): void {
  declareTenants(program);
  declareNamespaces(program);
}
