// What clients may take of the broker's memory and connections, and how that shows in /metrics.
import type { Metric, MetricSource } from '../admin/metrics.ts';
import type { Ports } from '../broker.ts';
import { Doorkeeper } from '../gateway/limits/doorkeeper.ts';
import { MemoryBudget } from '../gateway/limits/memory-budget.ts';
import { connectionsWithinFileLimit } from '../gateway/limits/open-files.ts';
import { weighProducers } from '../gateway/limits/producer-memory.ts';
import type { BrokerOptions } from '../options.ts';
import { PartitionLimit } from '../storage/partition-limit.ts';
import { Allowance } from '../system/allowance.ts';
import { LIMITS, Refusals } from '../system/refusals.ts';
import type { Opened, Role } from './role.ts';

/** The parts of --state-memory. */
const STATE_SHARES = { groups: 3 / 8, transactional_ids: 1 / 8, producers: 1 / 2 } as const;

export interface Limits {
  memoryBudget: MemoryBudget;
  doorkeeper: Doorkeeper;
  refusals: Refusals;
  groupMemory: Allowance<string>;
  transactionMemory: Allowance<string>;
  producerMemory: Allowance<number>;
}

export function openLimits(
  options: BrokerOptions,
  { clock, logger }: Ports,
  { catalog }: Opened,
  { storage }: Role,
): Limits {
  const total = Math.min(options.maxConnections, connectionsWithinFileLimit());
  if (total < options.maxConnections) logger.info(`The limit on open files leaves room for ${total} connections`);
  const perAddress = options.maxConnectionsPerAddress ?? Math.ceil((total * 3) / 4);
  const refusals = new Refusals({ clock, logger });
  const memoryBudget = new MemoryBudget(options.requestMemory);
  const doorkeeper = new Doorkeeper({ total, perAddress }, memoryBudget, refusals);
  const allow = <Key>(kind: keyof typeof STATE_SHARES): Allowance<Key> =>
    new Allowance(options.stateMemory * STATE_SHARES[kind], clock, (principal) => {
      const message = `Refused a request: the part of --state-memory for ${kind.replace('_', ' ')} is used up`;
      refusals.note(kind, message, { principal });
    });
  const producerMemory = allow<number>('producers');
  producerMemory.weigh = () => weighProducers(storage.log.partitions);
  const partitions = new PartitionLimit(options.maxPartitions, { catalog, clock, refusals });
  storage.topics.beforeGrowth = (count) => partitions.admit(count);
  return {
    ...{ memoryBudget, doorkeeper, refusals, producerMemory },
    groupMemory: allow('groups'),
    transactionMemory: allow('transactional_ids'),
  };
}

export function limitMetrics(limits: Limits): MetricSource {
  const { memoryBudget, doorkeeper, refusals } = limits;
  const kinds = {
    groups: limits.groupMemory,
    transactional_ids: limits.transactionMemory,
    producers: limits.producerMemory,
  };
  const byKind = (field: 'usedBytes' | 'limitBytes'): Metric['value'] =>
    Object.entries(kinds).map(([kind, allowance]) => [{ kind }, allowance[field]]);
  const metric = (name: string, value: Metric['value'], help: string): Metric => ({
    name: `varve_${name}`,
    help,
    value,
  });
  return () => [
    metric('connections', doorkeeper.count, 'Open Kafka connections.'),
    metric('connections_limit', doorkeeper.limits.total, 'The most that it takes.'),
    metric('connections_signing_in', doorkeeper.signingInCount, 'Connections in a TLS handshake or not signed in.'),
    metric('request_memory_bytes', memoryBudget.usedBytes, 'Memory that requests and replies hold.'),
    metric('request_memory_limit_bytes', memoryBudget.limitBytes, 'The value of --request-memory.'),
    metric('request_memory_waiters', memoryBudget.waiterCount, 'Requests and replies that wait for memory.'),
    metric('state_memory_bytes', byKind('usedBytes'), 'Estimated memory of the state that clients leave behind.'),
    metric('state_memory_limit_bytes', byKind('limitBytes'), 'Its part of --state-memory.'),
    metric(
      'limit_refusals_total',
      LIMITS.map((limit) => [{ limit }, refusals.countOf(limit)]),
      'Connections and requests that this limit has turned away.',
    ),
  ];
}
