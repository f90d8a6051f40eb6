// All that /metrics shows. It is loaded at the first scrape.
import { backgroundMetrics, backlogMetrics, followerMetrics } from '../admin/metrics/archive.ts';
import { clusterMetrics } from '../admin/metrics/cluster.ts';
import { coordinatorMetrics, lagMetrics } from '../admin/metrics/coordinators.ts';
import { by, metric, type Metric, type MetricSource, type Series } from '../admin/metrics/metric.ts';
import { processMetrics } from '../admin/metrics/process.ts';
import { requestMetrics } from '../admin/metrics/requests.ts';
import type { Sampler } from '../admin/metrics/sampler.ts';
import { diskMetrics, readMetrics, writeMetrics } from '../admin/metrics/storage.ts';
import type { Catalog } from '../catalog/catalog.ts';
import type { Services } from '../gateway/handler.ts';
import type { BrokerOptions } from '../options.ts';
import type { Disk } from '../system/disk.ts';
import { LIMITS } from '../system/refusals.ts';
import type { Tally } from '../system/tally.ts';
import type { Limits } from './limits.ts';
import type { Role } from './role.ts';

interface Parts {
  options: BrokerOptions;
  role: Role;
  services: Services;
  limits: Limits;
  sampler: Sampler;
  catalog: Catalog;
  disk: Disk;
  tally: Tally;
}

function limitMetrics(limits: Limits): Metric[] {
  const { memoryBudget, doorkeeper, refusals } = limits;
  const kinds = {
    groups: limits.groupMemory,
    transactional_ids: limits.transactionMemory,
    producers: limits.producerMemory,
  };
  const byKind = (field: 'usedBytes' | 'limitBytes'): Series<number> =>
    Object.entries(kinds).map(([kind, allowance]) => [{ kind }, allowance[field]]);
  const refused = LIMITS.map((limit) => [limit, refusals.countOf(limit)] as const);
  return [
    metric('connections', doorkeeper.count, 'Open Kafka connections.'),
    metric('connections_limit', doorkeeper.limits.total, 'The most that it takes.'),
    metric('connections_signing_in', doorkeeper.signingInCount, 'Connections in a TLS handshake or not signed in.'),
    metric('request_memory_bytes', memoryBudget.usedBytes, 'Memory that requests and replies hold.'),
    metric('request_memory_limit_bytes', memoryBudget.limitBytes, 'The value of --request-memory.'),
    metric('request_memory_waiters', memoryBudget.waiterCount, 'Requests and replies that wait for memory.'),
    metric('state_memory_bytes', byKind('usedBytes'), 'Estimated memory of the state that clients leave behind.'),
    metric('state_memory_limit_bytes', byKind('limitBytes'), 'Its part of --state-memory.'),
    metric('limit_refusals_total', by('limit', refused), 'Connections and requests that a limit has turned away.'),
  ];
}

export function metricSources(parts: Parts): MetricSource[] {
  const { options, role, services, tally } = parts;
  const { storage, placement } = role;
  const { backlog, offloads, follower } = role.admin.inventory;
  return [
    () => requestMetrics(services),
    () => [...writeMetrics(storage), ...readMetrics(storage)],
    () => diskMetrics(storage, () => parts.disk.space(options.dataDir)),
    () => (backlog && offloads ? backlogMetrics(backlog, offloads) : []),
    () => (follower ? followerMetrics(follower) : []),
    () => backgroundMetrics(tally, options.segmentAge),
    () => coordinatorMetrics(services),
    () => lagMetrics(services, parts.catalog),
    () => (placement ? clusterMetrics(placement, tally) : []),
    () => limitMetrics(parts.limits),
    () => processMetrics(parts.sampler.loopDelays),
  ];
}
