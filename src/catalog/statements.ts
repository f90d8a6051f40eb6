// Pieces that several queries share.
import type { Expression, SqlBool } from 'kysely';
import { CompiledQuery, isPostgres, sql } from './kysely.ts';
import type { Cleaning, PartitionId, TopicRow } from './rows.ts';
import type { Database, Tables } from './schema.ts';

export { chunks, foldName } from './plain.ts';

/** Any number of values make one parameter, so the statement is prepared once and the query builder has no work. */
export function among(db: Database, column: string, values: readonly string[]): Expression<SqlBool> {
  return isPostgres(db)
    ? sql`${sql.ref(column)} = any(${values}::text[])`
    : sql`${sql.ref(column)} in (select value from json_each(${JSON.stringify(values)}))`;
}

/** As `among`, for a table whose key starts with a partition. */
export function amongPartitions(db: Database, ids: readonly PartitionId[]): Expression<SqlBool> {
  const asked = isPostgres(db)
    ? sql`select * from unnest(${ids.map((id) => id.topicId)}::text[], ${ids.map((id) => id.partition)}::integer[])`
    : sql`select value ->> 0, value ->> 1 from json_each(${JSON.stringify(ids.map((id) => [id.topicId, id.partition]))})`;
  return sql`("topicId", "partition") in (${asked})`;
}

/** Stores each item as JSON, in rows that are numbered from `first` on. */
export async function putNumbered(
  db: Database,
  table: 'changes' | 'notices',
  first: number,
  items: readonly object[],
): Promise<void> {
  const bodies = items.map((item) => JSON.stringify(item));
  const insert = (source: string, list: unknown): Promise<unknown> =>
    db.executeQuery(CompiledQuery.raw(`insert into ${table} (number, body) ${source}`, [first, list]));
  if (bodies.length === 1) await insert('values (?, ?)', bodies[0]);
  else if (!isPostgres(db))
    await insert('select cast(? as bigint) + key, value from json_each(?)', `[${bodies.join()}]`);
  else
    await insert('select ?::bigint + at - 1, body from unnest(?::text[]) with ordinality as given(body, at)', bodies);
}

export function parseCleaning(text: string | null): Cleaning {
  return text === null ? { passes: [], dueAtMs: null } : (JSON.parse(text) as Cleaning);
}

export function ofPartition({ topicId, partition }: PartitionId): Expression<SqlBool> {
  return sql`"topicId" = ${topicId} and "partition" = ${partition}`;
}

export function parseTopic({ id, name, partitionCount, namespace, configs }: Tables['topics']): TopicRow {
  return {
    id,
    name,
    partitionCount,
    ...(namespace && { namespace }),
    configs: JSON.parse(configs) as TopicRow['configs'],
  };
}

/** Those that exist, in any order. */
export async function topicsAmong(db: Database, column: 'id' | 'foldedName', values: string[]): Promise<TopicRow[]> {
  if (values.length === 0) return [];
  return (
    await db
      .selectFrom('topics')
      .selectAll()
      .where(among(db, column, values))
      .execute()
  ).map(parseTopic);
}
