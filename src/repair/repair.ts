// Repairs the data directory of a stopped broker. docs/repair.md describes what is kept, and why.
import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { CATALOG_FILE, type Catalog } from '../catalog/catalog.ts';
import type { BrokerState, StoredArchive } from '../catalog/rows.ts';
import { ArchiveGuard } from '../offload/archive-guard.ts';
import { chooseArchive, type ArchiveChoice, type ChosenArchive } from '../offload/archive-location.ts';
import { identifyFile } from '../offload/copy-guard.ts';
import type { ObjectStore } from '../offload/object-store.ts';
import { openStore } from '../offload/stores/open-store.ts';
import type { RestorePorts } from '../restore.ts';
import { REPAIR_FOLDER } from '../storage/repair-folder.ts';
import { segmentFolderOf } from '../storage/storage.ts';
import { isDiskFull } from '../system/disk.ts';
import { isFailure, VarveError } from '../system/errors.ts';
import { Teardown } from '../system/teardown.ts';
import { CATALOG_FILES, examine, requireStopped } from './examine.ts';
import { namesIn } from './files.ts';
import { heal, type HealChoices } from './heal.ts';
import { Intake } from './intake.ts';
import { readJournal } from './journal-frames.ts';
import { isFileOfLastRun, OldCatalog } from './old-catalog.ts';
import { rebuild, type Mended, type RebuildChoices } from './rebuild.ts';
import { emptyReport, type RepairReport } from './report.ts';
import { planSwap } from './swap.ts';
import { takeIn, type Site } from './take-in.ts';
import { TopicFinder } from './topic-finder.ts';
import { WorkFolder } from './work-folder.ts';

export interface RepairOptions extends ArchiveChoice, RebuildChoices {
  /** Rebuilds a catalog in which no fault shows. */
  rebuild?: boolean;
  onProgress?: (text: string) => void;
}

interface Reached {
  archive: ChosenArchive;
  store: ObjectStore;
}

class Repair {
  readonly #ports: RestorePorts;
  readonly #options: RepairOptions;
  readonly #work: WorkFolder;
  readonly #teardown: Teardown;
  readonly #report: RepairReport;
  readonly #aside: string;
  #catalog: Catalog | undefined;
  /** Why the archive cannot be used now, which does not stop the repair of a journal. */
  #outage: Error | undefined;

