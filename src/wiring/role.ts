// What differs between a broker that writes its archive, one that follows another's, and a gateway of a cluster.
import type { Hindrance } from '../admin/health.ts';
import type { AdminOptions } from '../admin/server.ts';
import type { Ports } from '../broker.ts';
import type { Catalog } from '../catalog/catalog.ts';
import type { GatewayAddress } from '../catalog/endpoints.ts';
import type { DirectOptions } from '../catalog/postgres/index.ts';
import type { BrokerState } from '../catalog/rows.ts';
import type { PastTerm } from '../cluster/join.ts';
import type { SlotPlacement } from '../cluster/slot-placement.ts';
import type { OpenPeer } from '../coordinator/peers/link.ts';
import type { Handler } from '../gateway/handler.ts';
import type { BrokerOptions } from '../options.ts';
import { Registry } from '../security/registry.ts';
import { BrokerConfigs } from '../storage/broker-configs.ts';
import type { GroupConfigs } from '../storage/group-configs.ts';
import { openStorage, type Storage, type StoragePorts } from '../storage/storage.ts';
import type { Teardown } from '../system/teardown.ts';

const NODE_ID = 1;

/** The ports as a role gets them: its stores count their calls. */
export type RolePorts = Ports & Required<Pick<Ports, 'openStore'>>;

export interface Opened {
  catalog: Catalog;
  state: BrokerState;
  teardown: Teardown;
}

export interface Bound extends Opened {
  openPeer: OpenPeer;
  /** The address that clients are told. */
  advertised: GatewayAddress;
}

/** What outlives a gateway's term. */
export interface Term {
  /** A connection to the cluster's catalog: by default the one for transactions. */
  openLane(options?: DirectOptions): Promise<Catalog>;
  past?: PastTerm;
}

export type OpenRole = (options: BrokerOptions, ports: RolePorts, opened: Bound) => Promise<Role>;

export interface Role {
  /** If it has moved on since the catalog was opened. */
  state?: BrokerState;
  groupConfigs?: GroupConfigs;
  storage: Storage;
  brokerConfigs: BrokerConfigs;
  registry: Registry;
  handlers: readonly Handler[];
  admin: Pick<AdminOptions, 'folder' | 'archive' | 'inventory' | 'cluster' | 'verify'>;
  /** Of a gateway. */
  placement?: SlotPlacement;
  /** Why it is not ready, though it has started. */
  hindrance?: Hindrance;
  /** Settles on a fault after which nothing more is acknowledged. */
  failed: Promise<Error>;
  /** Begins the background work, once the coordinators have started. */
  start(): Promise<void>;
  /** The first step of a stop, while clients are still served. */
  leave?: () => Promise<void>;
  /** Resolves once that work is at rest. */
  idle(): Promise<void>;
}

/** The caller closes the storage, and loads the configs before any record is taken in or dropped. */
export async function openLog(
  options: BrokerOptions,
  ports: Ports & Pick<StoragePorts, 'coldStore' | 'makeRoom' | 'epochOf'>,
  { catalog, state, advertised }: Bound,
): Promise<Pick<Role, 'storage' | 'brokerConfigs' | 'registry'>> {
  const settings = { ...options, journalCapacityBytes: ports.journalCapacityBytes };
  const storage = await openStorage({ ...ports, catalog, self: { id: NODE_ID, ...advertised } }, settings, state);
  return {
    storage,
    brokerConfigs: new BrokerConfigs(catalog, storage.topics, NODE_ID),
    registry: new Registry(catalog),
  };
}
