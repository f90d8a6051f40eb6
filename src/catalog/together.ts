import { isPostgres } from './kysely.ts';
import type { Database } from './schema.ts';

type Results<Work> = {
  -readonly [Index in keyof Work]: Work[Index] extends () => infer Result ? Awaited<Result> : never;
};

/**
 * Runs queries that do not depend on each other. On PostgreSQL they share their round trips. None outlives a failure of
 * another, after which it would be committed by itself.
 */
export async function together<const Work extends readonly (() => unknown)[]>(
  db: Database,
  work: Work,
): Promise<Results<Work>> {
  if (!isPostgres(db)) {
    const results: unknown[] = [];
    for (const each of work) results.push(await each());
    return results as Results<Work>;
  }
  const failures: unknown[] = [];
  const start = (each: () => unknown): Promise<unknown> => Promise.resolve().then(each);
  const values = await Promise.all(work.map((each) => start(each).catch((error) => failures.push(error))));
  if (failures.length > 0) throw failures[0];
  return values as Results<Work>;
}
