// The broker at a glance. It answers during an outage too, and says then what is away.
import { statfs } from 'node:fs/promises';
import { resolve } from 'node:path';
import type { GatewayStatus } from '../../cluster/operations.ts';
import type { BacklogState } from '../../offload/backlog.ts';
import { OFFSETS_TOPIC, TRANSACTIONS_TOPIC } from '../../storage/internal-topics.ts';
import { formatAddress } from '../../system/address.ts';
import { messageOf } from '../../system/errors.ts';
import { formatDuration } from '../../system/format.ts';
import { VERSION } from '../../system/version.ts';
import { within } from '../../system/within.ts';
import type { AdminServices } from '../services.ts';
import { allGroupIds } from './coordinators.ts';
import { Gateways } from './gateways.ts';
import type { ArchiveStatus, StatusReply } from './replies.ts';

const PATIENCE_MS = 3000;
/** Requests to a bucket cost money, and a console asks all day. */
const ARCHIVE_CHECK_MS = 10_000;
/** A count is kept for as long as makes its cost vanish: a million topics for 20 s, and a few not at all. */
const KEPT_MS_PER_ROW = 0.02;
const MAX_FOLLOWER_LAG_MS = 60_000;

/** Shares one measurement among its callers, and for `keepMs` afterwards. A failure is not kept. */
function kept<Value>(
  now: () => number,
  measure: () => Promise<Value>,
  keepMs: (value: Value) => number,
): () => Promise<Value> {
  let latest: Promise<Value> | undefined;
  let untilMs = 0;
  return () => {
    if (latest && now() < untilMs) return latest;
    untilMs = Infinity;
    (latest = measure()).then(
      (value) => (untilMs = now() + Math.floor(keepMs(value))),
      () => (untilMs = 0),
    );
    return latest;
  };
}

async function countTopics({ inventory, topics }: AdminServices): Promise<{ topics: number; partitions: number }> {
  const { topicCount, partitionCount } = await inventory.catalog.topicTotals();
  const found = await Promise.all([OFFSETS_TOPIC, TRANSACTIONS_TOPIC].map(({ name }) => topics.byName(name)));
  const internal = found.filter((topic) => topic !== undefined);
  return {
    topics: topicCount - internal.length,
    partitions: internal.reduce((left, topic) => left - topic.partitionCount, partitionCount),
  };
}

function archiveHealth(
  { inventory }: AdminServices,
  failure: string | undefined,
  backlog?: BacklogState,
): Pick<ArchiveStatus, 'health' | 'problem'> {
  const { offloads, follower } = inventory;
  const problem = failure ?? offloads?.problem;
  if (problem) return { health: 'failing', problem };
  const lagMs = follower?.lagMs ?? 0;
  const lateness =
    lagMs > MAX_FOLLOWER_LAG_MS
      ? `This broker has not caught up with the archive for ${formatDuration(lagMs)}. See its log.`
      : backlog && inventory.backlog?.lateness(backlog);
  return lateness ? { health: 'behind', problem: lateness } : { health: 'ok', problem: null };
}

function strandedOf(gateways: GatewayStatus[] = []): string[] {
  const stranded = gateways.filter(({ isStranded }) => isStranded);
  return stranded.map(({ nodeId }) => `Gateway ${nodeId} has lost the archive or its disk. See its log.`);
}

export function statusReporter(services: AdminServices): () => Promise<StatusReply> {
  const { inventory, kafka, cluster, security } = services;
  const { clock, node, settings, log } = kafka.services;
  const now = (): number => clock.now();
  const topicCounts = kept(
    now,
    () => countTopics(services),
    ({ topics }) => topics * KEPT_MS_PER_ROW,
  );
  const groupIds = (): Promise<string[]> => Gateways.use(kafka, allGroupIds);
  const groupCount = kept(
    now,
    async () => (await groupIds()).length,
    (count) => 10 * count * KEPT_MS_PER_ROW,
  );
  const segmentTotals = kept(
    now,
    () => inventory.catalog.segmentTotals(),
    ({ archivedCount }) => archivedCount * KEPT_MS_PER_ROW,
  );
  const checkArchive = kept(
    now,
    () => inventory.checkArchive(),
    () => ARCHIVE_CHECK_MS,
  );

  /** A part that fails or takes too long gives the reason instead. */
  async function attempt<Value>(
    what: string,
    work: Promise<Value> | undefined,
  ): Promise<{ value?: Value; problem?: string }> {
    try {
      if (!work || (await within(work, PATIENCE_MS, clock))) return { value: await work };
      return { problem: `${what} did not answer in ${formatDuration(PATIENCE_MS)}. See the broker's log.` };
    } catch (error) {
      return { problem: messageOf(error) };
    }
  }

  return async () => {
    const path = resolve(settings.dataDir);
    const [{ bsize, blocks, bavail }, archive, counts, groups, segments, backlog] = await Promise.all([
      statfs(path),
      attempt('The archive', checkArchive()),
      attempt('The catalog', topicCounts()),
      attempt("The groups' coordinators", groupCount()),
      attempt('The catalog', segmentTotals()),
      attempt('The catalog', inventory.backlog?.latest()),
    ]);
    // Last, since a gateway that was waited for above may have been taken over by now.
    const gateways = await attempt('The catalog', cluster?.gateways());
    const health = archiveHealth(services, archive.problem, backlog.value);
    const problems = [health, counts, groups, segments, backlog, gateways].map(({ problem }) => problem);
    problems.push(log.appender.gate.refusal()?.message, ...strandedOf(gateways.value));
    const { archivedCount = null, archivedBytes = null, localBytes = null } = segments.value ?? {};
    return {
      ...{ version: VERSION, role: inventory.role, clusterId: node.clusterId, nodeId: node.id },
      address: formatAddress(node.host, node.port),
      uptimeMs: now() - kafka.startedAtMs,
      signInIsOn: security.access.isEnforced,
      counts: { topics: null, partitions: null, ...counts.value, groups: groups.value ?? null },
      disk: { path, segmentBytes: localBytes, freeBytes: bavail * bsize, totalBytes: blocks * bsize },
      backlog: backlog.value ?? null,
      followerLagMs: inventory.follower?.lagMs ?? null,
      archive: {
        location: inventory.archiveLocation,
        ...health,
        segmentCount: archivedCount,
        sizeBytes: archivedBytes,
      },
      gateways: cluster ? (gateways.value ?? []) : null,
      problems: [...new Set(problems.filter((problem) => typeof problem === 'string'))],
    };
  };
}
