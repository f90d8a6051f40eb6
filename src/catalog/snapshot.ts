// The archived tables as they were at one moment, to be read a page at a time while later transactions change them.
import { CompiledQuery } from './kysely.ts';
import type { Database } from './schema.ts';
import { TABLE_NAMES, ARCHIVED_TABLES, quoted, type ArchivedTable } from './tables.ts';

export interface Page {
  table: ArchivedTable;
  /** The key of the last row before it, or empty. */
  after: unknown[];
  limit: number;
}

/** A connection has one at most, which is lost with it. Each call is part of a transaction that may write. */
export interface Snapshot {
  /** Takes the state that the caller's transaction sees, whose next change has this number. Returns whether it could. */
  take(db: Database, nextChange: number): Promise<boolean>;
  isHeld(db: Database, nextChange: number): Promise<boolean>;
  read(db: Database, page: Page): Promise<unknown[][]>;
  drop(db: Database): Promise<void>;
}

const namesOf = (table: ArchivedTable, part: 'key' | 'columns'): string[] =>
  ARCHIVED_TABLES[table][part].map(({ name }) => name);

/** Reads a page of the table, or of the union of `sources`, each a FROM clause with a WHERE. */
export async function readPage(
  db: Database,
  { table, after, limit }: Page,
  sources = [`"${table}" where true`],
): Promise<unknown[][]> {
  const order = quoted(namesOf(table, 'key'));
  const later = after.length > 0 ? `and (${order}) > (${after.map(() => '?').join(',')})` : '';
  const selects = sources.map((source) => `select ${quoted(namesOf(table, 'columns'))} from ${source} ${later}`);
  const text = `${selects.join(' union all ')} order by ${order} limit ${limit}`;
  const { rows } = await db.executeQuery<object>(
    CompiledQuery.raw(
      text,
      sources.flatMap(() => after),
    ),
  );
  return rows.map(Object.values);
}

/** By the statement that fires it: the row that a trigger saves, and whether that was there before. */
const SAVED = { insert: ['new', 0], update: ['old', 1], delete: ['old', 1] } as const;

/** The condition that what a row was before has not been saved. */
function isUnsaved(table: ArchivedTable, row: string): string {
  const same = namesOf(table, 'key').map((name) => `saved."${name}" = ${row}."${name}"`);
  return `not exists (select 1 from "${table}Before" as saved where ${same.join(' and ')})`;
}

function* savingStatements(table: ArchivedTable): Generator<string> {
  const { columns } = ARCHIVED_TABLES[table];
  const typed = columns.map(({ name, isText }) => `"${name}" ${isText ? 'text' : 'bigint'}`).join(', ');
  const key = quoted(namesOf(table, 'key'));
  yield `create temp table "${table}Before" (${typed}, existed, primary key (${key})) without rowid`;
  for (const [statement, [row, existed]] of Object.entries(SAVED)) {
    const values = columns.map(({ name }) => `${row}."${name}"`).join(', ');
    yield `create temp trigger "${table} ${statement}" after ${statement} on main."${table}"
      when ${isUnsaved(table, row)} begin insert into "${table}Before" values (${values}, ${existed}); end`;
  }
}

const run = (db: Database, text: string): Promise<{ rows: unknown[] }> => db.executeQuery(CompiledQuery.raw(text));

/**
 * The broker's lock on its SQLite file admits no second connection. So temporary triggers save what each row was before
 * its first change, which also spares the write-ahead log a long reader.
 */
const sqliteSnapshot: Snapshot = {
  async take(db, nextChange) {
    await this.drop(db);
    for (const table of TABLE_NAMES) for (const text of savingStatements(table)) await run(db, text);
    await run(db, `create temp table "snapshot${nextChange}" (unused)`);
    return true;
  },
  async isHeld(db, nextChange) {
    return (await run(db, `select 1 from sqlite_temp_master where name = 'snapshot${nextChange}'`)).rows.length > 0;
  },
  read(db, page) {
    const { table } = page;
    return readPage(db, page, [
      `"${table}" as live where ${isUnsaved(table, 'live')}`,
      `"${table}Before" where existed`,
    ]);
  },
  async drop(db) {
    const { rows } = await run(db, "select type, name from sqlite_temp_master where type in ('trigger', 'table')");
    for (const { type, name } of rows as Record<string, string>[]) await run(db, `drop ${type} temp."${name}"`);
  },
};

const lent = new WeakMap<Database, Snapshot>();

/** For a database other than SQLite. */
export function lendSnapshot(transaction: Database, snapshot: Snapshot): Database {
  lent.set(transaction, snapshot);
  return transaction;
}

export function snapshotOf(transaction: Database): Snapshot {
  return lent.get(transaction) ?? sqliteSnapshot;
}
