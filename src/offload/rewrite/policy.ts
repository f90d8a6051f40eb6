// Decides, from sealed state alone, what a partition's configs ask to have dropped or compacted.
import type { Catalog } from '../../catalog/catalog.ts';
import type { SealedPartition } from '../../catalog/queries/rewrite.ts';
import type { Cleaning, PartitionId, PlacedExtent } from '../../catalog/rows.ts';
import type { Topic } from '../../storage/topics.ts';

const MAX_PASSES = 32;
const AGES_PER_RETENTION = 4;
const MIN_ALONE_BYTES = 64 * 1024;
/** An internal topic is compacted for the sake of its next load, which costs this much for each extent. */
const EXTENT_COST_BYTES = 32 * 1024;
const MIN_INTERNAL_BYTES = 1024 * 1024;

async function* extentsFrom(
  catalog: Catalog,
  { topicId, partition }: PartitionId,
  offset = 0,
): AsyncGenerator<PlacedExtent> {
  // Most looks end at the first extent.
  for (let limit = 2; ; limit = Math.min(8 * limit, 1024)) {
    const page = await catalog.extentsFrom({ topicId, partition }, { offset }, limit);
    yield* page;
    if (page.length < limit) return;
    offset = page.at(-1)!.endOffset;
  }
}

/** Records without a time age from their seal. */
export function timeOf({ maxTimestamp, writtenAtMs }: PlacedExtent): number {
  return maxTimestamp < 0 ? writtenAtMs : maxTimestamp;
}

/** Only extents of one age may become one, since that counts as young as its newest record. */
export function ageOf(extent: PlacedExtent, limitMs: number): number {
  return Math.floor((AGES_PER_RETENTION * timeOf(extent)) / Math.max(limitMs, 1));
}

/** The offset before which retention lets everything go. Extents expire whole, and oldest first. */
export async function expiredBefore(
  catalog: Catalog,
  { settings }: Pick<Topic, 'settings'>,
  id: PartitionId,
  nowMs: number,
): Promise<number> {
  const { retentionMs, retentionBytes } = settings;
  let excessBytes = retentionBytes === Infinity ? -1 : (await catalog.sealedBytes(id)) - retentionBytes;
  let offset = 0;
  for await (const extent of extentsFrom(catalog, id)) {
    if ((excessBytes -= extent.sizeBytes) < 0 && nowMs - timeOf(extent) <= retentionMs) break;
    offset = extent.endOffset;
  }
  return offset;
}

export function dirtyOffset({ passes, startOffset }: Cleaning & { startOffset: number }): number {
  return Math.max(passes.at(-1)?.[0] ?? 0, startOffset);
}

/** Where a pass of compaction should end, at the end of an extent, or nothing if none is due. */
export async function cleanableEnd(
  catalog: Catalog,
  topic: Topic,
  row: SealedPartition,
  nowMs: number,
): Promise<number | undefined> {
  const { minCompactionLagMs, maxCompactionLagMs, minDirtyRatio } = topic.settings;
  const dirty = dirtyOffset(row);
  let isDue = row.dueAtMs !== null && row.dueAtMs <= nowMs;
  if (dirty >= row.endOffset && !isDue) return undefined;
  const stableOffset = await catalog.sealedStableOffset(row);
  let end = row.endOffset;
  let dirtyBytes = 0;
  for await (const extent of extentsFrom(catalog, row, dirty)) {
    if (extent.endOffset > stableOffset || (minCompactionLagMs > 0 && nowMs - timeOf(extent) < minCompactionLagMs)) {
      end = extent.baseOffset;
      break;
    }
    end = extent.endOffset;
    dirtyBytes += extent.sizeBytes + (topic.internal ? EXTENT_COST_BYTES : 0);
    isDue ||= nowMs - timeOf(extent) >= maxCompactionLagMs;
  }
  if (end <= row.startOffset) return undefined;
  if (isDue) return end;
  if (dirtyBytes === 0 || (topic.internal && dirtyBytes < MIN_INTERNAL_BYTES)) return undefined;
  const cleanBytes = (await catalog.sealedBytes(row)) - (await catalog.sealedBytes(row, dirty));
  return dirtyBytes >= minDirtyRatio * (dirtyBytes + cleanBytes) ? end : undefined;
}

/** A tombstone's time runs from the first pass that saw it, as in Kafka. */
export function expiredBelow({ passes }: Cleaning, { settings }: Topic, nowMs: number): number {
  return passes.findLast(([, atMs]) => atMs + settings.deleteRetentionMs <= nowMs)?.[0] ?? 0;
}

/** Leaving a pass out only keeps its tombstones for longer. */
export function withPass(cleaning: Cleaning, topic: Topic, offset: number, nowMs: number): Cleaning['passes'] {
  const expired = expiredBelow(cleaning, topic, nowMs);
  const passes = cleaning.passes.filter(([reached]) => reached >= expired);
  return offset > (passes.at(-1)?.[0] ?? 0) ? [...passes.slice(0, MAX_PASSES - 1), [offset, nowMs]] : passes;
}

/** Neighbouring extents that become one. */
export interface Span {
  baseOffset: number;
  endOffset: number;
  sizeBytes: number;
  extentCount: number;
  evictedBytes: number;
  /** When the newest of them was sealed. */
  writtenAtMs: number;
}

/** An empty span, which leaves out what lies before the partition's start. */
export function startSpan({ baseOffset }: PlacedExtent, startOffset: number): Span {
  const sums = { sizeBytes: 0, extentCount: 0, evictedBytes: 0, writtenAtMs: 0 };
  return { baseOffset: Math.max(baseOffset, startOffset), endOffset: 0, ...sums };
}

export function extend(span: Span, extent: PlacedExtent): void {
  span.endOffset = extent.endOffset;
  span.sizeBytes += extent.sizeBytes;
  span.extentCount++;
  if (!extent.local) span.evictedBytes += extent.sizeBytes;
  span.writtenAtMs = Math.max(span.writtenAtMs, extent.writtenAtMs);
}

/**
 * Groups the extents that start before `offset`. An extent that dwarfs all after it stands alone, so that it need not be
 * written again. So do extents of different ages.
 */
export async function* spansOf(
  catalog: Catalog,
  { settings }: Topic,
  id: SealedPartition,
  offset: number,
  maxBytes: number,
): AsyncGenerator<Span> {
  let laterBytes = await catalog.sealedBytes(id);
  let span: Span | undefined;
  let spanAge = 0;
  for await (const extent of extentsFrom(catalog, id)) {
    if (extent.baseOffset >= offset) break;
    const age = ageOf(extent, settings.retentionMs);
    const standsAlone =
      extent.sizeBytes >= Math.max(MIN_ALONE_BYTES, Math.min(2 * (laterBytes -= extent.sizeBytes), maxBytes / 2));
    if (span && (standsAlone || age !== spanAge)) {
      yield span;
      span = undefined;
    }
    extend((span ??= startSpan(extent, id.startOffset)), extent);
    spanAge = age;
    if (!standsAlone && span.sizeBytes < maxBytes) continue;
    yield span;
    span = undefined;
  }
  if (span) yield span;
}
