// The changes that add and remove extents. They keep count of what each segment still holds.
import { removeRange, removeRanges, startOffsets, type Sized } from './extent-ranges.ts';
import { termOf } from './fence.ts';
import { raiseMeta } from './meta.ts';
import { countExtents, uncountTopics } from './namespace-usage.ts';
import { SETTLED } from './plain.ts';
import type { Extent, PartitionId, Rewrite, RewrittenExtent, Seal, SegmentRow } from './rows.ts';
import type { Database } from './schema.ts';
import { among, chunks, ofPartition } from './statements.ts';
import { putRows } from './tables.ts';
import { together } from './together.ts';

/** `holedAtMs` of a segment that has lost no extent, and of one whose loss no one has dated yet. */
export const WHOLE = -1;
export const UNDATED = 0;
/** A segment's `origin`. One that is passing was rewritten from evicted data, and leaves the disk once it is published. */
export const SEALED = 0;
export const REWRITTEN = 1;
export const PASSING = 2;

function bytesBySegment(extents: Sized[]): Map<number, number> {
  const sums = new Map<number, number>();
  for (const { segmentId, sizeBytes } of extents) sums.set(segmentId, (sums.get(segmentId) ?? 0) + sizeBytes);
  return sums;
}

/** A topic may have been deleted while its batches were being written to a segment. */
export async function liveTopicFilter(db: Database, rows: PartitionId[]): Promise<(row: PartitionId) => boolean> {
  const ids = [...new Set(rows.map(({ topicId }) => topicId))];
  const found =
    ids.length > 0
      ? await db
          .selectFrom('topics')
          .select('id')
          .where(among(db, 'id', ids))
          .execute()
      : [];
  const live = new Set(found.map(({ id }) => id));
  return ({ topicId }) => live.has(topicId);
}

/** A segment that this broker wrote is on its disk. Any other is in the archive. */
async function addSegments(db: Database, segments: SegmentRow[], extents: Extent[], isOwn: boolean): Promise<void> {
  const sums = bytesBySegment(extents);
  // A gateway's disk is only a cache, which the catalog knows nothing of.
  const place = { local: Number(isOwn && termOf(db) === undefined), published: Number(!isOwn), holedAtMs: WHOLE };
  const rows = segments.map((each) => ({
    // Compaction merges the internal topics.
    level: each.pinned ? SETTLED : 0,
    run: each.id,
    ...each,
    ...place,
    pinned: Number(each.pinned),
    liveBytes: sums.get(each.id) ?? 0,
  }));
  const keys = isOwn ? segments.flatMap(({ key }) => key ?? []) : [];
  await together(db, [
    () => putRows(db, 'segments', rows),
    () =>
      raiseMeta(
        db,
        'nextSegmentId',
        segments.reduce((next, { id }) => Math.max(next, id + 1), 0),
      ),
    ...Array.from(chunks(keys), (some) => () => db.deleteFrom('uploads').where('key', 'in', some).execute()),
  ]);
}

/** Notes that segments no longer hold these extents. */
async function release(db: Database, extents: Sized[]): Promise<void> {
  for (const [id, sizeBytes] of bytesBySegment(extents)) {
    await db
      .updateTable('segments')
      .set((eb) => ({
        liveBytes: eb('liveBytes', '-', sizeBytes),
        holedAtMs: eb.case().when('holedAtMs', '=', WHOLE).then(UNDATED).else(eb.ref('holedAtMs')).end(),
      }))
      .where('id', '=', id)
      .execute();
  }
}

/** Forgets the transactions that were aborted between two offsets. */
async function removeAborted(db: Database, id: PartitionId, from: number, to: number): Promise<void> {
  const ended = db.deleteFrom('aborted').where(ofPartition(id)).where('markerOffset', '>=', from);
  await ended.where('markerOffset', '<', to).execute();
}

