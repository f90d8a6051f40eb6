import { join } from 'node:path';
import test from 'ava';
import Sqlite from 'better-sqlite3';
import { openSqliteCatalog } from '../../src/catalog/sqlite.ts';
import { temporaryFolder } from '../support/broker.ts';

test('a commit that meets a full disk says so, and the catalog goes on', async (t) => {
  const path = join(await temporaryFolder(t), 'catalog.db');
  const sqlite = new Sqlite(path);
  const prepare = sqlite.prepare.bind(sqlite);
  let isFull = false;
  // As SQLite does when it cannot extend its log: it rolls back by itself.
  function commit() {
    sqlite.exec(isFull ? 'rollback' : 'commit');
    if (isFull) throw new Sqlite.SqliteError('database or disk is full', 'SQLITE_FULL');
    return {};
  }
  sqlite.prepare = (text) => (text === 'commit' ? { run: commit } : prepare(text));
  const catalog = await openSqliteCatalog(path, sqlite);
  t.teardown(() => catalog.close());
  await catalog.brokerState();

  isFull = true;
  await t.throwsAsync(catalog.reserveProducerIds(10), { code: 'ENOSPC', message: /disk is full/ });
  isFull = false;
  t.is(await catalog.reserveProducerIds(10), 0);
});
