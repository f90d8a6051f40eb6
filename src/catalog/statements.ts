// Pieces that several queries share.
import type { Expression, SqlBool } from 'kysely';
import { sql } from './kysely.ts';
import { readMeta, writeMeta } from './meta.ts';
import type { PartitionId, SegmentRow } from './rows.ts';
import type { Database } from './schema.ts';

/** Keeps a statement under the databases' limits on parameters. */
const ROWS_PER_STATEMENT = 500;

export function* chunks<T>(rows: T[]): Generator<T[]> {
  for (let at = 0; at < rows.length; at += ROWS_PER_STATEMENT) yield rows.slice(at, at + ROWS_PER_STATEMENT);
}

export function ofPartition({ topicId, partition }: PartitionId): Expression<SqlBool> {
  return sql`"topicId" = ${topicId} and "partition" = ${partition}`;
}

/** A topic may have been deleted while its batches were being written to a segment. */
export async function liveTopicFilter(db: Database, rows: PartitionId[]): Promise<(row: PartitionId) => boolean> {
  const deleted = new Set<string>();
  for (const ids of chunks([...new Set(rows.map(({ topicId }) => topicId))])) {
    for (const { id } of await db.selectFrom('deletedTopics').select('id').where('id', 'in', ids).execute()) {
      deleted.add(id);
    }
  }
  return ({ topicId }) => !deleted.has(topicId);
}

export async function addSegments(db: Database, segments: SegmentRow[]): Promise<void> {
  for (const segment of segments) {
    const row = { ...segment, pinned: Number(segment.pinned), local: 1, published: 0, key: null };
    await db.insertInto('segments').values(row).execute();
    await writeMeta(db, { nextSegmentId: Math.max(await readMeta(db, 'nextSegmentId'), segment.id + 1) });
  }
}
