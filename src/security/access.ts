// The question that the Kafka ports and the admin port both ask. The numbers are Kafka's.

export const Operation = {
  read: 3,
  write: 4,
  create: 5,
  delete: 6,
  alter: 7,
  describe: 8,
  clusterAction: 9,
  describeConfigs: 10,
  alterConfigs: 11,
  idempotentWrite: 12,
} as const;
export type Operation = (typeof Operation)[keyof typeof Operation];

export const ResourceType = { topic: 2, group: 3, cluster: 4, transactionalId: 5 } as const;
export type ResourceType = (typeof ResourceType)[keyof typeof ResourceType];

/** The name of the one resource of the type `cluster`. */
export const CLUSTER = 'kafka-cluster';

export interface Asker {
  /** None is allowed nothing. */
  readonly principal: string | undefined;
  readonly host: string;
}

export interface Access {
  /** False while sign-in is off, when everything is allowed. */
  readonly isEnforced: boolean;
  /** Logs a denial. */
  allows(asker: Asker, operation: Operation, type: ResourceType, name: string): boolean;
  /** All that is allowed on a resource, a bit for each operation. It logs nothing. */
  operations(asker: Asker, type: ResourceType, name: string): number;
  /** Whether there could be a topic on which this is allowed. */
  allowsSomeTopic(asker: Asker, operation: Operation): boolean;
  /** Equal for two askers, or at two moments, only if they are allowed the same. */
  standing(asker: Asker): string;
}

/** A set of operations, with a bit for each. */
export function bits(...operations: (keyof typeof Operation)[]): number {
  return operations.reduce((set, operation) => set | (1 << Operation[operation]), 0);
}

const DESCRIBED = bits('describe', 'describeConfigs', 'alterConfigs');

/** The operations that a reply lists as authorized, for each type of resource. */
export const OPERATIONS_OF: Readonly<Record<ResourceType, number>> = {
  [ResourceType.topic]: DESCRIBED | bits('create', 'alter', 'read', 'write', 'delete'),
  [ResourceType.group]: DESCRIBED | bits('read', 'delete'),
  [ResourceType.cluster]: DESCRIBED | bits('create', 'alter', 'clusterAction', 'idempotentWrite'),
  [ResourceType.transactionalId]: bits('describe', 'write'),
};

export const OPEN_ACCESS: Access = {
  isEnforced: false,
  allows: () => true,
  operations: () => ~0,
  allowsSomeTopic: () => true,
  standing: () => '',
};

/** As `allows`, but without a line in the log: for choosing what a listing shows. */
export function permits(access: Access, asker: Asker, operation: Operation, type: ResourceType, name: string): boolean {
  return (access.operations(asker, type, name) & (1 << operation)) !== 0;
}

/** What ACLs need to know of tenants. */
export interface Tenancy {
  /** Grows when a tenant may have come to own a topic that was there already. */
  readonly revision: number;
  /** Nothing for a principal that is in no tenant. */
  owns(principal: string, type: ResourceType, name: string): boolean | undefined;
}
