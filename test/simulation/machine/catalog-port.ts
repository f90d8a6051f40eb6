import { dirname } from 'node:path';
import type { Catalog } from '../../../src/catalog/catalog.ts';
import { VarveError } from '../../../src/system/errors.ts';
import { deferred, type Deferred } from '../../../src/system/signal.ts';
import { Database } from './database.ts';
import type { Life } from './life.ts';
import { systemError, type MemoryDisk } from './memory-disk.ts';

const USUAL_MS = 1;

interface Job {
  name: string;
  args: unknown[];
  result: Deferred<unknown>;
}

/**
 * Stands in for the catalog's thread. Calls that wait together share one commit. A process that dies before the commit
 * loses it, and one that dies after it never hears of it.
 */
export async function catalogPort(life: Life, disk: MemoryDisk, path: string): Promise<Catalog> {
  const { faults } = life.world;
  const database = ((disk.files.get(path) ?? disk.create(path)).database ??= new Database());
  disk.syncFolder(dirname(path));
  const catalog = await database.catalog(path);
  const waiting: Job[] = [];
  let draining: Promise<void> | undefined;

  async function commit(jobs: Job[]): Promise<unknown[]> {
    let isInDoubt = false;
    database.beforeWrite = () => {
      if (disk.freeBytes === 0) throw systemError('SQLITE_FULL', path);
      if (faults.strikes('failed commit')) throw systemError('SQLITE_IOERR_WRITE', path);
      isInDoubt = faults.strikes('commit that succeeds but reports failure');
    };
    const results = await Promise.all(jobs.map(({ name, args }) => catalog[name](...args)));
    if (isInDoubt) throw new VarveError('unavailable', `The catalog ${path} failed to confirm a commit.`);
    return structuredClone(results);
  }

  async function drain(): Promise<void> {
    while (waiting.length > 0) {
      let jobs: Job[] = [];
      const label = `catalog ${waiting[0].name}`;
      await life
        .call(label, USUAL_MS, () => commit((jobs = waiting.splice(0))))
        .then(
          (results) => jobs.forEach(({ result }, index) => result.resolve(results[index])),
          (error) => jobs.forEach(({ result }) => result.reject(error)),
        );
    }
    draining = undefined;
  }

  let isClosed = false;
  const bind =
    (name: string) =>
    async (...args: unknown[]) => {
      if (isClosed) throw new VarveError('unavailable', 'The broker is stopping.');
      const result = deferred<unknown>();
      waiting.push({ name, args: structuredClone(args), result });
      draining ??= drain();
      return result.promise;
    };

  async function close(): Promise<void> {
    isClosed = true;
    await draining;
  }

  return { ...Object.fromEntries(Object.keys(catalog).map((name) => [name, bind(name)])), close } as Catalog;
}
