// Opens a broker on a data directory.
import { join } from 'node:path';
import { pino, type Logger } from 'pino';
import { Health } from './admin/health.ts';
import type { AdminPort } from './admin/port.ts';
import { CATALOG_FILE, spawnCatalog, type Catalog } from './catalog/catalog.ts';
import type { DirectOptions } from './catalog/postgres/index.ts';
import type { OpenPeer } from './coordinator/peers/link.ts';
import type { Network } from './wiring/network.ts';
import type { ObjectStore } from './offload/object-store.ts';
import type { MergeLimits } from './offload/rewrite/parts.ts';
import type { ArchiveLocation } from './offload/stores/open-store.ts';
import type { BrokerOptions } from './options.ts';
import { listenerWarnings } from './options/listeners.ts';
import { crc32cIsNative } from './protocol/crc32c.ts';
import type { Certificates } from './security/tls/certificates.ts';
import type { StartCheckThread } from './storage/check-ahead.ts';
import { REPAIR_FOLDER } from './storage/repair-folder.ts';
import { systemClock, type Clock } from './system/clock.ts';
import { systemDisk, type Disk } from './system/disk.ts';
import { messageOf, systemCode, VarveError } from './system/errors.ts';
import { Tally } from './system/tally.ts';
import { Teardown } from './system/teardown.ts';
import { withPlainFailures } from './wiring/plain-failures.ts';

/** What a broker takes from outside. Tests replace these to drive time and to inject faults. */
export interface Ports {
  logger: Logger;
  clock: Clock;
  disk: Disk;
  openCatalog(path: string): Catalog | Promise<Catalog>;
  tally: Tally;
  health: Health;
  /** What outlives a gateway's terms, once the first has opened it. */
  kept: { adminPort?: AdminPort };
  openStore?: (location: ArchiveLocation) => ObjectStore;
  network?: Network;
  /** They outlive a gateway's terms, so that a rejoin does not depend on the files. */
  certificates?: Certificates;
  /** Connects to another gateway of the cluster. */
  openPeer?: OpenPeer;
  /** Spares the import, whose time no clock controls. */
  wiring?: typeof import('./wiring.ts');
  terms?: typeof import('./wiring/terms.ts');
  /** Stands in for the connections to a cluster's catalog. */
  openLane?: (options?: DirectOptions) => Promise<Catalog>;
  /** The size from which a gateway's flush becomes a segment. */
  largeFlushBytes?: number;
  startCheckThread?: StartCheckThread;
  identifyFile?: (path: string) => Promise<string[]>;
  journalCapacityBytes?: number;
  /** Is set from the options. It travels with the ports to all that seal or load partitions. */
  producerExpiryMs?: number;
  /** How many keys one pass of compaction holds. */
  maxKeys?: number;
  /** When extents are merged, and up to what size. */
  mergeLimits?: Partial<MergeLimits>;
  /** How much a restore may have to read beyond a checkpoint before another is written. */
  minCheckpointBytes?: number;
  checkpointStepRows?: number;
  /** Whether a stop keeps trying an archive that fails. */
  retriesAtStop?: boolean;
}

export interface Broker {
  /** The advertised `HOST:PORT`. */
  address: string;
  /** The same of each listener, by name. That of `address` is `main`. */
  listeners: Record<string, string>;
  /** Reads the TLS files now, if there are some. */
  reload?: () => Promise<void>;
  adminUrl: string;
  /** Settles on a fault after which nothing more is acknowledged. */
  failed: Promise<Error>;
  /** Adds the user if need be. */
  setPassword(name: string, password: string, isAdministrator?: boolean): Promise<void>;
  /** Resolves once the background work is at rest. Tests on a fake clock have no other way to wait for that. */
  rewritten(): Promise<void>;
  stop(): Promise<void>;
}

async function start(options: BrokerOptions, ports: Ports, teardown: Teardown): Promise<Broker> {
  if (options.catalog) return (ports.terms ?? (await import('./wiring/terms.ts'))).runTerms(options, ports);
  await ports.disk.makeFolder(options.dataDir);
  if ((await ports.disk.list(options.dataDir)).includes(REPAIR_FOLDER)) {
    const cure = 'Wait for it, or run "varve repair" again.';
    throw new VarveError('usage', `A repair of ${options.dataDir} is at work, or was cut short. ${cure}`);
  }
  const catalog = await ports.openCatalog(join(options.dataDir, CATALOG_FILE));
  teardown.add(() => catalog.close());
  // Most of a start is spent loading modules, so this thread loads its own while the catalog's thread does.
  const [state, { assemble }] = await Promise.all([catalog.brokerState(), ports.wiring ?? import('./wiring.ts')]);
  if (state.restore === 'unfinished') {
    throw new VarveError('usage', `The restore into ${options.dataDir} did not finish. Run "varve restore" again.`);
  }
  return assemble(options, ports, { catalog, state, teardown });
}

async function startWithTls(options: BrokerOptions, ports: Ports, teardown: Teardown): Promise<Broker> {
  const { Certificates } = await import('./security/tls/certificates.ts');
  const certificates = await Certificates.open(options, ports);
  teardown.add(() => Promise.resolve(certificates.stop()));
  const broker = await start(options, { ...ports, certificates }, teardown);
  const stop = (): Promise<void> => broker.stop().finally(() => certificates.stop());
  return { ...broker, reload: () => certificates.reload(), stop };
}

export async function openBroker(options: BrokerOptions, given: Partial<Ports> = {}): Promise<Broker> {
  const logger = withPlainFailures(given.logger ?? pino({ level: options.logLevel }));
  if (!crc32cIsNative) {
    logger.warn('Checksums run some 20 times slower without the sse4_crc32 addon. Install with a C++ compiler');
  }
  const own = { tally: new Tally(), health: new Health(), kept: {} };
  const ports: Ports = { clock: systemClock, disk: systemDisk, openCatalog: spawnCatalog, ...own, ...given, logger };
  for (const warning of listenerWarnings(options)) logger.warn(warning);
  const teardown = new Teardown();
  const closePort = async (): Promise<void> => ports.kept.adminPort?.close();
  try {
    const broker = await (options.tlsCert ? startWithTls : start)(options, ports, teardown);
    void broker.failed.then(() => ports.health.end('failed'));
    const stop = (): Promise<void> => {
      ports.health.end('stopping');
      return broker.stop().finally(closePort);
    };
    return { ...broker, stop };
  } catch (cause) {
    await teardown.run().catch(() => {});
    await closePort();
    if (cause instanceof VarveError || !/^E[A-Z]+$/.test(systemCode(cause) ?? '')) throw cause;
    const cure = 'Check that it is a folder with room that this user may write, or choose another --data-dir.';
    throw new VarveError('usage', `Cannot use ${options.dataDir} (${messageOf(cause)}). ${cure}`, { cause });
  }
}
