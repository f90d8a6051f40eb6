// The catalog of one machine. Only a copy is opened: a running broker locks the file, and opening it would change it.
import { constants } from 'node:fs';
import { access, copyFile, mkdtemp, readdir, rm, stat } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import Sqlite from 'better-sqlite3';
import { CATALOG_FILE } from '../catalog/catalog.ts';
import type { BrokerState } from '../catalog/rows.ts';
import { openSqliteCatalog } from '../catalog/sqlite.ts';
import type { BrokerOptions } from '../options.ts';
import { REPAIR_FOLDER } from '../storage/repair-folder.ts';
import { systemDisk } from '../system/disk.ts';
import { systemCode } from '../system/errors.ts';
import { formatSize, shellWord } from '../system/format.ts';
import type { Teardown } from '../system/teardown.ts';
import { viewOfNothing, type CatalogView } from './catalog-view.ts';
import { fail, skipped, type Checkup, type Verdict } from './checkup.ts';

/** The database and its write-ahead log. */
const SUFFIXES = ['', '-wal'];
const COPY_ATTEMPTS = 3;

function unlessAbsent(error: unknown): undefined {
  if (!/^ENO(ENT|TDIR)$/.test(systemCode(error) ?? '')) throw error;
}

async function measure(path: string): Promise<{ stamp: string; sizeBytes: number }> {
  const files = await Promise.all(SUFFIXES.map((suffix) => stat(path + suffix).catch(unlessAbsent)));
  const stamp = files.map((file) => `${file?.mtimeMs} ${file?.size}`).join();
  return { stamp, sizeBytes: files.reduce((sum, file) => sum + (file?.size ?? 0), 0) };
}

async function openCopy(
  path: string,
  copy: string,
  teardown: Teardown,
): Promise<CatalogView & { sqlite: Sqlite.Database }> {
  for (const suffix of SUFFIXES) {
    await copyFile(path + suffix, copy + suffix, constants.COPYFILE_FICLONE).catch(unlessAbsent);
  }
  const sqlite = new Sqlite(copy);
  const queries = await openSqliteCatalog(path, sqlite);
  teardown.add(() => queries.close());
  const state = await queries.brokerState();
  return { state, isNew: state.archive === null, queries, sqlite };
}

function refuseUnready({ restore, following }: BrokerState, { dataDir, readOnly }: BrokerOptions): void {
  if (restore === 'unfinished') fail(`The restore into ${dataDir} did not finish. Run "varve restore" again.`);
  if (following && !readOnly)
    fail(`${dataDir} is a read-only broker's. Add --read-only, or choose another --data-dir.`);
}

export async function checkSqlite(
  checkup: Checkup,
  options: BrokerOptions,
  teardown: Teardown,
): Promise<CatalogView | undefined> {
  const part = checkup.part('catalog', 'Run this as the user that runs the broker, or choose another --data-dir.');
  const { dataDir } = options;
  const path = join(dataDir, CATALOG_FILE);
  const repair = `"varve repair --data-dir ${shellWord(dataDir)}"`;
  let view: CatalogView | undefined;
  let sqlite: Sqlite.Database | undefined;

  async function read(): Promise<string | Verdict> {
    const folder = await mkdtemp(join(tmpdir(), 'varve-doctor-'));
    teardown.add(() => rm(folder, { recursive: true, force: true }));
    for (let attempt = 0; attempt < COPY_ATTEMPTS; attempt++) {
      const { stamp, sizeBytes } = await measure(path);
      if ((await systemDisk.space(folder)).freeBytes < 4 * sizeBytes) {
        return skipped(`${tmpdir()} has too little room for a copy of ${formatSize(sizeBytes)}. Set TMPDIR.`);
      }
      const isStale = async (): Promise<boolean> => (await measure(path)).stamp !== stamp;
      // The copy of a file that was being written may be torn, which says nothing of the file.
      const opened = await openCopy(path, join(folder, `${attempt}.db`), teardown).catch(async (error: unknown) => {
        if (!(await isStale())) throw error;
      });
      if (!opened) continue;
      refuseUnready(opened.state, options);
      [view, sqlite] = [{ ...opened, isStale }, opened.sqlite];
      return `${path} holds ${formatSize(sizeBytes)}, in a format that this Varve reads.`;
    }
    return skipped('A broker writes it too busily for a copy, so it works.');
  }

  await part.check('readable', async () => {
    const names = (await readdir(dataDir).catch(unlessAbsent)) ?? [];
    if (names.includes(REPAIR_FOLDER)) fail(`A repair is at work, or was cut short. Wait for it, or run ${repair}.`);
    if (names.includes(CATALOG_FILE)) return access(path, constants.R_OK | constants.W_OK).then(read);
    const segments = (await readdir(join(dataDir, 'segments')).catch(unlessAbsent)) ?? [];
    if (names.includes('journal') || segments.length > 0)
      fail(`${dataDir} holds records, but no catalog. Run ${repair}.`);
    view = await viewOfNothing(teardown);
    return 'SQLite works here. The first start makes the catalog.';
  });
  if (!sqlite) return view;
  await part.check('sound', async () => {
    if (isSound(sqlite!)) return 'SQLite finds no damage in it.';
    if (await view!.isStale!()) return skipped('A broker is writing it.');
    return fail(`The catalog ${path} is damaged. Check the disk, stop the broker, and run ${repair}.`);
  });
  return view;
}

function isSound(sqlite: Sqlite.Database): boolean {
  try {
    return sqlite.pragma('quick_check(1)', { simple: true }) === 'ok';
  } catch {
    return false;
  }
}
