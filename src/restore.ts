// Restores a data directory from an archive.
import { join } from 'node:path';
import type { Ports } from './broker.ts';
import { CATALOG_FILE, type Catalog } from './catalog/catalog.ts';
import { chooseArchive, type ArchiveChoice } from './offload/archive-location.ts';
import { restore, type RestoreChoices, type Restored } from './offload/restore/restore.ts';
import { openStore } from './offload/stores/open-store.ts';
import { VarveError } from './system/errors.ts';

export type RestorePorts = Pick<Ports, 'clock' | 'disk' | 'openCatalog' | 'openStore'>;

function inUse(dataDir: string): VarveError {
  const cure = 'A restore never overwrites one: name a new --data-dir, or move this one aside.';
  return new VarveError('usage', `${dataDir} holds a broker's data. ${cure}`);
}

/** `inspect` may read the restored catalog before it is closed. */
export async function restoreDataDir(
  ports: RestorePorts,
  options: ArchiveChoice & RestoreChoices,
  inspect?: (catalog: Catalog) => Promise<void>,
): Promise<Restored> {
  const { dataDir } = options;
  const archive = chooseArchive(options, null);
  await ports.disk.makeFolder(dataDir);
  const names = await ports.disk.list(dataDir);
  if (names.includes('journal') || names.includes('segments')) throw inUse(dataDir);
  const catalog = await ports.openCatalog(join(dataDir, CATALOG_FILE));
  const store = (ports.openStore ?? openStore)(archive);
  try {
    // A start that was refused leaves a blank catalog, and a restore on which no broker has run can be done again.
    const state = await catalog.brokerState();
    if (state.journalPosition > 0) throw inUse(dataDir);
    const restored = await restore({ catalog, store, clock: ports.clock }, archive, options);
    await inspect?.(catalog);
    return restored;
  } finally {
    await Promise.all([store.close(), catalog.close()]);
  }
}
