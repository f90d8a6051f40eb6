import { Option, type Command } from 'commander';
import type { UsersFlags } from '../commands/users.ts';
import { addAdminOptions, examples } from '../flags.ts';

const load = (): Promise<typeof import('../commands/users.ts')> => import('../commands/users.ts');

function withNewPassword(command: Command): Command {
  return command
    .option('--password-stdin', 'Read the new password from standard input, instead of asking for it.')
    .addOption(
      new Option('--password-file <FILE>', 'Read the new password from this file.').conflicts('passwordStdin'),
    );
}

function finish(command: Command, ...lines: string[]): Command {
  command.option('--json', 'Print each user as one JSON object on a line.');
  return addAdminOptions(command).addHelpText('after', examples(...lines));
}

export function declareUserCommands(program: Command): void {
  const users = program
    .command('users')
    .description('List, add and remove users, and set their passwords.')
    .addHelpText('after', examples('varve users add root --administrator', 'varve users list'));
  const named = (verb: string, text: string): Command => users.command(verb).description(text).argument('<NAME>');

  finish(
    users.command('list').description('List the users who have a password, and the administrators.'),
    'varve users list',
    'varve users list --admin https://kafka.example.com:9644 --user root',
  ).action(async (flags: UsersFlags) => (await load()).list(flags));

  finish(
    withNewPassword(
      named('add', 'Add a user with a password.').option('--administrator', 'Allow this user everything.'),
    ),
    'varve users add root --administrator --data-dir /var/lib/varve',
    'varve users add orders --password-file /run/secrets/orders',
  ).action(async (name: string, flags: UsersFlags) => (await load()).add(name, flags));

  finish(
    withNewPassword(named('passwd', "Change a user's password. Users may change their own.")),
    'varve users passwd alice --user alice',
    'varve users passwd orders --password-stdin < new-password',
  ).action(async (name: string, flags: UsersFlags) => (await load()).passwd(name, flags));

  finish(named('remove', 'Remove a user.'), 'varve users remove alice').action(
    async (name: string, flags: UsersFlags) => (await load()).remove(name, flags),
  );

  finish(
    named('grant', 'Make a user an administrator. The name may be one that a token or certificate gives.'),
    'varve users grant alice',
    'varve users grant CN=ops,O=Example',
  ).action(async (name: string, flags: UsersFlags) => (await load()).setAdministrator(name, true, flags));

  finish(named('revoke', 'Make an administrator an ordinary user.'), 'varve users revoke alice').action(
    async (name: string, flags: UsersFlags) => (await load()).setAdministrator(name, false, flags),
  );
}
