// Runs Debian's PostgreSQL on loopback, in a temporary folder.
import { execFile, execFileSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { existsSync, readdirSync } from 'node:fs';
import { chown, mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import pg from 'pg';
import { freePort, startService, type Service } from './process.ts';

const VERSIONS_DIR = '/usr/lib/postgresql';
/** `immediate` is a crash: the next start recovers from the write-ahead log. */
const SIGNALS = { fast: 'SIGINT', immediate: 'SIGQUIT' } as const;

type Shutdown = keyof typeof SIGNALS;

export interface Postgres {
  /** Of the database `postgres`, as the superuser, with the password. */
  url: string;
  port: number;
  /** Returns the URL of a new, empty database. `clauses` go to CREATE DATABASE. */
  createDatabase(clauses?: string): Promise<string>;
  /** Runs a statement as the superuser, or as `url` says. */
  query<Row extends object>(text: string, url?: string): Promise<Row[]>;
  /** Writes a file that only the server may read, and returns its path. */
  writeFile(name: string, content: string): Promise<string>;
  /** Keeps the data and the port, and stays away while `meanwhile` runs. */
  restart(mode?: Shutdown, meanwhile?: () => Promise<unknown>): Promise<void>;
  /** Removes the data too. */
  stop(): Promise<void>;
}

function program(name: string): string {
  const newest = existsSync(VERSIONS_DIR) ? readdirSync(VERSIONS_DIR).sort((a, b) => +b - +a) : [];
  return newest.map((version) => join(VERSIONS_DIR, version, 'bin', name)).find(existsSync) ?? name;
}

/** The server refuses to run as root. */
function serverUser(): { uid: number; gid: number } | undefined {
  const id = (flag: string): number => Number(execFileSync('id', [flag, 'postgres'], { encoding: 'utf8' }));
  return process.getuid?.() === 0 ? { uid: id('-u'), gid: id('-g') } : undefined;
}

async function query<Row extends object>(text: string, connectionString: string): Promise<Row[]> {
  const client = new pg.Client({ connectionString, ssl: false }).on('error', () => {});
  await client.connect();
  return (await client.query<Row>(text).finally(() => client.end())).rows;
}

/** `settings` are further ones for the server. */
export async function startPostgres(settings: Record<string, string> = {}): Promise<Postgres> {
  const folder = await mkdtemp(join(tmpdir(), 'varve-postgres-'));
  const user = serverUser();
  if (user) await chown(folder, user.uid, user.gid);
  async function write(name: string, content: string): Promise<string> {
    const path = join(folder, name);
    await writeFile(path, content, { mode: 0o600 });
    if (user) await chown(path, user.uid, user.gid);
    return path;
  }
  const password = randomBytes(16).toString('hex');
  const options = { ...user, cwd: folder, env: { PATH: process.env.PATH } };
  const init = ['-D', 'data', '-U', 'varve', '-A', 'scram-sha-256', '-E', 'UTF8', '--no-locale', '--no-sync'];
  await promisify(execFile)(program('initdb'), [...init, '--pwfile', await write('password', password)], options);

  const port = await freePort();
  const all = { listen_addresses: '127.0.0.1', port, unix_socket_directories: '', fsync: 'on', ...settings };
  const args = ['-D', 'data', ...Object.entries(all).map(([name, value]) => `--${name}=${value}`)];
  const isReady = (output: string): boolean => /ready to accept (read-only )?connections/.test(output);
  const start = (): Promise<Service> => startService(program('postgres'), args, isReady, options);
  let service = await start();
  const urlOf = (database: string): string => `postgres://varve:${password}@127.0.0.1:${port}/${database}`;
  const url = urlOf('postgres');
  let databases = 0;
  return {
    url,
    port,
    query: (text, other = url) => query(text, other),
    writeFile: write,
    async createDatabase(clauses = '') {
      const name = `varve${++databases}`;
      await query(`create database ${name} ${clauses}`, url);
      return urlOf(name);
    },
    async restart(mode = 'fast', meanwhile) {
      await service.stop(SIGNALS[mode]);
      try {
        await meanwhile?.();
      } finally {
        service = await start();
      }
    },
    async stop() {
      await service.stop(SIGNALS.immediate);
      await rm(folder, { recursive: true, force: true });
    },
  };
}
