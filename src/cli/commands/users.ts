import type { User } from '../../security/users.ts';
import { VarveError } from '../../system/errors.ts';
import { shellWord } from '../../system/format.ts';
import { callAdmin } from '../admin/client.ts';
import { findAdmin, type AdminTarget } from '../admin/target.ts';
import type { AdminFlags } from '../flags.ts';
import { formatJsonLines, formatTable, note, print, show } from '../output.ts';
import { refuse } from '../refuse.ts';
import { allowCleartext } from '../sign-in/credentials.ts';
import { askHidden, readSecret, readSecretFile } from '../sign-in/secret-input.ts';

export interface UsersFlags extends AdminFlags {
  json?: boolean;
  administrator?: boolean;
  passwordStdin?: boolean;
  passwordFile?: string;
}

async function newPassword(name: string, target: AdminTarget, flags: UsersFlags): Promise<string> {
  if (target.base.protocol === 'http:' && !target.local) allowCleartext(target.host, flags);
  if (flags.passwordFile !== undefined) return readSecretFile(flags.passwordFile, '--password-file');
  if (!process.stdin.isTTY) {
    if (flags.passwordStdin) return readSecret(process.stdin, 'Standard input');
    throw new VarveError(
      'usage',
      'There is no terminal to ask for the password. Add --password-stdin or --password-file FILE.',
    );
  }
  const [password, again] = await askHidden(`New password for ${name}: `, 'Once more: ');
  if (password !== again) refuse('The two passwords differ, so nothing was done. Try again.');
  return password!;
}

function pathOf(name: string): string {
  return `/users/${encodeURIComponent(name)}`;
}

async function report(replies: AsyncIterable<User>, flags: UsersFlags, tell: (user: User) => string): Promise<void> {
  for await (const user of replies) await show(flags, user, () => `${tell(user)}\n`);
}

function cellsOf({ name, isAdministrator, credentials }: User): string[] {
  return [name, isAdministrator ? 'yes' : 'no', credentials.map(({ mechanism }) => mechanism).join(', ') || 'none'];
}

export async function list(flags: UsersFlags): Promise<void> {
  for await (const { users } of callAdmin<{ users: User[] }>(flags, '/users')) {
    if (flags.json) await print(formatJsonLines(users));
    else if (users.length > 0) await print(formatTable([['NAME', 'ADMINISTRATOR', 'PASSWORD'], ...users.map(cellsOf)]));
    else note('There are no users. Add the first with: varve users add NAME --administrator');
  }
}

export async function add(name: string, flags: UsersFlags): Promise<void> {
  const target = await findAdmin(flags);
  const body = { name, password: await newPassword(name, target, flags), isAdministrator: flags.administrator };
  await report(callAdmin(target, '/users', body), flags, ({ isAdministrator }) =>
    isAdministrator
      ? `Added ${name} as an administrator at ${target.base.origin}.`
      : `Added ${name} at ${target.base.origin}. An ACL or a tenant says what this user may do.`,
  );
}

export async function passwd(name: string, flags: UsersFlags): Promise<void> {
  const target = await findAdmin(flags);
  const body = { password: await newPassword(name, target, flags) };
  await report(
    callAdmin(target, `${pathOf(name)}/password`, body, 'PUT'),
    flags,
    () => `Changed the password of ${name}.`,
  );
}

export function remove(name: string, flags: UsersFlags): Promise<void> {
  const said = `Removed ${name}. ACLs and tenants that name this user stay, and hold for a new user of that name.`;
  return report(callAdmin(flags, pathOf(name), undefined, 'DELETE'), flags, () => said);
}

export function setAdministrator(name: string, isAdministrator: boolean, flags: UsersFlags): Promise<void> {
  return report(
    callAdmin(flags, `${pathOf(name)}/administrator`, { isAdministrator }, 'PUT'),
    flags,
    ({ credentials }) => {
      if (!isAdministrator) return `${name} is not an administrator.`;
      const note = ` That name has no password, so it holds for a token or certificate. To undo: varve users revoke ${shellWord(name)}`;
      return `${name} is an administrator.${credentials.length === 0 ? note : ''}`;
    },
  );
}
