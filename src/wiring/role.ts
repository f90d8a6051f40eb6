// What differs between a broker that writes its archive and one that follows another's.
import type { AdminServices } from '../admin/services.ts';
import type { Ports } from '../broker.ts';
import type { Catalog } from '../catalog/catalog.ts';
import type { BrokerState } from '../catalog/rows.ts';
import type { Handler } from '../gateway/handler.ts';
import type { BrokerOptions } from '../options.ts';
import { BrokerConfigs } from '../storage/broker-configs.ts';
import { openStorage, type Storage, type StoragePorts } from '../storage/storage.ts';
import type { Teardown } from '../system/teardown.ts';

export const NODE_ID = 1;

export interface Opened {
  catalog: Catalog;
  state: BrokerState;
  teardown: Teardown;
}

export interface Bound extends Opened {
  /** The address that clients are told. */
  advertised: { host: string; port: number };
}

export interface Role {
  storage: Storage;
  brokerConfigs: BrokerConfigs;
  handlers: readonly Handler[];
  admin: Pick<AdminServices, 'archive' | 'verify' | 'metrics'>;
  /** Settles on a fault after which nothing more is acknowledged. */
  failed: Promise<Error>;
  /** Begins the background work, once the coordinators have started. */
  start(): Promise<void>;
  /** Resolves once that work is at rest. */
  idle(): Promise<void>;
}

/** The caller closes the storage, and loads the configs before any record is taken in or dropped. */
export async function openLog(
  options: BrokerOptions,
  ports: Ports & Pick<StoragePorts, 'coldStore' | 'makeRoom' | 'epochOf'>,
  { catalog, state, advertised }: Bound,
): Promise<Pick<Role, 'storage' | 'brokerConfigs'>> {
  const settings = { ...options, journalCapacityBytes: ports.journalCapacityBytes };
  const storage = await openStorage({ ...ports, catalog, self: { id: NODE_ID, ...advertised } }, settings, state);
  return { storage, brokerConfigs: new BrokerConfigs(catalog, storage.topics, NODE_ID) };
}
