// A broker that takes writes, and offloads them to its archive.
import { join } from 'node:path';
import { CATALOG_FILE } from '../catalog/catalog.ts';
import { handlers } from '../gateway/handlers/index.ts';
import { ArchiveGuard } from '../offload/archive-guard.ts';
import { adoptArchive, warnOfSharedDisk } from '../offload/archive-location.ts';
import { Archive } from '../offload/archive.ts';
import { Backlog } from '../offload/backlog.ts';
import { guardAgainstCopies, identifyFile } from '../offload/copy-guard.ts';
import { Evictor } from '../offload/evictor.ts';
import { Mover } from '../offload/move/mover.ts';
import { openPlanned, recordPlan } from '../offload/move/open.ts';
import { planArchive } from '../offload/move/plan.ts';
import { Rewriter } from '../offload/rewrite/rewriter.ts';
import { verifier } from '../offload/verify/verifier.ts';
import type { BrokerOptions } from '../options.ts';
import { checkCatalogFits, segmentFolderOf } from '../storage/storage.ts';
import { VarveError } from '../system/errors.ts';
import { openLog, type Bound, type Role, type RolePorts } from './role.ts';

export async function openWriter(options: BrokerOptions, ports: RolePorts, opened: Bound): Promise<Role> {
  const { logger, clock, disk } = ports;
  const { catalog, state, teardown } = opened;
  const { dataDir } = options;
  if (state.following) {
    const cure = 'Add --read-only. To take writes on that archive, run "varve restore" into a new --data-dir.';
    throw new VarveError('usage', `${dataDir} belongs to a read-only broker. ${cure}`);
  }
  const plan = planArchive(options, state);
  const { store, chosen, moving } = openPlanned(plan, state, ports.openStore);
  teardown.add(() => store.close());
  logger.info(`The archive is ${chosen.description}`);
  const guard = new ArchiveGuard({ store, catalog }, chosen);
  // A catalog that is lost or out of date looks like a stranger's to the archive, and must not adopt one.
  if (!state.archive) await checkCatalogFits(disk, dataDir, state);
  const adopting = adoptArchive({ guard, store, catalog, disk, clock }, dataDir, plan.current, state.archive);
  const isAtHand = await adopting.catch((error: Error) =>
    checkCatalogFits(disk, dataDir, state).then(() => Promise.reject(error)),
  );
  const identity = await (ports.identifyFile ?? identifyFile)(join(dataDir, CATALOG_FILE));
  const recordRun = guardAgainstCopies(catalog, state, identity, options);
  await recordPlan({ ...ports, catalog }, moving, state, dataDir);
  await warnOfSharedDisk(plan.move?.to ?? chosen, dataDir, logger);
  const evictor = new Evictor({ ...ports, catalog, store, guard }, segmentFolderOf(dataDir));
  const makeRoom = (): Promise<boolean> => evictor.makeRoom();

  const { storage, brokerConfigs, registry } = await openLog(options, { ...ports, coldStore: store, makeRoom }, opened);
  teardown.add(() => storage.close().then(() => recordRun(false)));
  // Not earlier: on a full disk, it is opening the log that makes room for the catalog.
  await recordRun(true);
  const { appender } = storage.log;
  await brokerConfigs.load();
  const backlog = new Backlog({ catalog, appender, clock, logger }, options);
  teardown.add(() => backlog.stop());
  await backlog.start();
  const parts = { ...ports, catalog, store, guard, storage };
  const move = moving && new Mover({ ...parts, store: moving.store }, moving.plan, dataDir);
  const offloads = { failureCount: 0 };
  const archive = new Archive({ ...parts, evictor, offloads, backlog, move }, chosen, options);
  teardown.add(async () => void (await Promise.all([move?.stop(), archive.stop()])));
  void guard.ousted.then(() => appender.refuseWrites());
  const rewriter = new Rewriter({ ...parts, archive, coldStore: store }, options);
  teardown.add(() => rewriter.stop());

  const { segmentFolder } = storage;
  return {
    ...{ storage, brokerConfigs, registry, handlers },
    admin: {
      archive,
      inventory: {
        ...{ role: 'single', catalog, backlog, offloads },
        archiveLocation: (plan.move?.to ?? chosen).description,
        checkArchive: () => guard.check(),
      },
      // The URL is read at each call, since a move changes it.
      verify: (request) => verifier({ catalog, store, url: chosen.url, segmentFolder })(request),
    },
    failed: Promise.race([storage.failed, guard.ousted]),
    async start() {
      await archive.start(isAtHand);
      move?.start(() => archive.publishAll());
      rewriter.start();
    },
    async idle() {
      for (const work of [move, rewriter, archive]) await work?.idle();
    },
  };
}
