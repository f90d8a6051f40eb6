// Looks at the catalog and the journal of a stopped broker, and changes neither.
import { copyFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { CATALOG_FILE, type Catalog } from '../catalog/catalog.ts';
import type { BrokerState } from '../catalog/rows.ts';
import { catalogDamage, isCatalogInUse } from '../catalog/salvage.ts';
import type { RestorePorts } from '../restore.ts';
import { JOURNAL_CAPACITY_BYTES, JournalFile } from '../storage/journal/journal-file.ts';
import { replayJournal } from '../storage/recovery.ts';
import { fileRange, fileSize } from '../storage/segment/segment-bytes.ts';
import { Topics } from '../storage/topics.ts';
import { isFailure, messageOf, systemCode, VarveError } from '../system/errors.ts';
import { namesIn } from './files.ts';

export const CATALOG_FILES = [CATALOG_FILE, `${CATALOG_FILE}-wal`];

const UNREADABLE = 'the disk cannot read some of it';

export type Examined =
  | { catalog: Catalog; state: BrokerState; journalProblem?: string; catalogProblem?: undefined }
  | { catalog?: undefined; state?: BrokerState; journalProblem?: undefined; catalogProblem: string };

/** Fails unless the folder holds the data of a broker that is not running. */
export async function requireStopped(dataDir: string): Promise<void> {
  const names = await namesIn(dataDir);
  if (![...CATALOG_FILES, 'journal', 'segments', 'archive'].some((name) => names.includes(name))) {
    const cure = 'Check --data-dir. To start from an archive alone, run "varve restore".';
    throw new VarveError('missing', `${dataDir} holds no broker's data. ${cure}`);
  }
  if (isCatalogInUse(join(dataDir, CATALOG_FILE))) {
    const cure = 'Stop it first. To check it while it runs, use "varve verify --admin URL".';
    throw new VarveError('usage', `A broker is using ${dataDir}. ${cure}`);
  }
}

function refuseUnfit({ restore, following }: BrokerState, dataDir: string): void {
  if (restore === 'unfinished') {
    throw new VarveError('usage', `The restore into ${dataDir} did not finish. Run "varve restore" again.`);
  }
  if (following) {
    const cure = 'Check the archive with "varve verify --archive URL". If it does not start, give it a new --data-dir.';
    throw new VarveError('usage', `${dataDir} belongs to a read-only broker, and holds only its groups. ${cure}`);
  }
}

/** Fails as `damaged` if the catalog cannot be the one that the journal was written with. */
async function journalProblem(ports: RestorePorts, dataDir: string, catalog: Catalog): Promise<string | undefined> {
  const state = await catalog.brokerState();
  const file = new JournalFile(ports.disk, join(dataDir, 'journal'), state.clusterId, JOURNAL_CAPACITY_BYTES);
  const { frames, problem } = await file.inspect(state).catch((error: unknown) => {
    if (systemCode(error) !== 'EIO') throw error;
    return { frames: [], problem: `is damaged (${UNREADABLE})` };
  });
  await replayJournal({ catalog, topics: new Topics(catalog), file, clock: ports.clock }, frames);
  return problem;
}

/** A sector that the disk cannot read becomes zeros. Returns whether there was none. */
async function copySalvaging(from: string, to: string): Promise<boolean> {
  try {
    await copyFile(from, to);
    return true;
  } catch (error) {
    if (systemCode(error) !== 'EIO') throw error;
    await writeFile(to, await fileRange(from)(0, (await fileSize(from))!));
    return false;
  }
}

/** Copies the catalog into `workFolder`. If it is fit for use, the caller gets that copy open, and closes it. */
export async function examine(ports: RestorePorts, dataDir: string, workFolder: string): Promise<Examined> {
  const present = (await namesIn(dataDir)).filter((name) => CATALOG_FILES.includes(name));
  if (!present.includes(CATALOG_FILE)) return { catalogProblem: 'is missing' };
  const copies = await Promise.all(present.map((name) => copySalvaging(join(dataDir, name), join(workFolder, name))));
  const path = join(workFolder, CATALOG_FILE);
  const damage = copies.includes(false) ? UNREADABLE : catalogDamage(path);
  if (damage) return { catalogProblem: `is damaged (${damage})` };
  let catalog: Catalog | undefined;
  let state: BrokerState | undefined;
  try {
    catalog = await ports.openCatalog(path);
    state = await catalog.brokerState();
    refuseUnfit(state, dataDir);
    await catalog.allTopics();
    if (state.archive) return { catalog, state, journalProblem: await journalProblem(ports, dataDir, catalog) };
    await catalog.close();
    // A start that is refused leaves one.
    return { catalogProblem: 'is empty' };
  } catch (error) {
    await catalog?.close();
    if (isFailure(error, 'damaged') && state) return { state, catalogProblem: 'is older than the journal' };
    // A value may be damaged in a file whose structure is sound.
    const isOfValue = error instanceof SyntaxError || systemCode(error) === 'SQLITE_ERROR';
    if (!isOfValue && !isFailure(error, 'damaged')) throw error;
    return { catalogProblem: `is damaged (${messageOf(error)})` };
  }
}