/** An extent that starts with deleted records keeps its size, but is a hole in its segment all the same. */
function cutFront(extent: RewrittenExtent | undefined, startOffset: number): Sized[] {
  return extent && (extent.cutOffset ?? extent.baseOffset) < startOffset
    ? [{ segmentId: extent.segmentId, sizeBytes: 0 }]
    : [];
}

export async function applySeal(db: Database, seal: Seal, isOwn: boolean): Promise<void> {
  const [isLive] = await together(db, [
    () => liveTopicFilter(db, seal.extents),
    () => addSegments(db, seal.segments, seal.extents, isOwn),
  ]);
  const extents = seal.extents.filter(isLive);
  const dead = seal.extents.filter((extent) => !isLive(extent));
  const ends = extents.map(({ topicId, partition, endOffset }) => ({ topicId, partition, startOffset: 0, endOffset }));
  const producers = seal.producers.filter(isLive).map((each) => ({ ...each, batches: JSON.stringify(each.batches) }));
  await together(db, [
    () => release(db, dead),
    () => countExtents(db, extents, []),
    () => putRows(db, 'extents', extents),
    () => putRows(db, 'partitions', ends, ['endOffset']),
    () => putRows(db, 'aborted', seal.aborted.filter(isLive)),
    () => putRows(db, 'epochs', seal.epochs?.filter(isLive) ?? []),
    () => putRows(db, 'producers', producers),
  ]);
}

export async function applyRewrite(
  db: Database,
  { kind, segments, extents, cleanings }: Rewrite,
  isOwn: boolean,
): Promise<void> {
  await addSegments(db, segments, extents, isOwn);
  const gone: Sized[][] = [];
  const wanted: Extent[] = [];
  const starts = await startOffsets(db, extents);
  for (const [index, extent] of extents.entries()) {
    const startOffset = starts[index] ?? Infinity;
    // Its topic or its records may have been deleted while it was written.
    if (extent.endOffset <= startOffset) {
      gone.push([extent]);
      continue;
    }
    wanted.push(extent);
    gone.push(cutFront(extent, startOffset));
    if (kind !== 'merge') await removeAborted(db, extent, extent.baseOffset, extent.endOffset);
  }
  const replaced = await removeRanges(db, wanted);
  gone.push(replaced);
  await putRows(db, 'extents', wanted);
  await countExtents(db, wanted, replaced);
  await release(db, gone.flat());
  for (const { passes, dueAtMs, ...id } of cleanings) {
    const cleaning = JSON.stringify({ passes, dueAtMs });
    await db.updateTable('partitions').set({ cleaning }).where(ofPartition(id)).execute();
  }
}

export async function applyTrim(db: Database, id: PartitionId, startOffset: number): Promise<void> {
  await db.updateTable('partitions').set({ startOffset }).where(ofPartition(id)).execute();
  await removeAborted(db, id, 0, startOffset);
  const gone = await removeRange(db, id, 0, startOffset);
  await countExtents(db, [], gone);
  const first = db.selectFrom('extents').selectAll().where(ofPartition(id)).orderBy('endOffset').limit(1);
  await release(db, [...gone, ...cutFront(await first.executeTakeFirst(), startOffset)]);
  // The epoch that holds the first offset stays.
  const begun = db.selectFrom('epochs').where(ofPartition(id)).where('startOffset', '<=', startOffset);
  const kept = begun.select(({ fn }) => fn.max('startOffset').as('offset'));
  await db.deleteFrom('epochs').where(ofPartition(id)).where('startOffset', '<', kept).execute();
}

export async function removeTopics(db: Database, ids: string[]): Promise<void> {
  await uncountTopics(db, ids);
  await db
    .deleteFrom('topics')
    .where(among(db, 'id', ids))
    .execute();
  const isTheirs = among(db, 'topicId', ids);
  for (const table of ['partitions', 'producers', 'aborted', 'epochs'] as const) {
    await db.deleteFrom(table).where(isTheirs).execute();
  }
  await release(db, await db.deleteFrom('extents').where(isTheirs).returning(['segmentId', 'sizeBytes']).execute());
}
