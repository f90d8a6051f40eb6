// Wires the parts of a broker together. Each adds its own step to the teardown.
import { archiveMetrics, diskMetrics } from './admin/metrics.ts';
import { join } from 'node:path';
import { CATALOG_FILE } from './catalog/catalog.ts';
import { Groups } from './coordinator/groups.ts';
import { settleRestore } from './coordinator/restore/settle.ts';
import { writeMarkers } from './coordinator/transactions/markers.ts';
import { Transactions } from './coordinator/transactions/transactions.ts';
import { ReplyBudget } from './gateway/fetch/reply-budget.ts';
import { FetchSessions } from './gateway/fetch/sessions.ts';
import { FirstSequences } from './gateway/first-sequences.ts';
import { handlers } from './gateway/handlers/index.ts';
import { systemNetwork } from './network.ts';
import { ArchiveGuard } from './offload/archive-guard.ts';
import { adoptArchive, chooseArchive, warnOfSharedDisk } from './offload/archive-location.ts';
import { Archive } from './offload/archive.ts';
import { Backlog } from './offload/backlog.ts';
import { guardAgainstCopies, identifyFile } from './offload/copy-guard.ts';
import { Evictor } from './offload/evictor.ts';
import { Rewriter } from './offload/rewrite/rewriter.ts';
import { openStore } from './offload/stores/open-store.ts';
import type { BrokerOptions } from './options.ts';
import { BrokerConfigs } from './storage/broker-configs.ts';
import { CheckAhead } from './storage/check-ahead.ts';
import { GroupConfigs } from './storage/group-configs.ts';
import { OFFSETS_TOPIC, TRANSACTIONS_TOPIC } from './storage/internal-topics.ts';
import { ProducerIds } from './storage/producer-ids.ts';
import { InternalTopicLog } from './storage/state-log.ts';
import { openStorage, segmentFolderOf } from './storage/storage.ts';
import { formatAddress } from './system/address.ts';
import type { Broker, Ports } from './broker.ts';
import type { Catalog } from './catalog/catalog.ts';
import type { BrokerState } from './catalog/rows.ts';
import type { Teardown } from './system/teardown.ts';

const NODE_ID = 1;

interface Opened {
  catalog: Catalog;
  state: BrokerState;
  teardown: Teardown;
}

export async function assemble(
  options: BrokerOptions,
  ports: Ports,
  { catalog, state, teardown }: Opened,
): Promise<Broker> {
  const { logger, clock, disk, network = systemNetwork } = ports;
  const { dataDir, host } = options;
  const listener = await network.bind(host, options.port);
  teardown.add(() => listener.stop());

  const chosen = chooseArchive(options, state.archive);
  const store = (ports.openStore ?? openStore)(chosen);
  teardown.add(() => store.close());
  logger.info(`The archive is ${chosen.description}`);
  const guard = new ArchiveGuard({ store, catalog }, chosen);
  const isAtHand = await adoptArchive({ guard, catalog, disk, clock }, dataDir, chosen, state.archive);
  const identity = await (ports.identifyFile ?? identifyFile)(join(dataDir, CATALOG_FILE));
  const recordStop = await guardAgainstCopies(catalog, state, identity, options);
  await warnOfSharedDisk(chosen, dataDir, logger);
  const evictor = new Evictor({ catalog, store, guard, disk, logger }, segmentFolderOf(dataDir));
  const makeRoom = (): Promise<boolean> => evictor.makeRoom();

  const settings = { ...options, journalCapacityBytes: ports.journalCapacityBytes };
  const storage = await openStorage({ catalog, coldStore: store, disk, clock, logger, makeRoom }, settings, state);
  teardown.add(() => storage.close().then(recordStop));
  const { topics, log } = storage;
  const groupConfigs = new GroupConfigs(catalog);
  const brokerConfigs = new BrokerConfigs(catalog, topics, NODE_ID);
  await brokerConfigs.load();
  const backlog = new Backlog({ catalog, appender: log.appender, clock, logger }, options);
  teardown.add(() => backlog.stop());
  await backlog.start();
  const archive = new Archive({ ...ports, catalog, store, guard, storage, evictor, backlog }, chosen, options);
  teardown.add(() => archive.stop());
  void guard.ousted.then(() => log.appender.refuseWrites());
  const rewriter = new Rewriter({ ...ports, catalog, storage }, options, () => archive.wake());
  teardown.add(() => rewriter.stop());

  const initialRebalanceDelayMs = options.initialRebalanceDelay;
  const stateLog = new InternalTopicLog(OFFSETS_TOPIC, { topics, log });
  const groups = new Groups({ stateLog, topics, groupConfigs, clock, logger, initialRebalanceDelayMs });
  await groups.start();
  const producerIds = new ProducerIds(catalog);
  const transactions = new Transactions({
    stateLog: new InternalTopicLog(TRANSACTIONS_TOPIC, { topics, log }),
    writeMarkers: (transaction, shard) => writeMarkers({ topics, log, groups, clock }, transaction, shard),
    ...{ topics, producerIds, clock, logger },
  });
  await settleRestore({ catalog, topics, log, groups, transactions, clock, logger }, state);
  await transactions.start();
  await archive.start(isAtHand);

  const checkAhead = new CheckAhead(logger, ports.startCheckThread);
  teardown.add(() => checkAhead.stop());

  const advertised = { host, port: listener.port, ...options.advertise };
  listener.serve({
    node: { id: NODE_ID, ...advertised, clusterId: state.clusterId },
    settings: { ...options, initialRebalanceDelayMs },
    ...{ checkAhead, producerIds, transactions },
    fetchSessions: new FetchSessions(),
    firstSequences: new FirstSequences(),
    replyBudget: new ReplyBudget(),
    ...{ brokerConfigs, groupConfigs },
    ...{ topics, log, groups, handlers, clock, logger },
  });
  teardown.add(async () => {
    log.appender.refuseWrites();
    groups.stop();
    await transactions.stop();
    await listener.stop();
  });
  const metrics = [archiveMetrics(backlog, archive), diskMetrics(storage)];
  const admin = await network.startAdmin({ host, port: options.adminPort, metrics, archive, topics, logger });
  teardown.add(() => admin.stop());
  rewriter.start();

  const address = formatAddress(advertised.host, advertised.port);
  return {
    address,
    adminUrl: admin.url,
    failed: Promise.race([storage.failed, guard.ousted]),
    rewritten: () => rewriter.idle().then(() => archive.idle()),
    stop: () => teardown.run(),
  };
}
