// Pieces that several queries share.
import type { Expression, SqlBool } from 'kysely';
import { sql } from './kysely.ts';
import type { Cleaning, PartitionId, TopicRow } from './rows.ts';
import type { Tables } from './schema.ts';

/** Keeps a statement under the databases' limits on parameters. */
const ROWS_PER_STATEMENT = 500;

export function* chunks<T>(rows: T[]): Generator<T[]> {
  for (let at = 0; at < rows.length; at += ROWS_PER_STATEMENT) yield rows.slice(at, at + ROWS_PER_STATEMENT);
}

export function parseCleaning(text: string | null): Cleaning {
  return text === null ? { passes: [], dueAtMs: null } : (JSON.parse(text) as Cleaning);
}

export function ofPartition({ topicId, partition }: PartitionId): Expression<SqlBool> {
  return sql`"topicId" = ${topicId} and "partition" = ${partition}`;
}

/** Kafka refuses two names that differ only in `.` and `_`, because their metrics would clash. */
export function foldName(name: string): string {
  return name.replaceAll('.', '_');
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
