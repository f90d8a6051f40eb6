// The catalog of a cluster. Importing this does not load the PostgreSQL client.
import { spawnService } from '../../system/worker.ts';
import type { Catalog } from '../catalog.ts';

export { withoutPassword } from './url.ts';

/** Calls that wait together share a transaction. One that may write holds the cluster's lock. */
export interface GroupedOptions {
  direct?: false;
  /** How long this process may keep a transaction waiting before the server ends it. 2 s if absent. */
  maxPauseMs?: number;
  /** Keeps out a second restore for as long as the connection lasts. */
  isRestore?: boolean;
}

/** Each call runs as it is: with no transaction, no lock and no check of the fence. */
export interface DirectOptions {
  direct: true;
  /** A call that takes longer fails, and may or may not take effect. */
  timeoutMs: number;
  /** Hears the channel `varve`. It gets an empty payload after each reconnect, since some may have been missed. */
  onNotice?: (payload: string) => void;
}

/** Creates or migrates the tables if need be. Once it is open, it reconnects by itself. */
export async function openPostgresCatalog(url: string, options: GroupedOptions | DirectOptions = {}): Promise<Catalog> {
  const { catalog, link } = (await import('./open.ts')).createLane(url, options);
  try {
    await link.session();
    return catalog;
  } catch (error) {
    await link.close();
    throw link.explain(error);
  }
}

/** The same on a thread of its own. It connects at the first call, and tries again at later ones. */
export function spawnPostgresCatalog(url: string, options: GroupedOptions = {}): Catalog {
  return spawnService<Catalog>(new URL('postgres-worker.ts', import.meta.url), { url, options });
}
