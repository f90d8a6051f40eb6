// What /metrics shows. To add a metric, return it from a source here, and list it in docs/operations.md.
import type { Backlog } from '../offload/backlog.ts';
import type { Follower } from '../offload/follow/follower.ts';
import type { Storage } from '../storage/storage.ts';
import { REFUSAL_CAUSES } from '../storage/write-gate.ts';

export interface Metric {
  /** One that ends in `_total` is a counter, and any other a gauge. */
  name: `varve_${string}`;
  help: string;
  /** Labels take their values from a fixed list, never from clients. */
  value: number | [labels: Record<string, string>, value: number][];
}

/** Is called at each scrape. */
export type MetricSource = () => Metric[] | Promise<Metric[]>;

export function archiveMetrics(backlog: Backlog, offloads: { failureCount: number }): MetricSource {
  return async () => {
    const { sizeBytes, segments, ageMs } = await backlog.latest();
    return [
      { name: 'varve_backlog_bytes', help: 'Records that a restore would lack, with the tail.', value: sizeBytes },
      { name: 'varve_backlog_segments', help: 'Sealed segments that no manifest names yet.', value: segments },
      {
        name: 'varve_backlog_age_seconds',
        help: 'Age of the oldest record that is not archived.',
        value: ageMs / 1000,
      },
      { name: 'varve_archive_failures_total', help: 'Rounds of offload that failed.', value: offloads.failureCount },
    ];
  };
}

export function followerMetrics(follower: Follower): MetricSource {
  const help = 'Time since a read-only broker last saw that it serves all that the archive holds.';
  return () => [{ name: 'varve_follower_lag_seconds', help, value: follower.lagMs / 1000 }];
}

export function diskMetrics({ room, log }: Storage): MetricSource {
  const { gate } = log.appender;
  return async () => [
    { name: 'varve_disk_free_bytes', help: "Free space on the data directory's disk.", value: await room.measure() },
    {
      name: 'varve_writes_refused',
      help: '1 while producers are refused for this cause.',
      value: REFUSAL_CAUSES.map((cause) => [{ cause }, Number(gate.isRefusingFor(cause))]),
    },
  ];
}
