// The tables that the archive describes, and a quick way to fill them.
import { VarveError } from '../system/errors.ts';
import { CompiledQuery, isPostgres } from './kysely.ts';
import { parseColumns, type Column, type Database, type Tables } from './schema.ts';
import { chunks } from './statements.ts';

const PARTITION = 'topicId:text partition';
const ROWS_PER_ARRAY = 5000;

interface Shape {
  key: Column[];
  /** With the key's. */
  columns: Column[];
  /** The columns that concern one machine only, and what a new row has there. */
  local: Record<string, number>;
}

function shape(key: string, rest: string, local: Shape['local'] = {}): Shape {
  return { key: parseColumns(key), columns: parseColumns(`${key} ${rest}`), local };
}

/** A checkpoint holds these, in this order. */
export const ARCHIVED_TABLES = {
  topics: shape('id:text', 'name:text foldedName:text partitionCount configs:text namespace:text?'),
  configs: shape('kind:text name:text', 'body:text'),
  partitions: shape(PARTITION, 'startOffset endOffset cleaning:text?'),
  producers: shape(`${PARTITION} producerId`, 'epoch writtenAtMs transactionStart coordinatorEpoch batches:text'),
  aborted: shape(`${PARTITION} markerOffset`, 'producerId firstOffset stableOffset'),
  epochs: shape(`${PARTITION} startOffset`, 'epoch'),
  segments: shape('id', 'sizeBytes writtenAtMs pinned liveBytes holedAtMs level run key:text?', {
    local: 0,
    published: 1,
    origin: 0,
  }),
  extents: shape(
    `${PARTITION} endOffset`,
    'baseOffset maxTimestamp segmentId position sizeBytes indexPosition indexBytes',
  ),
  garbage: shape('key:text', '', { change: 0, publishedAtMs: -1 }),
} satisfies Partial<Record<keyof Tables, Shape>>;

export type ArchivedTable = keyof typeof ARCHIVED_TABLES;
export const TABLE_NAMES = Object.keys(ARCHIVED_TABLES) as ArchivedTable[];

export function quoted(names: string[]): string {
  return names.map((name) => `"${name}"`).join(', ');
}

/** Rows may come from a manifest, and SQLite would store a value of any type. */
function checked(value: unknown, { name, isText, isOptional }: Column, table: string): unknown {
  if (isText ? typeof value === 'string' : Number.isInteger(value)) return value;
  // A clock may tell fractions.
  if (!isText && Number.isFinite(value) && /(Ms|Timestamp)$/.test(name)) return value;
  if (isOptional && (value === null || value === undefined)) return null;
  throw new VarveError('damaged', `A row of ${table} has no valid ${name}.`);
}

type Row = Record<string, unknown>;

/** PostgreSQL lets a statement touch a key only once, so a key that comes again starts the next. */
function* withoutRepeats(rows: Row[], key: Column[]): Generator<Row[]> {
  let run = new Map<string, Row>();
  for (const row of rows) {
    let name = '';
    for (const column of key) name += `${String(row[column.name])} `;
    if (run.has(name) || run.size === ROWS_PER_ARRAY) {
      yield [...run.values()];
      run = new Map();
    }
    run.set(name, row);
  }
  if (run.size > 0) yield [...run.values()];
}

/** An array for each column. PostgreSQL would take longer to plan a list of values than to insert it. */
function* asArrays(rows: Row[], { key, columns, local }: Shape, table: string): Generator<[string, unknown[]]> {
  const types = [
    ...columns.map(({ isText }) => (isText ? 'text' : 'bigint')),
    ...Object.keys(local).map(() => 'bigint'),
  ];
  const source = `select * from unnest(${types.map((type) => `?::${type}[]`).join(',')})`;
  for (const some of withoutRepeats(rows, key)) {
    const given = columns.map((column) => some.map((row) => checked(row[column.name], column, table)));
    const locals = Object.entries(local).map(([name, preset]) => some.map((row) => row[name] ?? preset));
    yield [source, [...given, ...locals]];
  }
}

function* asTuples(rows: Row[], { columns, local }: Shape, table: string): Generator<[string, unknown[]]> {
  const locals = Object.entries(local);
  const tuple = `(${[...columns, ...locals].map(() => '?').join(',')})`;
  for (const some of chunks(rows)) {
    const values = [];
    for (const row of some) {
      for (const column of columns) values.push(checked(row[column.name], column, table));
      for (const [name, preset] of locals) values.push(row[name] ?? preset);
    }
    yield [`values ${Array(some.length).fill(tuple).join(',')}`, values];
  }
}

/**
 * Inserts rows, in order. Where a key is taken, it updates the columns in `updated`, or else all. The text is
 * made here, since the query builder would take longer over each value than the database does.
 */
export async function putRows<Table extends ArchivedTable>(
  db: Database,
  table: Table,
  rows: Partial<Tables[Table]>[],
  updated?: (keyof Tables[Table] & string)[],
): Promise<void> {
  const layout: Shape = ARCHIVED_TABLES[table];
  const { key, columns, local } = layout;
  const names = [...columns.map(({ name }) => name), ...Object.keys(local)];
  const sets = (updated ?? names.slice(key.length)).map((name) => `"${name}" = excluded."${name}"`).join(', ');
  const onConflict = `on conflict (${quoted(names.slice(0, key.length))}) do update set ${sets}`;
  for (const [source, values] of (isPostgres(db) ? asArrays : asTuples)(rows, layout, table)) {
    await db.executeQuery(
      CompiledQuery.raw(`insert into "${table}" (${quoted(names)}) ${source} ${onConflict}`, values),
    );
  }
}

/** A checkpoint's extents come by partition, and would land all over this index. Building it afterwards is far quicker. */
export function indexExtents(db: Database, isWanted: boolean): Promise<void> {
  const name = 'extentsBySegment';
  if (!isWanted) return db.schema.dropIndex(name).ifExists().execute();
  return db.schema.createIndex(name).ifNotExists().on('extents').column('segmentId').execute();
}
