import type { RangeCache } from '../../storage/read/range-cache.ts';
import type { Storage } from '../../storage/storage.ts';
import { REFUSAL_CAUSES } from '../../storage/write-gate.ts';
import { by, histogram, metric, type Metric, type Series } from './metric.ts';

export function writeMetrics({ log: { appender } }: Storage): Metric[] {
  const refused = REFUSAL_CAUSES.map((cause) => [cause, Number(appender.gate.isRefusingFor(cause))] as const);
  const { syncTimes, ring, end } = appender.journal;
  // An idle journal ends in a flush without records, which no seal covers.
  const tailBytes = appender.unsealedSinceMs === undefined ? 0 : end - appender.sealedPosition;
  return [
    histogram(
      'journal_sync_seconds',
      [[{}, syncTimes]],
      'One durable write: to the disk, or in a cluster the catalog.',
    ),
    metric('tail_bytes', tailBytes, 'The part of the journal that is not sealed.'),
    metric('tail_limit_bytes', ring.length, "The journal's size. Producers wait when the tail comes near it."),
    metric('seals_total', appender.sealCount, 'Times that the tail was sealed.'),
    metric('sealed_bytes_total', appender.sealedBytes, 'The batches that were.'),
    metric('writes_refused', by('cause', refused), '1 while producers are refused. The cause is disk or backlog.'),
  ];
}

export function readMetrics({ log }: Storage): Metric[] {
  const byTier = (value: (cache: RangeCache) => number): Series<number> =>
    Object.entries(log.sealed.caches).map(([tier, cache]) => [{ tier }, value(cache)]);
  const counted = (name: keyof RangeCache['counts']): Series<number> => byTier(({ counts }) => counts[name]);
  const held = byTier(({ heldBytes }) => heldBytes);
  return [
    metric('sealed_reads_total', counted('reads'), 'Blocks asked of segments. The tier is local or archive.'),
    metric('read_cache_hits_total', counted('hits'), 'Those that were in the cache, and so did not wait.'),
    metric('read_cache_loaded_bytes_total', counted('loadedBytes'), 'Read from the tier, with what was read ahead.'),
    metric('read_cache_bytes', held, 'What the cache holds.'),
  ];
}

export async function diskMetrics(storage: Storage, space: () => Promise<{ totalBytes: number }>): Promise<Metric[]> {
  return [
    metric('disk_free_bytes', await storage.room.measure(), "Free space on the data directory's disk."),
    metric('disk_size_bytes', (await space()).totalBytes, 'The size of that disk.'),
  ];
}
