// One term of a gateway in a cluster.
import { join as joinPath } from 'node:path';
import type { Ports } from '../broker.ts';
import type { Catalog } from '../catalog/catalog.ts';
import type { BrokerState, ConfigOwner } from '../catalog/rows.ts';
import { gatewayCatalog } from '../cluster/gateway-catalog.ts';
import { openGatewayStorage } from '../cluster/gateway-storage.ts';
import { checkClusterArchive, chooseClusterArchive, join } from '../cluster/join.ts';
import { Member } from '../cluster/member.ts';
import { ClusterOperations } from '../cluster/operations.ts';
import { SegmentCache } from '../cluster/segment-cache.ts';
import { SlotPlacement } from '../cluster/slot-placement.ts';
import type { Duties } from '../cluster/steward.ts';
import { handlers } from '../gateway/handlers/index.ts';
import { spreadingHandlers } from '../gateway/spreading-handlers.ts';
import { ArchiveGuard } from '../offload/archive-guard.ts';
import type { ChosenArchive } from '../offload/archive-location.ts';
import { Archive, type ArchiveParts } from '../offload/archive.ts';
import { Backlog } from '../offload/backlog.ts';
import { extentsOf } from '../offload/extent-report.ts';
import { Rewriter } from '../offload/rewrite/rewriter.ts';
import { borrowStore } from '../offload/stores/borrow-store.ts';
import { verifier } from '../offload/verify/verifier.ts';
import type { BrokerOptions } from '../options.ts';
import { Registry } from '../security/registry.ts';
import { BrokerConfigs } from '../storage/broker-configs.ts';
import { GroupConfigs } from '../storage/group-configs.ts';
import { segmentFolderOf } from '../storage/storage.ts';
import { sleep, type Clock } from '../system/clock.ts';
import { coalesce } from '../system/coalesce.ts';
import type { Bound, Role, RolePorts, Term } from './role.ts';

/** A cluster must resume soon after an outage, so its background work waits no longer than this between tries. */
const MAX_RETRY_MS = 2000;
const FLUSH_TIMEOUT_MS = 5000;
/** How long a change that drops records waits for every gateway to seal. */
const SEAL_MS = 15_000;
const RESTORE_POLL_MS = 250;

async function startDuties(
  parts: ArchiveParts & Ports,
  chosen: ChosenArchive,
  options: BrokerOptions,
): Promise<Duties> {
  const own = { ...parts, store: borrowStore(parts.store), maxRetryMs: undefined };
  // Each heartbeat that hears of a change wakes it.
  const archive = new Archive({ ...own, isPaced: true }, chosen, options);
  const rewriter = new Rewriter({ ...own, archive, coldStore: own.store }, options);
  await archive.start(true);
  rewriter.start();
  return {
    wake: () => archive.wake(),
    idle: () => rewriter.idle().then(() => archive.idle()),
    stop: (isLast) => rewriter.stop().finally(() => archive.stop({ finishes: isLast })),
  };
}

/** After a restore, one gateway leads everything and settles it, and the others wait for that. */
async function stateToServe(catalog: Catalog, placement: SlotPlacement, clock: Clock): Promise<BrokerState> {
  for (; ; await sleep(clock, RESTORE_POLL_MS)) {
    const state = await catalog.brokerState();
    if (state.restore === null || placement.ownSlots.length === placement.view.slots.length) return state;
  }
}

