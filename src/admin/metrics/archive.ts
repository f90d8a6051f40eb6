import type { Backlog } from '../../offload/backlog.ts';
import type { Follower } from '../../offload/follow/follower.ts';
import type { Tally } from '../../system/tally.ts';
import { by, metric, type Metric } from './metric.ts';

export async function backlogMetrics(
  backlog: Pick<Backlog, 'latest'>,
  offloads: { failureCount: number },
): Promise<Metric[]> {
  const { sizeBytes, segments, ageMs } = await backlog.latest();
  return [
    metric('backlog_bytes', sizeBytes, 'Records that a restore would lack, with the tail.'),
    metric('backlog_segments', segments, 'Sealed segments that no manifest names yet.'),
    metric('backlog_age_seconds', ageMs / 1000, 'The age of the oldest record that is not archived, or 0.'),
    metric('archive_failures_total', offloads.failureCount, 'Rounds of offload that failed.'),
  ];
}

export function followerMetrics({ lagMs }: Pick<Follower, 'lagMs'>): Metric[] {
  return [metric('follower_lag_seconds', lagMs / 1000, 'On a read-only broker: the time since it was up to date.')];
}

export function backgroundMetrics(tally: Tally, segmentAgeMs: number): Metric[] {
  const { archiveRequests, archiveFailures, damage, rewrites, rewrittenBytes, taskFailures } = tally;
  return [
    metric('segment_age_limit_seconds', segmentAgeMs / 1000, 'The value of --segment-age.'),
    metric('archive_requests_total', by('call', archiveRequests), 'Calls to the archive. One may take several of S3.'),
    metric('archive_request_failures_total', by('call', archiveFailures), 'Those that failed, after any retries.'),
    metric('damage_found_total', by('by', damage), 'Times that a segment was found damaged or lost.'),
    metric('rewrites_total', by('kind', rewrites), 'Segments that compaction or merging has written.'),
    metric('rewritten_bytes_total', by('kind', rewrittenBytes), 'Their size.'),
    metric('task_failures_total', by('task', taskFailures), 'Failed steps of background work, named as in the log.'),
  ];
}
