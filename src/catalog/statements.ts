// Pieces that several queries share.
import type { Expression, SqlBool } from 'kysely';
import { sql } from './kysely.ts';
import type { PartitionId } from './rows.ts';

/** Keeps a statement under the databases' limits on parameters. */
const ROWS_PER_STATEMENT = 500;

export function* chunks<T>(rows: T[]): Generator<T[]> {
  for (let at = 0; at < rows.length; at += ROWS_PER_STATEMENT) yield rows.slice(at, at + ROWS_PER_STATEMENT);
}

export function ofPartition({ topicId, partition }: PartitionId): Expression<SqlBool> {
  return sql`"topicId" = ${topicId} and "partition" = ${partition}`;
}

/** Kafka refuses two names that differ only in `.` and `_`, because their metrics would clash. */
export function foldName(name: string): string {
  return name.replaceAll('.', '_');
}
