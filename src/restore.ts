// Restores a data directory, or a cluster's catalog, from an archive.
import { join } from 'node:path';
import type { Ports } from './broker.ts';
import { CATALOG_FILE, type Catalog } from './catalog/catalog.ts';
import { spawnPostgresCatalog } from './catalog/postgres/index.ts';
import { chooseClusterArchive } from './cluster/join.ts';
import { chooseArchive, type ArchiveChoice, type ChosenArchive } from './offload/archive-location.ts';
import { restore, type RestoreChoices, type Restored } from './offload/restore/restore.ts';
import { openStore } from './offload/stores/open-store.ts';
import { VarveError } from './system/errors.ts';

export type RestorePorts = Pick<Ports, 'clock' | 'disk' | 'openCatalog' | 'openStore'>;

type Inspect = (catalog: Catalog) => Promise<void>;

/** No gateway waits for a restore's lock, so it may take its time over a large manifest. */
const MAX_PAUSE_MS = 30_000;

function inUse(dataDir: string): VarveError {
  const cure = 'A restore never overwrites one: name a new --data-dir, or move this one aside.';
  return new VarveError('usage', `${dataDir} holds a broker's data. ${cure}`);
}

/** Closes the catalog, whatever happens. */
async function fill(
  { clock, openStore: open = openStore }: Pick<RestorePorts, 'clock' | 'openStore'>,
  { catalog, archive, refuseIfUsed }: { catalog: Catalog; archive: ChosenArchive; refuseIfUsed: () => Promise<void> },
  choices: RestoreChoices,
  inspect?: Inspect,
): Promise<Restored> {
  const store = open(archive);
  try {
    await refuseIfUsed();
    const restored = await restore({ catalog, store, clock }, archive, choices);
    await inspect?.(catalog);
    return restored;
  } finally {
    await Promise.all([store.close(), catalog.close()]);
  }
}

/** `inspect` may read the restored catalog before it is closed. */
export async function restoreDataDir(
  ports: RestorePorts,
  options: ArchiveChoice & RestoreChoices,
  inspect?: Inspect,
): Promise<Restored> {
  const { dataDir } = options;
  const archive = chooseArchive(options, null);
  await ports.disk.makeFolder(dataDir);
  const names = await ports.disk.list(dataDir);
  if (names.includes('journal') || names.includes('segments')) throw inUse(dataDir);
  const catalog = await ports.openCatalog(join(dataDir, CATALOG_FILE));
  // A start that was refused leaves a blank catalog, and a restore on which no broker has run can be done again.
  async function refuseIfUsed(): Promise<void> {
    if ((await catalog.brokerState()).journalPosition > 0) throw inUse(dataDir);
  }
  return fill(ports, { catalog, archive, refuseIfUsed }, options, inspect);
}

/** Builds a cluster's catalog in the PostgreSQL database at `url`, which no gateway may have joined. */
export async function restoreCluster(
  ports: Pick<RestorePorts, 'clock' | 'openStore'>,
  url: string,
  options: ArchiveChoice & Omit<RestoreChoices, 'dryRun'>,
  inspect?: Inspect,
): Promise<Restored> {
  const archive = chooseClusterArchive(options, null);
  const catalog = spawnPostgresCatalog(url, { isRestore: true, maxPauseMs: MAX_PAUSE_MS });
  return fill(ports, { catalog, archive, refuseIfUsed: () => catalog.refuseIfJoined() }, options, inspect);
}
