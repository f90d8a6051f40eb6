// What a URL and the PG* variables say about a server. No message here repeats the URL, which may hold a password.
import { readFileSync } from 'node:fs';
import type { ConnectionOptions } from 'node:tls';
import type { ClientConfig } from 'pg';
import { systemCode, VarveError } from '../../system/errors.ts';

/** Each parameter that a URL may have, and the variable that stands in for it. */
const VARIABLES = {
  host: 'PGHOST',
  port: 'PGPORT',
  user: 'PGUSER',
  password: 'PGPASSWORD',
  dbname: 'PGDATABASE',
  options: 'PGOPTIONS',
  sslmode: 'PGSSLMODE',
  sslrootcert: 'PGSSLROOTCERT',
  sslcert: 'PGSSLCERT',
  sslkey: 'PGSSLKEY',
};
/** Hosted services put these in the URLs that they hand out. Varve makes its own choice for each. */
const IGNORED = ['application_name', 'connect_timeout', 'target_session_attrs', 'channel_binding'];
const SSL_MODES = ['disable', 'allow', 'prefer', 'require', 'verify-ca', 'verify-full'];
const SHAPE =
  /^postgres(?:ql)?:\/\/(?:([^:/?#]*)(?::([^/?#]*))?@)?(\[[^\]]*]|[^:/?#@,]*)(?::(\d*))?(?:\/([^?#@]*))?(?:\?([^#]*))?$/;

type Settings = Partial<Record<keyof typeof VARIABLES, string>>;

export interface Target {
  /** For messages. */
  name: string;
  config: ClientConfig;
  /** What to try, in order, while the server refuses TLS or its absence. */
  tls: (ConnectionOptions | false)[];
}

function refuse(problem: string): never {
  throw new VarveError('usage', `The catalog's URL ${problem}`);
}

function split(url: string): Settings | undefined {
  const match = SHAPE.exec(url);
  try {
    if (!match) return undefined;
    const [user, password, host, port, dbname] = match.slice(1, 6).map((part = '') => decodeURIComponent(part));
    const pairs = (match[6]?.split('&') ?? []).filter(Boolean).map((pair) => pair.split(/=(.*)/s, 2));
    if (!pairs.every(([name]) => Object.hasOwn(VARIABLES, name!) || IGNORED.includes(name!))) return undefined;
    const parameters = Object.fromEntries(pairs.map(([name, value = '']) => [name!, decodeURIComponent(value)]));
    return { user, password, host: host!.replace(/^\[|]$/g, ''), port, dbname, ...parameters };
  } catch {
    return undefined;
  }
}

function nameOf({ user, host = '', port, dbname }: Settings): string {
  const place = host.includes(':') ? `[${host}]` : encodeURIComponent(host);
  return `postgres://${user ? `${user}@` : ''}${place}${port ? `:${port}` : ''}/${dbname ?? ''}`;
}

/** Fit for messages and logs. It drops the parameters too, and all of a URL that it cannot take apart. */
export function withoutPassword(url: string): string {
  const settings = split(url);
  return settings ? nameOf(settings) : 'postgres://…';
}

function readPem(settings: Settings, name: keyof Settings): Buffer | undefined {
  const path = settings[name];
  try {
    return path && path !== 'system' ? readFileSync(path) : undefined;
  } catch (error) {
    throw new VarveError('usage', `Cannot read ${path} (${systemCode(error)}). Check ${name} or ${VARIABLES[name]}.`);
  }
}

/** The modes mean what they mean to psql. */
function tlsChoices(settings: Settings): Target['tls'] {
  const mode = settings.sslmode ?? (settings.sslrootcert === 'system' ? 'verify-full' : 'prefer');
  if (!SSL_MODES.includes(mode)) refuse(`or PGSSLMODE has an unknown sslmode. Use one of ${SSL_MODES.join(', ')}.`);
  if (mode === 'disable') return [false];
  const [ca, cert, key] = (['sslrootcert', 'sslcert', 'sslkey'] as const).map((name) => readPem(settings, name));
  if (mode === 'verify-ca' && !ca) refuse('asks for verify-ca. Name the authority in sslrootcert, or use verify-full.');
  if (mode === 'verify-full' || settings.sslrootcert === 'system') return [{ ca, cert, key }];
  const tls = { ca, cert, key, rejectUnauthorized: ca !== undefined, checkServerIdentity: () => undefined };
  return mode === 'allow' ? [false, tls] : mode === 'prefer' ? [tls, false] : [tls];
}

export function parseTarget(url: string, env = process.env): Target {
  const given =
    split(url) ??
    refuse(
      'is not valid. Write postgres://USER:PASSWORD@HOST:PORT/DATABASE with one host, and percent-encode any of ' +
        `/ ? # % in the password. Its parameters may be ${Object.keys(VARIABLES).join(', ')}.`,
    );
  const settings: Settings = {};
  for (const name of Object.keys(VARIABLES) as (keyof Settings)[]) {
    settings[name] = given[name] || env[VARIABLES[name]] || undefined;
  }
  const { host, user, password, options, dbname: database } = settings;
  // An empty shell variable must not lead to whichever server is on this machine.
  if (!host) refuse('names no host. Write postgres://USER@HOST/DATABASE, or set PGHOST.');
  const port = Number(settings.port ?? 5432);
  if (!Number.isInteger(port) || port < 1 || port > 65535) refuse('or PGPORT has a port that is not from 1 to 65535.');
  const tls = host.startsWith('/') ? [false as const] : tlsChoices(settings);
  return { name: nameOf(settings), config: { host, port, user, password, database, options }, tls };
}
