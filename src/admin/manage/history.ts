// A partition's history from offset zero, in few enough ranges to draw.
import type { TierSpan } from '../../catalog/queries/inventory.ts';
import { tierOf } from '../../offload/extent-report.ts';
import type { HistoryRange, PartitionDetail } from './replies.ts';

/** A slice makes at most three ranges, one for each sealed tier. With the start and the tail, that stays below 100. */
export const SLICE_COUNT = 32;

export interface PartitionFacts {
  startOffset: number;
  /** Where its extents end. */
  sealedEnd: number;
  /** In the order of their first offsets. */
  spans: TierSpan[];
  /** What its leader said, before the catalog was read. */
  live?: { endOffset: number; sizeBytes: number };
}

/** Spans overlap where tiers alternate within a slice. Those become one range. */
function withoutOverlaps(spans: TierSpan[]): HistoryRange[] {
  const ranges: HistoryRange[] = [];
  let largestBytes = 0;
  for (const { baseOffset, endOffset, sizeBytes, isLocal, isArchived } of spans) {
    const tier = tierOf(isLocal === 1, isArchived === 1);
    const last = ranges.at(-1);
    if (!last || baseOffset >= last.endOffset) {
      ranges.push({ baseOffset, endOffset, tier, sizeBytes, isMixed: false });
      largestBytes = sizeBytes;
      continue;
    }
    if (sizeBytes > largestBytes) [last.tier, largestBytes] = [tier, sizeBytes];
    Object.assign(last, { isMixed: true, endOffset: Math.max(last.endOffset, endOffset) }).sizeBytes += sizeBytes;
  }
  return ranges;
}

/** Compaction may leave offsets between two extents, which count with the later one. */
function sealedRanges({ spans, startOffset }: PartitionFacts): HistoryRange[] {
  const ranges: HistoryRange[] = [];
  for (const range of withoutOverlaps(spans).filter(({ endOffset }) => endOffset > startOffset)) {
    const last = ranges.at(-1);
    if (last?.tier === range.tier && last.isMixed === range.isMixed) {
      last.endOffset = range.endOffset;
      last.sizeBytes += range.sizeBytes;
    } else ranges.push({ ...range, baseOffset: last?.endOffset ?? startOffset });
  }
  return ranges;
}

export function describePartition(facts: PartitionFacts): Omit<PartitionDetail, 'partition' | 'leader'> {
  const { startOffset, spans, live } = facts;
  const bytesByTier = { tail: 0, local: 0, both: 0, archive: 0 };
  for (const { isLocal, isArchived, sizeBytes } of spans)
    bytesByTier[tierOf(isLocal === 1, isArchived === 1)] += sizeBytes;
  const sealedBytes = bytesByTier.local + bytesByTier.both + bytesByTier.archive;
  const history = sealedRanges(facts);
  const sealedEnd = Math.max(facts.sealedEnd, startOffset, history.at(-1)?.endOffset ?? 0);
  const endOffset = Math.max(live?.endOffset ?? 0, sealedEnd);
  if (endOffset > sealedEnd) bytesByTier.tail = Math.max(live!.sizeBytes - sealedBytes, 0);

  const range = (baseOffset: number, end: number, tier: HistoryRange['tier'], sizeBytes = 0): HistoryRange[] =>
    end > baseOffset ? [{ baseOffset, endOffset: end, tier, sizeBytes, isMixed: false }] : [];
  const deletedEnd = history.length > 0 ? startOffset : sealedEnd;
  if (history.length > 0) history.at(-1)!.endOffset = sealedEnd;
  return {
    ...{ startOffset, endOffset, isCurrent: live !== undefined },
    ...{ sizeBytes: sealedBytes + bytesByTier.tail, bytesByTier },
    extentCount: spans.reduce((sum, { extentCount }) => sum + extentCount, 0),
    history: [...range(0, deletedEnd, 'deleted'), ...history, ...range(sealedEnd, endOffset, 'tail', bytesByTier.tail)],
  };
}