export async function openGateway(options: BrokerOptions, ports: RolePorts, opened: Bound, term: Term): Promise<Role> {
  const { logger, clock, disk } = ports;
  const { catalog: shared, teardown, advertised } = opened;
  const chosen = chooseClusterArchive(options, opened.state.archive);
  const store = ports.openStore(chosen);
  teardown.add(() => store.close());
  logger.info(`The archive is ${chosen.description}`);
  const guard = new ArchiveGuard({ store, catalog: shared }, { ...chosen, isCluster: true });
  await checkClusterArchive({ catalog: shared, clock, guard }, chosen, opened.state.archive);

  const notices = { wake: (): void => {} };
  // Half, so that a connection which hangs is replaced before the lease ends.
  const pulseLane = await term.openLane({ direct: true, timeoutMs: options.lease / 2, onNotice: () => notices.wake() });
  teardown.add(() => pulseLane.close());
  const flushLane = await term.openLane({ direct: true, timeoutMs: FLUSH_TIMEOUT_MS });
  teardown.add(() => flushLane.close());
  // Gateways on one machine may be given the same data directory.
  const folder = joinPath(options.dataDir, `gateway-${encodeURIComponent(advertised.host)}-${advertised.port}`);
  await disk.makeFolder(folder);

  const joined = (term.past = await join({ catalog: shared, clock }, advertised, options.lease, term.past));
  await Promise.all([shared, pulseLane, flushLane].map((lane) => lane.fenceBy(joined.epoch)));
  const placement = new SlotPlacement({ catalog: shared, clock }, joined, advertised);
  const cache = new SegmentCache({ catalog: shared, disk }, segmentFolderOf(folder), options.localSize);
  const catalog = gatewayCatalog(shared, cache, () => placement.catchUp());
  const base = { ...ports, catalog, store, guard, cache, placement, maxRetryMs: MAX_RETRY_MS };
  const storage = await openGatewayStorage({ ...base, flushLane }, folder, options);
  teardown.add(() => storage.close());
  const backlog = new Backlog({ ...base, appender: storage.log.appender }, options);
  teardown.add(() => backlog.stop());

  const brokerConfigs = new BrokerConfigs(catalog, storage.topics, joined.nodeId);
  const groupConfigs = new GroupConfigs(catalog);
  const registry = new Registry(catalog);
  const reloadConfigs = async (owner: ConfigOwner): Promise<void> => {
    if (owner.kind === 'group') return groupConfigs.forget(owner.name);
    return owner.kind === 'broker' ? brokerConfigs.load() : registry.reload(owner);
  };
  const member = new Member({ ...base, storage, pulseLane, reloadConfigs }, joined.seen, options.lease);
  teardown.add(() => member.stop().finally(() => (term.past = { ...joined, isStranded: member.isStranded })));
  registry.spread = () => member.spread();
  notices.wake = () => member.wake();
  // The topics of one request share one round of seals.
  storage.topics.beforeDrop = coalesce(() => member.ask({ type: 'seal' }, SEAL_MS));
  member.start();
  await Promise.all([brokerConfigs.load(), backlog.start()]);
  void guard.ousted.then(() => storage.log.appender.refuseWrites());
  logger.info(`Joined the cluster as gateway ${joined.nodeId}, with epoch ${joined.epoch}`);

  const operations = new ClusterOperations({ catalog, member, placement, guard });
  const offloads = { failureCount: 0 };
  return {
    ...{ storage, brokerConfigs, groupConfigs, registry },
    state: await stateToServe(catalog, placement, clock),
    handlers: spreadingHandlers(handlers, member.inbox.catchUp, () => member.spread()),
    admin: {
      archive: {
        offload: (request) => operations.offload(request),
        extents: (topic, findFarEnds) => extentsOf({ catalog, storage }, topic, findFarEnds),
      },
      inventory: {
        ...{ role: 'gateway', catalog, backlog, offloads },
        archiveLocation: chosen.description,
        checkArchive: () => guard.check(),
      },
      cluster: operations,
      folder,
      verify: verifier({ catalog, store, url: chosen.url, segmentFolder: storage.segmentFolder }),
    },
    placement,
    hindrance() {
      if (placement.isCutOff) return 'cut-off';
      return ({ serving: undefined, draining: 'draining', leaving: 'stopping', fenced: 'joining' } as const)[
        placement.state
      ];
    },
    failed: Promise.race([storage.failed, guard.ousted]),
    start: () =>
      member.steward.start(() => startDuties({ ...base, storage, backlog, evictor: cache, offloads }, chosen, options)),
    leave: () => member.leave(),
    idle: async () => member.steward.duties?.idle(),
  };
}
