// Makes a new connection fit for the catalog, and a new database into one.
import type { VarveError } from '../../system/errors.ts';
import { CATALOG_VERSION, migrate, refuseNewer } from '../schema.ts';
import type { Session } from './session.ts';

/** The lock's number spells "varve". Each statement after it sees all that the last holder committed. */
export const BEGIN_WRITE = 'begin isolation level read committed; select pg_advisory_xact_lock(508389004901)';
export const BEGIN_READ = 'begin isolation level repeatable read, read only';
export const READ_VERSION = 'select version from varve.format';

const SETTINGS = {
  search_path: 'varve',
  default_transaction_isolation: 'read committed',
  // A client that is frozen or cut off must not keep the lock.
  idle_in_transaction_session_timeout: 2000,
  tcp_keepalives_idle: 5,
  tcp_keepalives_interval: 1,
  tcp_keepalives_count: 5,
  tcp_user_timeout: 10_000,
  lock_timeout: 60_000,
  statement_timeout: 600_000,
  // Every query is written for an index, and tables grow and empty faster than their statistics follow.
  enable_seqscan: 'off',
  jit: 'off',
  max_parallel_workers_per_gather: 0,
};

export type Settings = Partial<typeof SETTINGS>;

interface Facts {
  pid: number;
  fsync: string;
  encoding: string;
  isReadOnly: boolean;
  hasTables: boolean;
}

// A value that a session has set stays, even if the server's is lowered later.
const FACTS = `select pg_backend_pid() as pid, current_setting('fsync') as fsync,
  current_setting('server_encoding') as encoding, current_setting('transaction_read_only') = 'on' as "isReadOnly",
  to_regclass('varve.format') is not null as "hasTables",
  set_config('synchronous_commit', case when current_setting('synchronous_commit') in ('off', 'local') then 'on'
    else current_setting('synchronous_commit') end, false)`;

function problemOf({ fsync, encoding, isReadOnly }: Facts): string | undefined {
  if (isReadOnly) return 'it is a standby, or read-only. Name the primary server, and a database that takes writes.';
  if (fsync !== 'on') return 'fsync is off, so a power cut would lose acknowledged records. Set fsync = on there.';
  if (encoding !== 'UTF8') return `its encoding is ${encoding}. Create the database with ENCODING 'UTF8'.`;
  return undefined;
}

/** Returns the version that a statement ending in `READ_VERSION` finds, unless this Varve is too old for it. */
export async function readVersion(session: Session, text = READ_VERSION): Promise<number> {
  const { version } = (await session.query<{ version: number }>(text)).rows[0]!;
  refuseNewer(version);
  return version;
}

/** It is one transaction under the lock, so of gateways that start together one migrates and the rest find it done. */
async function upgrade(session: Session): Promise<void> {
  await session.query(`${BEGIN_WRITE}; set local statement_timeout = 0`);
  // Unlike `to_regclass`, a query sees what was committed during the wait.
  const found = `select tablename from pg_namespace left join pg_tables on schemaname = nspname and tablename = 'format'
    where nspname = 'varve'`;
  const [schema] = (await session.query<{ tablename: string | null }>(found)).rows;
  // "If not exists" would need the right to create schemas even where one was made for this user.
  if (!schema) await session.query('create schema varve');
  if (!schema?.tablename) await session.query('create table varve.format as select 0 as version');
  await migrate(session.db, await readVersion(session));
  await session.query(`update varve.format set version = ${CATALOG_VERSION}; commit`);
}

/** Sets the session up. `refuse` is given what makes a server unfit. */
export async function configure(
  session: Session,
  settings: Settings,
  refuse: (problem: string) => VarveError,
): Promise<Facts> {
  const sets = Object.entries({ ...SETTINGS, ...settings }).map(([name, value]) => `set ${name} = '${value}';`);
  const facts = (await session.query<Facts>(`${sets.join(' ')} ${FACTS}`)).rows[0]!;
  session.pid = facts.pid;
  const problem = problemOf(facts);
  if (problem) throw refuse(problem);
  return facts;
}

export async function lockForRestore(session: Session): Promise<boolean> {
  return (await session.query('select where pg_try_advisory_lock(508389004902)')).rows.length > 0;
}

export async function ensureSchema(session: Session, { hasTables }: Facts): Promise<void> {
  if (!hasTables || (await readVersion(session)) < CATALOG_VERSION) await upgrade(session);
}
