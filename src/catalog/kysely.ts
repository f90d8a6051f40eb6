import { createRequire } from 'node:module';

// Its several hundred modules load faster, and in less memory, as CommonJS.
export const { CompiledQuery, Kysely, sql, SqliteDialect } = createRequire(import.meta.url)(
  'kysely',
) as typeof import('kysely');
