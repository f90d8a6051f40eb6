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
  allows(asker: Asker, operation: Operation, type: ResourceType, name: string): boolean;
}

/** What ACLs need to know of tenants. */
export interface Tenancy {
  /** Nothing for a principal that is in no tenant. */
  owns(principal: string, type: ResourceType, name: string): boolean | undefined;
}
