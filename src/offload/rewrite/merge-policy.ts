// Decides which extents become one, and which of those share a segment. It does no I/O.
import type { HeldExtent } from '../../catalog/queries/merge.ts';
import type { Topic } from '../../storage/topics.ts';
import { ageOf, dirtyOffset, extend, startSpan, timeOf, type Span } from './policy.ts';

/** A merged extent expires whole, so it takes no more than this share of `retention.bytes`. */
const SHARE_OF_RETENTION = 1 / 4;
const COARSENESS = 8;

export interface MergeSpan extends Span {
  topic: Topic;
  extents: HeldExtent[];
}

function joins(span: MergeSpan, extent: HeldExtent, largeBytes: number): boolean {
  const { settings } = span.topic;
  const last = span.extents.at(-1)!;
  if (last.topicId !== extent.topicId || last.partition !== extent.partition) return false;
  if (last.endOffset !== extent.baseOffset || Math.max(last.sizeBytes, extent.sizeBytes) >= largeBytes) return false;
  const maxBytes = Math.min(4 * largeBytes, settings.retentionBytes * SHARE_OF_RETENTION);
  if (span.sizeBytes + extent.sizeBytes > maxBytes) return false;
  // Records without a time would expire with their neighbours' times.
  if (last.maxTimestamp < 0 !== extent.maxTimestamp < 0) return false;
  if (!settings.compacted) return ageOf(last, settings.retentionMs) === ageOf(extent, settings.retentionMs);
  // Compaction weighs and dates whole extents, so clean ones stay apart from dirty ones, and old from young.
  const lagMs = Math.min(settings.retentionMs, settings.maxCompactionLagMs, settings.minCompactionLagMs || Infinity);
  const dirty = dirtyOffset(extent);
  return ageOf(last, lagMs) === ageOf(extent, lagMs) && last.endOffset > dirty === extent.endOffset > dirty;
}

/** The extents come in order. Those of a topic that is gone are left out. */
export function mergeSpans(
  extents: HeldExtent[],
  topics: Map<string, Topic | undefined>,
  largeBytes: number,
): MergeSpan[] {
  const spans: MergeSpan[] = [];
  for (const extent of extents) {
    const topic = topics.get(extent.topicId);
    if (!topic) continue;
    let span = spans.at(-1);
    if (!span || !joins(span, extent, largeBytes)) {
      spans.push((span = { ...startSpan(extent, extent.startOffset), topic, extents: [] }));
    }
    extend(span, extent);
    span.extents.push(extent);
  }
  return spans;
}

/**
 * Names the spans that will die together, and so should share a segment. Those that expire are sorted the more finely
 * the sooner that is, down to `unitMs`, which is how long a segment may keep its holes. So when the first of a shelf
 * expires, the rest either follows in time or moves to a shelf that is eight times finer.
 */
export function shelfOf({ topic: { internal, settings }, extents }: MergeSpan, nowMs: number, unitMs: number): string {
  if (internal) return 'internal';
  const kind = settings.compacted ? 'compacted' : settings.retentionBytes < Infinity ? 'sized' : 'plain';
  if (settings.retentionMs === Infinity) return kind;
  const expiresAtMs = Math.max(
    extents.reduce((max, each) => Math.max(max, timeOf(each)), 0) + settings.retentionMs,
    nowMs,
  );
  let widthMs = unitMs;
  while (COARSENESS * widthMs <= expiresAtMs - nowMs) widthMs *= COARSENESS;
  return `${kind} ${widthMs} ${Math.floor(expiresAtMs / widthMs)}`;
}

/** Cuts a list into groups of at most `maxBytes`, or of one item. */
export function groupsOf<Item extends { sizeBytes: number }>(items: Item[], maxBytes: number): Item[][] {
  const groups: Item[][] = [];
  let leftBytes = -1;
  for (const item of items) {
    if (item.sizeBytes > leftBytes) {
      groups.push([]);
      leftBytes = maxBytes;
    }
    groups.at(-1)!.push(item);
    leftBytes -= item.sizeBytes;
  }
  return groups;
}
