import { createRequire } from 'node:module';
import type { QueryExecutorProvider } from 'kysely';

// Its several hundred modules load faster, and in less memory, as CommonJS.
const kysely = createRequire(import.meta.url)('kysely') as typeof import('kysely');

export const { CompiledQuery, Kysely, PostgresAdapter, PostgresDialect, sql, SqliteDialect } = kysely;

/** For the rare statement that differs between the two databases. */
export function isPostgres(db: QueryExecutorProvider): boolean {
  return db.getExecutor().adapter instanceof PostgresAdapter;
}
