// What clients may take of the broker's memory and connections, and how that shows in /metrics.
import type { Metric, MetricSource } from '../admin/metrics.ts';
import type { Ports } from '../broker.ts';
import { Doorkeeper } from '../gateway/limits/doorkeeper.ts';
import { MemoryBudget } from '../gateway/limits/memory-budget.ts';
import { connectionsWithinFileLimit } from '../gateway/limits/open-files.ts';
import type { BrokerOptions } from '../options.ts';
import { LIMITS, Refusals } from '../system/refusals.ts';

export interface Limits {
  memoryBudget: MemoryBudget;
  doorkeeper: Doorkeeper;
  refusals: Refusals;
}

export function openLimits(options: BrokerOptions, { clock, logger }: Ports): Limits {
  const total = Math.min(options.maxConnections, connectionsWithinFileLimit());
  if (total < options.maxConnections) logger.info(`The limit on open files leaves room for ${total} connections`);
  const perAddress = options.maxConnectionsPerAddress ?? Math.ceil((total * 3) / 4);
  const refusals = new Refusals({ clock, logger });
  const memoryBudget = new MemoryBudget(options.requestMemory);
  return { memoryBudget, refusals, doorkeeper: new Doorkeeper({ total, perAddress }, memoryBudget, refusals) };
}

export function limitMetrics({ memoryBudget, doorkeeper, refusals }: Limits): MetricSource {
  const metric = (name: string, value: Metric['value'], help: string): Metric => ({ name: `varve_${name}`, help, value });
  return () => [
    metric('connections', doorkeeper.count, 'Open Kafka connections.'),
    metric('connections_limit', doorkeeper.limits.total, 'The most that it takes.'),
    metric('connections_signing_in', doorkeeper.signingInCount, 'Connections in a TLS handshake or not signed in.'),
    metric('request_memory_bytes', memoryBudget.usedBytes, 'Memory that requests and replies hold.'),
    metric('request_memory_limit_bytes', memoryBudget.limitBytes, 'The value of --request-memory.'),
    metric('request_memory_waiters', memoryBudget.waiterCount, 'Requests and replies that wait for memory.'),
    metric(
      'limit_refusals_total',
      LIMITS.map((limit) => [{ limit }, refusals.countOf(limit)]),
      'Connections and requests that this limit has turned away.',
    ),
  ];
}
