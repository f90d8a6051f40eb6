// A segment's way from the local disk to the archive.
import type { SegmentPlace, SegmentRow } from './rows.ts';
import type { Database } from './schema.ts';

export async function segmentPlace(db: Database, id: number): Promise<SegmentPlace | undefined> {
  const row = await db.selectFrom('segments').select(['key', 'local']).where('id', '=', id).executeTakeFirst();
  return row && { key: row.key, local: row.local === 1 };
}

/** The oldest segments that have no checked upload. */
export async function segmentsToUpload(db: Database, limit: number): Promise<SegmentRow[]> {
  const rows = await db
    .selectFrom('segments')
    .select(['id', 'sizeBytes', 'pinned', 'writtenAtMs'])
    .where('published', '=', 0)
    .where('key', 'is', null)
    .orderBy((eb) => eb('id', '+', 0)) // Stops SQLite from walking all segments in key order.
    .limit(limit)
    .execute();
  return rows.map((row) => ({ ...row, pinned: row.pinned === 1 }));
}

/** Records a key before anything is written to it. Only keys recorded here are ever deleted. */
export async function beginUpload(db: Database, key: string): Promise<void> {
  await db.insertInto('uploads').values({ key }).execute();
}

export async function openUploads(db: Database, limit: number): Promise<string[]> {
  return (await db.selectFrom('uploads').select('key').limit(limit).execute()).map(({ key }) => key);
}

export async function endUploads(db: Database, keys: string[]): Promise<void> {
  await db.deleteFrom('uploads').where('key', 'in', keys).execute();
}

export async function finishSegmentUpload(db: Database, id: number, key: string, pinned: boolean): Promise<void> {
  await db
    .updateTable('segments')
    .set({ key, pinned: Number(pinned) })
    .where('id', '=', id)
    .execute();
  await endUploads(db, [key]);
}

/**
 * Marks archived segments as no longer local, oldest first, until those left take at most `keepBytes`, and returns
 * them. With a topic, only the segments that hold some of it count.
 */
export async function evictSegments(
  db: Database,
  keepBytes: number,
  topicId?: string,
): Promise<Pick<SegmentRow, 'id' | 'sizeBytes'>[]> {
  let candidates = db.selectFrom('segments').where('published', '=', 1).where('local', '=', 1).where('pinned', '=', 0);
  if (topicId !== undefined) {
    const holders = db.selectFrom('extents').select('segmentId').where('topicId', '=', topicId);
    candidates = candidates.where('id', 'in', holders);
  }
  const total = await candidates.select(({ fn }) => fn.sum<number | null>('sizeBytes').as('bytes')).execute();
  let excessBytes = (total[0]!.bytes ?? 0) - keepBytes;
  const evicted = [];
  while (excessBytes > 0) {
    const oldest = await candidates.select(['id', 'sizeBytes']).orderBy('id').limit(1).executeTakeFirstOrThrow();
    await db.updateTable('segments').set({ local: 0 }).where('id', '=', oldest.id).execute();
    excessBytes -= oldest.sizeBytes;
    evicted.push(oldest);
  }
  return evicted;
}

/** Those of `ids` that are recorded as local. */
export async function localAmong(db: Database, ids: number[]): Promise<number[]> {
  const rows = await db.selectFrom('segments').select('id').where('id', 'in', ids).where('local', '=', 1).execute();
  return rows.map(({ id }) => id);
}
