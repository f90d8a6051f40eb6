// Real files: those that a broker of each released format left behind.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import Sqlite from 'better-sqlite3';
import { unzipSync } from 'fflate';
import { openSqliteCatalog } from '../../src/catalog/sqlite.ts';
import { filesIn } from '../support/data-files.ts';

export const fixtures = filesIn(join(import.meta.dirname, '..', 'fixtures'))
  .filter((path) => path.endsWith('.zip'))
  .map((path) => Object.entries(unzipSync(readFileSync(path))))
  .map((files) => files.map(([name, bytes]) => ({ name, bytes: Buffer.from(bytes) })));

export const filesLike = (pattern: RegExp, files = fixtures.flat()) => files.filter(({ name }) => pattern.test(name));

export async function memoryCatalog() {
  const sqlite = new Sqlite(':memory:');
  return { sqlite, catalog: await openSqliteCatalog(':memory:', sqlite) };
}
