// Restores a data directory, or a cluster's catalog, from an archive.
import { join } from 'node:path';
import type { Ports } from './broker.ts';
import { CATALOG_FILE, type Catalog } from './catalog/catalog.ts';
import { spawnPostgresCatalog } from './catalog/postgres/index.ts';
import { chooseClusterArchive } from './cluster/join.ts';
import { examineRaggedEnd, type RaggedEnd } from './coordinator/restore/ragged-end.ts';
import { chooseArchive, type ArchiveChoice, type ChosenArchive } from './offload/archive-location.ts';
import { restore, type RestoreChoices, type Restored as RestoredChain } from './offload/restore/restore.ts';
import { openStore } from './offload/stores/open-store.ts';
import type { Fault, VerifyParts } from './offload/verify/events.ts';
import { verify } from './offload/verify/verify.ts';
import { isFailure, VarveError } from './system/errors.ts';

export type RestorePorts = Pick<Ports, 'clock' | 'disk' | 'openCatalog' | 'openStore'>;

export interface Restored extends RestoredChain {
  /** Of an archive that a running cluster left behind. */
  raggedEnd: RaggedEnd | undefined;
}

/** `faults` are looked for only in a restore that ends at a chosen manifest. */
type Inspect = (catalog: Catalog, faults: Fault[]) => Promise<void>;

interface Target {
  catalog: Catalog;
  archive: ChosenArchive;
  refuseIfUsed: () => Promise<void>;
  onRefused?: () => Promise<void>;
}

/** No gateway waits for a restore's lock, so it may take its time over a large manifest. */
const MAX_PAUSE_MS = 30_000;

function inUse(dataDir: string): VarveError {
  const cure = 'A restore never overwrites one: name a new --data-dir, or move this one aside.';
  return new VarveError('usage', `${dataDir} holds a broker's data. ${cure}`);
}

/** An earlier manifest names segments that merging or deletion may have removed since. */
async function faultsOf(parts: Pick<VerifyParts, 'catalog' | 'store' | 'url'>): Promise<Fault[]> {
  const faults: Fault[] = [];
  for await (const event of verify({ ...parts, segmentFolder: '', refresh: () => Promise.resolve() }, {})) {
    if (event.type === 'fault') faults.push(event);
  }
  return faults;
}

/** Closes the catalog, whatever happens. */
async function fill(
  { clock, openStore: open = openStore }: Pick<RestorePorts, 'clock' | 'openStore'>,
  { catalog, archive, refuseIfUsed, onRefused }: Target,
  choices: RestoreChoices,
  inspect?: Inspect,
): Promise<Restored> {
  const store = open(archive);
  let raggedEnd: RaggedEnd | undefined;
  async function onUnclosed(): Promise<void> {
    raggedEnd = await examineRaggedEnd({ catalog, store });
    if (raggedEnd) await catalog.updateBrokerState({ provenCommits: raggedEnd.provenCommits });
  }
  try {
    await refuseIfUsed();
    const restored = await restore({ catalog, store, clock, onUnclosed }, archive, choices);
    await inspect?.(catalog, choices.manifest ? await faultsOf({ catalog, store, url: archive.url }) : []);
    return { ...restored, raggedEnd };
  } catch (error) {
    if (isFailure(error, 'usage')) await onRefused?.();
    throw error;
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
  let isMarked = false;
  // A start that was refused leaves a blank catalog, and a restore on which no broker has run can be done again.
  async function refuseIfUsed(): Promise<void> {
    const state = await catalog.brokerState();
    if (state.journalPosition > 0) throw inUse(dataDir);
    // Cut short while it waits for the archive, it must not leave what starts as a new, empty broker.
    isMarked = !state.archive && !state.following && !state.restore;
    if (isMarked) await catalog.updateBrokerState({ restore: 'unfinished' });
  }
  // The refusal may suggest another use of the directory, such as a read-only broker.
  async function onRefused(): Promise<void> {
    if (isMarked && !(await catalog.archiveProgress()).newest) await catalog.updateBrokerState({ restore: null });
  }
  return fill(ports, { catalog, archive, refuseIfUsed, onRefused }, options, inspect);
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
