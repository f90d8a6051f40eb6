import Sqlite from 'better-sqlite3';
import { chmodSync } from 'node:fs';
import { dirname } from 'node:path';
import { LRUCache } from 'lru-cache';
import { messageOf, systemCode, VarveError } from '../system/errors.ts';
import type { Catalog } from './catalog.ts';
import { bindQueries } from './group-commit.ts';
import { Kysely, SqliteDialect } from './kysely.ts';
import { CATALOG_VERSION, migrate, type Database } from './schema.ts';

function explain(error: unknown, path: string): unknown {
  const code = systemCode(error) ?? '';
  if (code.startsWith('SQLITE_BUSY')) {
    const message = `Another broker is using ${dirname(path)}. Stop it, or choose another --data-dir.`;
    return new VarveError('usage', message);
  }
  if (/^SQLITE_(CORRUPT|NOTADB)/.test(code)) {
    return new VarveError(
      'damaged',
      `The catalog ${path} is damaged: ${messageOf(error)}. Check the disk, then run "varve repair --data-dir ${dirname(path)}".`,
    );
  }
  if (/^SQLITE_(FULL|IOERR|CANTOPEN|READONLY)/.test(code)) {
    const cure = 'Check that its disk has room and that this user may write there.';
    const failure = new VarveError('unavailable', `The catalog ${path} failed: ${messageOf(error)}. ${cure}`);
    return code === 'SQLITE_FULL' ? Object.assign(failure, { code: 'ENOSPC' }) : failure;
  }
  return error;
}

function connect(sqlite: Sqlite.Database): Database {
  // The lock is the system's, so it goes with a killed process. It is what keeps a second broker out.
  sqlite.pragma('locking_mode = exclusive');
  sqlite.pragma('journal_mode = wal');
  sqlite.pragma('synchronous = full');
  sqlite.pragma('fullfsync = on');
  // Statements with many rows are seldom the same twice, and are large.
  const statements = new LRUCache<string, Sqlite.Statement>({
    maxSize: 200_000,
    sizeCalculation: (_, text) => text.length,
    memoMethod: (text) => sqlite.prepare(text),
  });
  // SQLite rolls back by itself on a full disk, and the failure of a second rollback would hide that cause.
  const prepare = (text: string): Sqlite.Statement =>
    statements.memo(text === 'rollback' && !sqlite.inTransaction ? 'select 1' : text);
  const database = { prepare, close: () => sqlite.close() };
  return new Kysely({ dialect: new SqliteDialect({ database }) });
}

/** Lets the next transaction write over the blocks that the write-ahead log has, on a disk that has no others. */
function rewindLog(sqlite: Sqlite.Database): boolean {
  try {
    sqlite.pragma('wal_checkpoint(restart)');
    return true;
  } catch {
    // The database itself has to grow first. The log is as it was.
    return false;
  }
}

/** The catalog holds the verifiers of passwords. SQLite gives its write-ahead log the same mode. */
function keepFromOtherAccounts(path: string): void {
  try {
    chmodSync(path, 0o600);
  } catch {
    // The file is another account's, or its file system has no modes.
  }
}

/** `given` stands in for the file, and is closed with the catalog. */
export async function openSqliteCatalog(path: string, given?: Sqlite.Database): Promise<Catalog> {
  let sqlite: Sqlite.Database | undefined;
  try {
    sqlite = given ?? new Sqlite(path, { timeout: 0 });
    if (!given && !sqlite.memory) keepFromOtherAccounts(path);
    const db = connect(sqlite);
    const version = sqlite.pragma('user_version', { simple: true }) as number;
    // Taking the write lock writes nothing, so a catalog that needs no migration opens on a full disk.
    sqlite.exec('begin exclusive');
    await migrate(db, version);
    if (version < CATALOG_VERSION) sqlite.pragma(`user_version = ${CATALOG_VERSION}`);
    sqlite.exec('commit');
    let isFull = false;
    return bindQueries({
      transact(mayWrite, work) {
        if (isFull && mayWrite) isFull = !rewindLog(sqlite!);
        return db.transaction().execute(work);
      },
      explain(error) {
        isFull ||= systemCode(error) === 'SQLITE_FULL';
        return explain(error, path);
      },
      fenceBy: () => Promise.resolve(),
      endSessions: () => Promise.resolve(),
      close: () => db.destroy(),
    });
  } catch (error) {
    sqlite?.close();
    throw explain(error, path);
  }
}