  /** `report` is that of a repair which was cut short, and is complete now. */
  constructor(
    ports: RestorePorts,
    options: RepairOptions,
    work: WorkFolder,
    teardown: Teardown,
    report = emptyReport(),
  ) {
    this.#report = report;
    this.#ports = ports;
    this.#options = options;
    this.#work = work;
    this.#teardown = teardown;
    this.#aside = `damaged-${new Date(ports.clock.now()).toISOString().replace(/[-:]/g, '')}`;
    teardown.add(() => this.#closeCatalog());
  }

  async run(): Promise<RepairReport> {
    const { dataDir, dryRun, takeOver, onProgress } = this.#options;
    const workFolder = this.#work.path;
    onProgress?.('Checking the catalog and the journal');
    const { catalog, state, catalogProblem, journalProblem } = await examine(this.#ports, dataDir, workFolder);
    this.#catalog = catalog;
    const site = {
      disk: this.#ports.disk,
      dataDir,
      workFolder,
      onProgress,
      journal: await readJournal(join(dataDir, 'journal')),
    };
    let reached = catalog && this.#reach(state.archive);
    const problem = catalogProblem ?? (await this.#staleness(catalog, reached!));
    let mayPublish = true;
    let mended: Mended | undefined;
    if (problem) {
      this.#report.problems.push(`The catalog ${problem}.`);
      [mended, reached] = await this.#rebuild(site, reached);
    } else {
      const { runningIn, archive } = state!;
      mayPublish = takeOver === true || !runningIn || !archive?.url || (await isFileOfLastRun(dataDir, runningIn));
      if (journalProblem) mended = await this.#salvage(site, state, mayPublish);
    }
    if (mended) this.#account(mended, journalProblem ?? site.journal.problem);
    if (!dryRun) {
      await this.#closeCatalog();
      if (mended) await this.#work.commit(await planSwap(dataDir, this.#aside, mended.unusedIds, this.#report));
    }
    const isAllSealed = Boolean(mended ?? site.journal.header?.closed);
    const beforeId = dryRun ? mended?.firstNewId : undefined;
    if (!state?.move)
      await this.#heal(reached!, {
        dryRun,
        mayPublish,
        isAllSealed,
        beforeId,
        needsCheckpoint: mended?.needsCheckpoint,
      });
    return this.#report;
  }

  #reach(known: StoredArchive | null): Reached {
    const archive = chooseArchive(this.#options, known);
    const store = (this.#ports.openStore ?? openStore)(archive);
    this.#teardown.add(() => store.close());
    return { archive, store };
  }

  /** Why a catalog that suits its journal must be rebuilt all the same. */
  async #staleness(catalog: Catalog, { archive, store }: Reached): Promise<string | undefined> {
    const { rebuild: isAsked, takeOver, dryRun } = this.#options;
    const guard = new ArchiveGuard({ catalog, store }, archive);
    try {
      await guard.check();
    } catch (error) {
      if (!(error instanceof VarveError)) throw error;
      if (!guard.isOusted && !isFailure(error, 'missing')) this.#outage = error;
    }
    if (!guard.isOusted) return isAsked ? 'is to be rebuilt, as asked' : undefined;
    if (takeOver || archive.stored.url === null) return 'is older than the archive';
    const message =
      `${archive.description} has gone on without this catalog, so ${this.#options.dataDir} may be a stale copy. ` +
      'To make it the broker of that archive again, and stop any other, add --take-over.';
    if (!dryRun) throw new VarveError('usage', message);
    this.#report.notes.push(message);
    return 'is older than the archive';
  }

  async #rebuild(site: Site, given: Reached | undefined): Promise<[Mended, Reached]> {
    const { dataDir, workFolder } = site;
    await this.#closeCatalog();
    const old = await OldCatalog.read(dataDir, workFolder);
    if (old.value('following')) {
      throw new VarveError('usage', `${dataDir} belongs to a read-only broker. Start that on a new --data-dir.`);
    }
    const isNamed = this.#options.archive !== undefined;
    const known = old.archive;
    const reached = given ?? this.#reach(isNamed && known?.url !== this.#options.archive ? null : known);
    if (reached.archive.stored.url === null && !(await namesIn(dataDir)).includes('archive')) {
      const cure = 'Name it as the broker had it, such as --archive s3://bucket/prefix.';
      throw new VarveError('usage', `The catalog in ${dataDir} cannot tell where its archive is. ${cure}`);
    }
    for (const name of CATALOG_FILES) await rm(join(workFolder, name), { force: true });
    const catalog = (this.#catalog = await this.#ports.openCatalog(join(workFolder, CATALOG_FILE)));
    const mended = await rebuild(
      { ...reached, catalog, old, clock: this.#ports.clock },
      site,
      this.#options,
      this.#report,
    );
    return [mended, reached];
  }

  async #salvage(site: Site, state: BrokerState, isOriginal: boolean): Promise<Mended> {
    const catalog = this.#catalog!;
    const intake = new Intake(
      { catalog, clock: this.#ports.clock, topics: new TopicFinder(catalog, [], new Set()) },
      state,
    );
    const takenIn = await takeIn(intake, site, state.journalPosition);
    await catalog.fenceClients();
    // The new file takes the old one's place. That of a copy must still be known as a copy.
    if (isOriginal && state.runningIn) {
      await catalog.updateBrokerState({ runningIn: await identifyFile(join(site.workFolder, CATALOG_FILE)) });
    }
    return { ...takenIn, intake };
  }

  #account({ intake, isJournalDamaged }: Mended, journalProblem: string | undefined): void {
    const { problems, actions, notes } = this.#report;
    const problem = journalProblem ?? (isJournalDamaged ? 'is damaged' : undefined);
    if (problem) problems.push(`The journal ${problem}.`);
    actions.push('Seal what can be kept of the journal, and start a new one.');
    notes.push(...intake.topics.notes, ...intake.notes);
    if (problem && !problem.startsWith('is damaged')) {
      notes.push('Whatever the journal held beyond what could be read is lost, and cannot be listed.');
    }
    Object.assign(this.#report, { recovered: intake.recovered.all, lost: intake.lost.all });
  }

  async #heal({ archive, store }: Reached, choices: HealChoices): Promise<void> {
    const { dataDir, onProgress } = this.#options;
    const { disk, clock } = this.#ports;
    try {
      if (this.#outage) throw this.#outage;
      const catalog = (this.#catalog ??= await this.#ports.openCatalog(join(dataDir, CATALOG_FILE)));
      const folders = { segmentFolder: segmentFolderOf(dataDir), asideFolder: join(dataDir, this.#aside) };
      await heal(
        { catalog, store, archive, url: archive.url, disk, clock, onProgress, ...folders },
        choices,
        this.#report,
      );
    } catch (error) {
      // What has been mended so far must still be told.
      if (!(error instanceof VarveError) || this.#report.actions.length === 0) throw error;
      this.#report.unfinished = `The archive could not be checked and mended. ${error.message}`;
    }
  }

  async #closeCatalog(): Promise<void> {
    const catalog = this.#catalog;
    this.#catalog = undefined;
    await catalog?.close();
  }
}

/** If it is cut short, no broker starts on the directory until it has been run again. */
async function repairIn(ports: RestorePorts, options: RepairOptions): Promise<RepairReport> {
  const { dataDir, dryRun } = options;
  if (!(await namesIn(dataDir)).includes(REPAIR_FOLDER)) await requireStopped(dataDir);
  const work = await WorkFolder.open(ports.disk, dataDir, dryRun);
  const teardown = new Teardown();
  teardown.add(() => work.close());
  try {
    const plan = await work.unfinishedPlan();
    if (plan && dryRun) return plan.report;
    if (plan) await work.carryOut(plan);
    // From now on no broker starts.
    await requireStopped(dataDir);
    await work.empty();
    return await new Repair(ports, options, work, teardown, plan?.report).run();
  } finally {
    await teardown.run();
  }
}

export async function repairDataDir(ports: RestorePorts, options: RepairOptions): Promise<RepairReport> {
  return repairIn(ports, options).catch((cause: unknown) => {
    if (!isDiskFull(cause)) throw cause;
    const problem = `The disk is full, and the repair of ${options.dataDir} needs room for new files.`;
    const cure = 'Free some outside that folder, and run the repair again: it is safe to repeat.';
    throw new VarveError('unavailable', `${problem} ${cure}`, { cause });
  });
}
