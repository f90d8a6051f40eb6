// A repair builds its files beside the old ones, writes down how they are to be swapped, and only then swaps them.
import { mkdir, mkdtemp, readFile, rename, rm, rmdir } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import Sqlite from 'better-sqlite3';
import { REPAIR_FOLDER } from '../storage/repair-folder.ts';
import { fileSize } from '../storage/segment/segment-bytes.ts';
import type { Disk } from '../system/disk.ts';
import { systemCode, VarveError } from '../system/errors.ts';
import { namesIn, writeSynced } from './files.ts';
import type { RepairReport } from './report.ts';

const PLAN = 'plan.json';
const LOCK = 'lock';

/** Paths are relative to the data directory. */
export interface Plan {
  moves: [from: string, to: string][];
  report: RepairReport;
}

/** SQLite's lock is the system's, so it goes with a killed process. */
function lock(path: string, dataDir: string): Sqlite.Database {
  const sqlite = new Sqlite(path, { timeout: 0 });
  try {
    return sqlite.exec('pragma journal_mode = memory; begin exclusive');
  } catch (error) {
    sqlite.close();
    if (systemCode(error) !== 'SQLITE_BUSY') throw error;
    throw new VarveError('usage', `Another repair is at work in ${dataDir}. Wait for it to end.`);
  }
}

/** No broker starts while it is in the data directory. */
export class WorkFolder {
  readonly path: string;
  readonly #dataDir: string;
  readonly #disk: Disk;
  readonly #lock: Sqlite.Database;

  /** That of a dry run lies elsewhere. */
  static async open(disk: Disk, dataDir: string, dryRun = false): Promise<WorkFolder> {
    const path = dryRun ? await mkdtemp(join(tmpdir(), 'varve-repair-')) : join(dataDir, REPAIR_FOLDER);
    await disk.makeFolder(path);
    return new WorkFolder(disk, dataDir, path);
  }

  private constructor(disk: Disk, dataDir: string, path: string) {
    this.path = path;
    this.#dataDir = dataDir;
    this.#disk = disk;
    this.#lock = lock(join(path, LOCK), dataDir);
  }

  /** That of a repair which was cut short while it swapped files. */
  async unfinishedPlan(): Promise<Plan | undefined> {
    const folder = join(this.#dataDir, REPAIR_FOLDER);
    if (!(await namesIn(folder)).includes(PLAN)) return undefined;
    return JSON.parse(await readFile(join(folder, PLAN), 'utf8')) as Plan;
  }

  async commit(plan: Plan): Promise<void> {
    const draft = join(this.path, `${PLAN}.draft`);
    await writeSynced(draft, JSON.stringify(plan));
    await rename(draft, join(this.path, PLAN));
    await this.#disk.syncFolder(this.path);
    await this.carryOut(plan);
  }

  /** Safe to repeat: a move is done once its target exists. */
  async carryOut({ moves }: Plan): Promise<void> {
    for (const move of moves) {
      const [from, to] = move.map((path) => join(this.#dataDir, path)) as [string, string];
      if ((await fileSize(to)) !== undefined) continue;
      await this.#disk.makeFolder(dirname(to));
      await rename(from, to);
      for (const path of [to, from]) await this.#disk.syncFolder(dirname(path));
    }
    await rm(join(this.path, PLAN));
    await this.#disk.syncFolder(this.path);
  }

  async empty(): Promise<void> {
    for (const name of await namesIn(this.path))
      if (name !== LOCK) await rm(join(this.path, name), { recursive: true });
    await mkdir(join(this.path, 'segments'));
  }

  /** It stays if its plan is not carried out. */
  async close(): Promise<void> {
    const isNeeded = (await namesIn(this.path)).includes(PLAN);
    try {
      if (isNeeded) return;
      for (const name of await namesIn(this.path)) await rm(join(this.path, name), { recursive: true });
      await rmdir(this.path);
    } finally {
      this.#lock.close();
    }
  }
}
