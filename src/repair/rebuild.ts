// Makes a new catalog from the archive, and adds what the data directory has beyond that.
import type { Catalog } from '../catalog/catalog.ts';
import type { ReadManifest } from '../catalog/rows.ts';
import type { ChosenArchive } from '../offload/archive-location.ts';
import { refuseIfMoving } from '../offload/move/notes.ts';
import { CLAIMS, listNumbered } from '../offload/object-keys.ts';
import type { ObjectStore } from '../offload/object-store.ts';
import type { Chain } from '../offload/restore/chain.ts';
import { writeClaim } from '../offload/restore/restore.ts';
import { catchUp, loadArchive, type LoadedArchive } from '../offload/verify/load-archive.ts';
import type { Clock } from '../system/clock.ts';
import { VarveError } from '../system/errors.ts';
import { formatCount } from '../system/format.ts';
import { Intake } from './intake.ts';
import { isFileOfLastRun, type OldCatalog } from './old-catalog.ts';
import type { RepairReport } from './report.ts';
import { takeIn, type Site, type TakenIn } from './take-in.ts';
import { TopicFinder } from './topic-finder.ts';

export interface RebuildParts {
  catalog: Catalog;
  store: ObjectStore;
  archive: ChosenArchive;
  clock: Clock;
  old: OldCatalog;
}

export interface RebuildChoices {
  dryRun?: boolean;
  takeOver?: boolean;
}

export interface Mended extends TakenIn {
  intake: Intake;
  /** Whether a restore cannot use the archive until a checkpoint is written. */
  needsCheckpoint?: boolean;
}

/** Why a claim might stop a broker that is at work. Nothing if it cannot. */
async function riskOfClaim(
  { store, archive, old }: RebuildParts,
  site: Site,
  { chain, faults }: LoadedArchive,
): Promise<string | undefined> {
  if (!chain) return `${archive.description} holds no manifest that can be used. Check --archive. If it is right`;
  // No other broker writes to the archive inside this directory.
  if (archive.stored.url === null) return undefined;
  if (chain.isClosed && faults.length === 0) return undefined;
  const claim = (await listNumbered(store, CLAIMS)).at(-1)?.number ?? 0;
  const isWriter = old.wrote(chain.head) && (old.value('claim') ?? 0) === claim;
  if (isWriter && (await isFileOfLastRun(site.dataDir, old.value('runningIn')))) return undefined;
  return (
    `The broker that wrote ${archive.description} is still running or did not stop cleanly, and ${site.dataDir} ` +
    'may be a copy of its directory. If that broker is gone for good'
  );
}

function requireOneCluster({ archive }: RebuildParts, { journal, dataDir }: Site, chain: Chain | undefined): void {
  if (!chain || !journal.header || journal.header.clusterId === chain.head.clusterId) return;
  const cure = "Check --archive. If it is the journal that is another broker's, move that file away.";
  throw new VarveError('usage', `The journal in ${dataDir} and ${archive.description} are of two clusters. ${cure}`);
}

export async function rebuild(
  parts: RebuildParts,
  site: Site,
  choices: RebuildChoices,
  report: RepairReport,
): Promise<Mended> {
  const { catalog, store, archive, clock, old } = parts;
  const [read, deleted] = [new Set<string>(), new Set<string>()];
  let sealedTo = 0;
  function onManifest({ key, changes }: ReadManifest, { head }: Chain): void {
    read.add(key);
    site.onProgress?.(`Read ${read.size} of ${formatCount(head.sequence - head.base + 1, 'manifest')}`);
    for (const change of changes) {
      if (change.type === 'topic-deleted') deleted.add(change.topicId);
      // A restore starts its journal anew.
      if (change.type === 'seal' || change.type === 'restored')
        sealedTo = change.type === 'seal' ? change.journalPosition : 0;
    }
  }
  const loaded = await loadArchive({ catalog, store, onManifest });
  const { chain, faults } = loaded;
  requireOneCluster(parts, site, chain);
  const cure = 'Repair with those flags. If that archive is lost, "varve restore" tells how to use this one.';
  await refuseIfMoving(store, archive.description, chain?.head.claim ?? 0, cure);
  const risk = choices.takeOver ? undefined : await riskOfClaim(parts, site, loaded);
  if (risk && !choices.dryRun) throw new VarveError('usage', `${risk}, add --take-over.`);
  if (risk) report.notes.push(`${risk}, the repair needs --take-over.`);

  const claimed = choices.dryRun ? undefined : await writeClaim(parts);
  try {
    // From the claim on, an old writer deletes nothing.
    if (claimed && faults.length === 0) await catchUp({ catalog, store, onManifest });
    if (!chain && site.journal.header) await catalog.updateBrokerState({ clusterId: site.journal.header.clusterId });
    const isNewer = !chain || old.wrote(chain.head);
    for (const id of isNewer ? await old.passOnTopics(catalog) : []) deleted.add(id);
    const intake = new Intake(
      { catalog, clock, topics: new TopicFinder(catalog, old.carved, deleted) },
      await catalog.brokerState(),
    );
    // The positions of a later claim are those of another journal.
    const isOusted = Number(old.value('claim') ?? (old.archive ? 0 : Infinity)) < (chain?.head.claim ?? 0);
    const takenIn = await takeIn(intake, site, isOusted ? 0 : sealedTo, store);
    if (isNewer) await old.passOnPartitions(intake);

    for (const { name, problem } of faults) report.problems.push(`The manifest ${name}: ${problem}`);
    report.actions.push(`Rebuild the catalog from ${archive.description}${chain ? `, up to ${chain.head.key}` : ''}.`);
    const isClean =
      chain?.isClosed && faults.length === 0 && site.journal.header?.closed && intake.recovered.all.length === 0;
    if (!isClean && !isNewer)
      report.notes.push(
        'Changes of configs, users and ACLs, deletions and new topics without records are lost if they were not archived.',
      );
    await catalog.updateBrokerState(intake.seen);
    if (claimed) {
      const otherKeys = [...(chain?.keys ?? []).filter((key) => !read.has(key)), ...takenIn.repeatedKeys];
      await catalog.finishRestore({
        ...claimed,
        archive: archive.stored,
        restore: isClean ? 'clean' : 'unclean',
        otherKeys,
      });
    }
    return { ...takenIn, intake, needsCheckpoint: faults.length > 0 };
  } catch (error) {
    if (claimed) await store.delete([claimed.claimKey]).catch(() => {});
    throw error;
  }
}
