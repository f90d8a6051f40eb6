import { setImmediate as nextTurn } from 'node:timers/promises';
import type { Catalog, Controls } from './catalog.ts';
import { checkFence } from './fence.ts';
import * as queries from './queries.ts';
import { READ_QUERIES } from './read-queries.ts';
import type { Database } from './schema.ts';
import { together } from './together.ts';

const MAX_GROUP = 1000;

export type Work = (db: Database) => Promise<unknown>;

/** A database, as group commit needs it. */
export interface Backend extends Controls {
  /** Transactions that may write take effect one after the other, whoever runs them. */
  transact(mayWrite: boolean, work: Work): Promise<unknown>;
  explain(error: unknown): unknown;
}

interface Job {
  work: Work;
  mayWrite: boolean;
  /** The fence that stood when it was called. */
  epoch: number | undefined;
  resolve(result: unknown): void;
  reject(error: unknown): void;
}

/** Makes a method of each query. */
export function bindEach(run: (work: Work, mayWrite: boolean) => Promise<unknown>, controls: Controls): Catalog {
  const bound = Object.entries(queries).map(([name, each]) => {
    const query = each as (db: Database, ...args: unknown[]) => Promise<unknown>;
    const mayWrite = !READ_QUERIES.has(name);
    return [name, (...args: unknown[]) => run((db) => query(db, ...args), mayWrite)];
  });
  return { ...Object.fromEntries(bound), ...controls } as Catalog;
}

async function runGroup(backend: Backend, jobs: Job[]): Promise<void> {
  const results: unknown[] = [];
  const mayWrite = jobs.some((job) => job.mayWrite);
  const { epoch } = jobs[0]!;
  let cause: unknown;
  // SQLite rolls back by itself on a full disk, and the failure of a second rollback would hide that cause.
  const note = (error: Error): never => {
    cause ??= error;
    throw error;
  };
  try {
    await backend.transact(mayWrite, async (db) => {
      if (mayWrite && epoch !== undefined) await checkFence(db, epoch).catch(note);
      const calls = jobs.map(
        ({ work }) =>
          () =>
            work(db).catch(note),
      );
      if (mayWrite) for (const call of calls) results.push(await call());
      else results.push(...(await together(db, calls)));
    });
    jobs.forEach((job, index) => job.resolve(results[index]));
  } catch (error) {
    for (const job of jobs) job.reject(backend.explain(cause ?? error));
  }
}

/** Runs calls in order. Those that wait together share one transaction, and so one sync and one fate. */
export function bindQueries(backend: Backend): Catalog {
  const waiting: Job[] = [];
  let draining: Promise<void> | undefined;
  let epoch: number | undefined;

  async function drain(): Promise<void> {
    do {
      await nextTurn();
      let count = 1;
      while (count < Math.min(waiting.length, MAX_GROUP) && waiting[count]!.epoch === waiting[0]!.epoch) count++;
      await runGroup(backend, waiting.splice(0, count));
    } while (waiting.length > 0);
    draining = undefined;
  }

  const enqueue = (work: Work, mayWrite: boolean): Promise<unknown> =>
    new Promise((resolve, reject) => {
      waiting.push({ work, mayWrite, epoch, resolve, reject });
      draining ??= drain();
    });

  return bindEach(enqueue, {
    fenceBy: (next) => backend.fenceBy((epoch = next)),
    endSessions: (ended) => backend.endSessions(ended),
    async close() {
      await draining;
      await backend.close();
    },
  });
}
