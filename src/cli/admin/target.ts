// Which admin port a command calls, and as whom.
import type { SecureContextOptions } from 'node:tls';
import { parseValue } from '../../options.ts';
import { url } from '../../options/values.ts';
import { DEFAULT_ADMIN, type AdminFlags } from '../flags.ts';
import { refuse } from '../refuse.ts';
import { allowCleartext, credentialsOf, type Secret } from '../sign-in/credentials.ts';
import { dataDirOf, findLocalToken, type LocalToken } from './local-token.ts';

export interface AdminTarget {
  base: URL;
  /** Without brackets. */
  host: string;
  authorization?: string;
  tls?: SecureContextOptions;
  /** Set if `authorization` is this token, which is sent only to a broker that proves to know it. */
  local?: LocalToken;
}

function parseAdmin(admin: string, usesTls: boolean): URL {
  const schema = url('a URL such as http://127.0.0.1:9644', ['http', 'https']);
  const whole = admin.includes('://') ? admin : `${usesTls ? 'https' : 'http'}://${admin}`;
  const base = new URL(parseValue(schema, whole, '--admin'));
  if (base.username || base.password) refuse('--admin takes no credentials. Add --user NAME.');
  return base;
}

function authorizationOf(secret: Secret): string {
  if ('token' in secret) return `Bearer ${secret.token}`;
  if (secret.username.includes(':')) {
    refuse('--user takes only a name, and on the admin port that cannot hold a colon.');
  }
  return `Basic ${Buffer.from(`${secret.username}:${secret.password}`).toString('base64')}`;
}

export async function findAdmin(flags: AdminFlags): Promise<AdminTarget> {
  const { secret, tls } = await credentialsOf(flags);
  const given = parseAdmin(flags.admin || DEFAULT_ADMIN, tls !== undefined);
  if (flags.tls) given.protocol = 'https:';
  const local =
    secret || tls?.cert ? undefined : await findLocalToken(dataDirOf(flags.dataDir), flags.admin ? given : undefined);
  const base = local ? new URL(local.url) : given;
  const host = base.hostname.replace(/^\[(.*)\]$/, '$1');
  if (local) return { base, host, local, authorization: authorizationOf(local) };
  if (secret && base.protocol === 'http:') allowCleartext(host, flags);
  return { base, host, tls, authorization: secret && authorizationOf(secret) };
}
