// A segment's way from the local disk to the archive.
import { PASSING } from '../apply-extents.ts';
import { firstBytes, type EvictionRule } from '../eviction-rule.ts';
import type { SegmentPlace, SegmentRow } from '../rows.ts';
import type { Database } from '../schema.ts';
import { chunks } from '../statements.ts';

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

export async function finishSegmentUpload(db: Database, id: number, key: string, pinned: boolean): Promise<void> {
  await db
    .updateTable('segments')
    .set({ key, pinned: Number(pinned) })
    .where('id', '=', id)
    .execute();
  await db.deleteFrom('uploads').where('key', '=', key).execute();
}

export interface ArchivedSegment {
  id: number;
  key: string;
  sizeBytes: number;
}

/** Those that are passing, whatever is to be kept, and then those with the oldest records. */
export async function segmentsToEvict(
  db: Database,
  { keepBytes, maxBytes = Infinity, topicId }: EvictionRule,
): Promise<ArchivedSegment[]> {
  let candidates = db.selectFrom('segments').where('published', '=', 1).where('local', '=', 1).where('pinned', '=', 0);
  if (topicId !== undefined) {
    const holders = db.selectFrom('extents').select('segmentId').where('topicId', '=', topicId);
    candidates = candidates.where('id', 'in', holders);
  }
  const sized = candidates.select(({ fn }) => fn.sum<number | null>('sizeBytes').as('bytes'));
  const totals = await sized.select('origin').groupBy('origin').execute();
  const passingBytes = totals.find(({ origin }) => origin === PASSING)?.bytes ?? 0;
  const totalBytes = totals.reduce((sum, { bytes }) => sum + (bytes ?? 0), 0);
  const excessBytes = Math.min(Math.max(totalBytes - keepBytes, passingBytes), maxBytes);
  const inOrder = candidates
    .orderBy((eb) => eb('origin', '!=', PASSING))
    .orderBy('writtenAtMs')
    .orderBy('id');
  if (excessBytes <= 0) return [];
  return firstBytes(
    await inOrder.select(['id', 'key', 'sizeBytes']).$narrowType<{ key: string }>().execute(),
    excessBytes,
  );
}

export async function finishEviction(db: Database, ids: number[]): Promise<void> {
  for (const some of chunks(ids)) await db.updateTable('segments').set({ local: 0 }).where('id', 'in', some).execute();
}

export async function markSegment(db: Database, id: number, marks: { pinned?: 0 | 1; local?: 1 }): Promise<void> {
  await db.updateTable('segments').set(marks).where('id', '=', id).execute();
}

/** The segments that belong on disk and are only in the archive, as they are after a restore. */
export function segmentsToFetch(db: Database, limit: number): Promise<ArchivedSegment[]> {
  const absent = db.selectFrom('segments').where('published', '=', 1).where('local', '=', 0).where('pinned', '=', 1);
  return absent.select(['id', 'key', 'sizeBytes']).limit(limit).$narrowType<{ key: string }>().execute();
}

/** Those of `ids` that are recorded as local. */
export async function localAmong(db: Database, ids: number[]): Promise<number[]> {
  const rows = await db.selectFrom('segments').select('id').where('id', 'in', ids).where('local', '=', 1).execute();
  return rows.map(({ id }) => id);
}
