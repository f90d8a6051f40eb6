import { Operation } from '../../security/access.ts';

const COMMON = ['create', 'alter', 'describe', 'describeConfigs', 'alterConfigs'] as const;

function bits(...operations: (keyof typeof Operation)[]): number {
  return operations.reduce((set, operation) => set | (1 << Operation[operation]), 0);
}

// Without ACLs, every client may do all that applies to a resource.
export const TOPIC_OPERATIONS = bits(...COMMON, 'read', 'write', 'delete');
export const CLUSTER_OPERATIONS = bits(...COMMON, 'clusterAction', 'idempotentWrite');
export const GROUP_OPERATIONS = bits('read', 'delete', 'describe', 'describeConfigs', 'alterConfigs');
