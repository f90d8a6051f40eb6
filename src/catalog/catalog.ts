import { spawnService, type Closeable } from '../system/worker.ts';
import type * as queries from './queries.ts';
import type { Database } from './schema.ts';

export const CATALOG_FILE = 'catalog.db';

type Bound<Query> = Query extends (db: Database, ...args: infer Args) => infer Result
  ? (...args: Args) => Result
  : never;

export interface Controls extends Closeable {
  /** From now on, a call that may write fails unless this gateway epoch still stands. */
  fenceBy(epoch: number): Promise<void>;
  /** Cuts that gateway's connections, which frees whatever locks they hold. */
  endSessions(epoch: number): Promise<void>;
}

/** The port to the catalog. Calls take effect and resolve in the order made, and are durable when they resolve. */
export type Catalog = { [Name in keyof typeof queries]: Bound<(typeof queries)[Name]> } & Controls;

/** Opens the SQLite catalog on a thread of its own. It stays locked against other brokers until it is closed. */
export function spawnCatalog(path: string): Catalog {
  return spawnService<Catalog>(new URL('catalog-worker.ts', import.meta.url), path);
}
