// Wires the parts of a broker together, and takes them apart in the reverse order.
import { join } from 'node:path';
import { pino, type Logger } from 'pino';
import { startAdmin } from './admin/server.ts';
import { spawnCatalog, type Catalog } from './catalog/catalog.ts';
import { Groups } from './coordinator/groups.ts';
import { FetchSessions } from './gateway/fetch/sessions.ts';
import { handlers } from './gateway/handlers/index.ts';
import { Listener } from './gateway/listener.ts';
import { adoptArchive, announceArchive, chooseArchive } from './offload/archive-location.ts';
import { Archive } from './offload/archive.ts';
import type { ObjectStore } from './offload/object-store.ts';
import { openStore, type ArchiveLocation } from './offload/stores/open-store.ts';
import type { BrokerOptions } from './options.ts';
import { crc32cIsNative } from './protocol/crc32c.ts';
import { OFFSETS_TOPIC } from './storage/internal-topics.ts';
import { ProducerIds } from './storage/producer-ids.ts';
import { InternalTopicLog } from './storage/state-log.ts';
import { openStorage } from './storage/storage.ts';
import { formatAddress } from './system/address.ts';
import { systemClock, type Clock } from './system/clock.ts';
import { systemDisk, type Disk } from './system/disk.ts';
import { messageOf, systemCode, VarveError } from './system/errors.ts';
import { Teardown } from './system/teardown.ts';

const NODE_ID = 1;
/** How long a stop goes on offloading. The rest waits on disk for the next start. */
const LAST_OFFLOAD_MS = 30_000;

/** What a broker takes from outside. Tests replace these to drive time and to inject faults. */
export interface Ports {
  logger: Logger;
  clock: Clock;
  disk: Disk;
  openCatalog(path: string): Catalog | Promise<Catalog>;
  openStore(location: ArchiveLocation): ObjectStore;
  journalCapacityBytes?: number;
}

export interface Broker {
  /** The advertised `HOST:PORT`. */
  address: string;
  adminUrl: string;
  /** Settles on a fault after which nothing more is acknowledged. */
  failed: Promise<Error>;
  stop(): Promise<void>;
}

async function assemble(options: BrokerOptions, ports: Ports, teardown: Teardown): Promise<Broker> {
  const { logger, clock, disk } = ports;
  const { dataDir, host } = options;
  await disk.makeFolder(dataDir);
  const catalog = await ports.openCatalog(join(dataDir, 'catalog.db'));
  teardown.add(() => catalog.close());
  const state = await catalog.brokerState();
  const listener = await Listener.bind(host, options.port);
  teardown.add(() => listener.stop());

  const chosen = chooseArchive(options, state.archive);
  const store = ports.openStore(chosen);
  teardown.add(() => store.close());
  await adoptArchive({ store, catalog, disk }, dataDir, chosen, state.archive);
  await announceArchive(chosen, dataDir, logger);

  const settings = { ...options, journalCapacityBytes: ports.journalCapacityBytes };
  const storage = await openStorage({ catalog, coldStore: store, disk, clock, logger }, settings, state);
  teardown.add(() => storage.close());
  const { topics, log } = storage;
  const archive = new Archive({ catalog, store, storage, disk, clock, logger }, chosen, options);
  teardown.add(() => archive.stop(LAST_OFFLOAD_MS));

  const initialRebalanceDelayMs = options.initialRebalanceDelay;
  const stateLog = new InternalTopicLog(OFFSETS_TOPIC, { topics, log, clock });
  const groups = new Groups({ stateLog, topics, clock, logger, initialRebalanceDelayMs });
  await groups.start();

  const advertised = { host, port: listener.port, ...options.advertise };
  listener.serve({
    node: { id: NODE_ID, ...advertised, clusterId: state.clusterId },
    settings: { ...options, initialRebalanceDelayMs },
    producerIds: new ProducerIds(catalog),
    fetchSessions: new FetchSessions(),
    ...{ topics, log, groups, handlers, clock, logger },
  });
  teardown.add(async () => {
    log.appender.refuseWrites();
    groups.stop();
    await listener.stop();
  });
  const admin = await startAdmin({ host, port: options.adminPort, archive, topics, logger });
  teardown.add(() => admin.stop());
  archive.start();

  const address = formatAddress(advertised.host, advertised.port);
  return { address, adminUrl: admin.url, failed: storage.failed, stop: () => teardown.run() };
}

export async function openBroker(options: BrokerOptions, given: Partial<Ports> = {}): Promise<Broker> {
  const logger = given.logger ?? pino({ level: options.logLevel });
  if (!crc32cIsNative) {
    logger.warn('Checksums run some 20 times slower without the sse4_crc32 addon. Install with a C++ compiler');
  }
  const ports = { clock: systemClock, disk: systemDisk, openCatalog: spawnCatalog, openStore, ...given, logger };
  const teardown = new Teardown();
  try {
    return await assemble(options, ports, teardown);
  } catch (cause) {
    await teardown.run().catch(() => {});
    if (!/^E[A-Z]+$/.test(systemCode(cause) ?? '')) throw cause;
    const cure = 'Check that it is a folder with room that this user may write, or choose another --data-dir.';
    throw new VarveError('usage', `Cannot use ${options.dataDir} (${messageOf(cause)}). ${cure}`, { cause });
  }
}
