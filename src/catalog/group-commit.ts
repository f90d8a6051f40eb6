import { setImmediate as nextTurn } from 'node:timers/promises';
import type { Catalog } from './catalog.ts';
import * as queries from './queries.ts';
import type { Database } from './schema.ts';

const MAX_GROUP = 1000;

type Query = (db: Database, ...args: unknown[]) => Promise<unknown>;

interface Job {
  query: Query;
  args: unknown[];
  resolve(result: unknown): void;
  reject(error: unknown): void;
}

/** Runs calls in order. Those that wait together share one transaction, and so one sync and one fate. */
export function bindQueries(db: Database, explain: (error: unknown) => unknown): Catalog {
  const waiting: Job[] = [];
  let draining: Promise<void> | undefined;

  async function runGroup(jobs: Job[]): Promise<void> {
    const results: unknown[] = [];
    let cause: unknown;
    try {
      await db.transaction().execute(async (transaction) => {
        for (const { query, args } of jobs) {
          // SQLite rolls back by itself on a full disk, and the failure of a second rollback would hide that cause.
          results.push(await query(transaction, ...args).catch((error: Error) => Promise.reject((cause = error))));
        }
      });
      jobs.forEach((job, index) => job.resolve(results[index]));
    } catch (error) {
      for (const job of jobs) job.reject(explain(cause ?? error));
    }
  }

  async function drain(): Promise<void> {
    do {
      await nextTurn();
      await runGroup(waiting.splice(0, MAX_GROUP));
    } while (waiting.length > 0);
    draining = undefined;
  }

  const bind =
    (query: Query) =>
    (...args: unknown[]): Promise<unknown> =>
      new Promise((resolve, reject) => {
        waiting.push({ query, args, resolve, reject });
        draining ??= drain();
      });

  async function close(): Promise<void> {
    await draining;
    await db.destroy();
  }

  const bound = Object.entries(queries).map(([name, query]) => [name, bind(query as Query)]);
  return { ...Object.fromEntries(bound), close } as Catalog;
}
