import Sqlite from 'better-sqlite3';
import { Kysely, SqliteDialect } from 'kysely';
import { bindQueries } from '../../src/catalog/group-commit.ts';
import type { DirectOptions } from '../../src/catalog/postgres/index.ts';
import { migrate, type Database } from '../../src/catalog/schema.ts';
import { VarveError } from '../../src/system/errors.ts';

const away = () => new VarveError('unavailable', 'The catalog is away.');

/** A catalog in memory that several gateways can use, as they would PostgreSQL. */
export async function sharedCatalog() {
  const sqlite = new Sqlite(':memory:');
  const db: Database = new Kysely({ dialect: new SqliteDialect({ database: sqlite }) });
  await migrate(db, 0);
  const listeners = new Set<() => void>();
  const lastNotice = sqlite.prepare("select value from meta where name = 'lastNotice'").pluck();
  const database = { sqlite, isAway: false, connect };

  /** One gateway's way to it. While `isCut` its calls fail, and while `losesReplies` they fail after their commit. */
  function connect() {
    const link = { isCut: false, losesReplies: false, open };
    const isDown = () => link.isCut || database.isAway;

    function open(options?: DirectOptions) {
      const listener = () => void (isDown() || options?.onNotice?.(''));
      listeners.add(listener);
      const lane = bindQueries({
        async transact(mayWrite, work) {
          if (isDown()) throw away();
          const before = lastNotice.get();
          await db.transaction().execute(work);
          if (lastNotice.get() !== before) for (const each of listeners) each();
          if (mayWrite && link.losesReplies) throw away();
        },
        explain: (error) => error,
        fenceBy: async () => {},
        endSessions: async () => {},
        close: async () => void listeners.delete(listener),
      });
      // A direct lane has no fence but the one in its statement.
      return options ? { ...lane, fenceBy: async () => {} } : lane;
    }

    return link;
  }

  return database;
}
