// How a change that one gateway makes reaches the others.
import type { Notice } from './cluster-rows.ts';
import { isPostgres, sql } from './kysely.ts';
import { drawMeta } from './meta.ts';
import type { Change } from './rows.ts';
import type { Database } from './schema.ts';
import { parseTopic } from './statements.ts';

/** Returns its number. */
export async function postNotice(db: Database, notice: Notice): Promise<number> {
  const number = (await drawMeta(db, 'lastNotice')) + 1;
  await db
    .insertInto('notices')
    .values({ number, body: JSON.stringify(notice) })
    .execute();
  // This only spares the wait for the next heartbeat.
  if (isPostgres(db)) await sql`notify varve`.execute(db);
  return number;
}

async function noticeOf(db: Database, change: Change): Promise<Notice | undefined> {
  switch (change.type) {
    case 'topic':
      return { type: 'topic', topicId: change.topic.id };
    case 'topic-deleted': {
      const row = await db.selectFrom('topics').selectAll().where('id', '=', change.topicId).executeTakeFirstOrThrow();
      return { type: 'topic-deleted', topic: parseTopic(row) };
    }
    case 'configs':
      return { type: 'configs', kind: change.kind, name: change.name };
    case 'trim':
      return change;
    case 'rewrite': {
      const extents = change.extents.map(({ topicId, partition, endOffset }) => ({ topicId, partition, endOffset }));
      return change.kind === 'compaction' && extents.length > 0 ? { type: 'compacted', extents } : undefined;
    }
    case 'retire':
      return change.segmentIds.length > 0 ? { type: 'retired', segmentIds: change.segmentIds } : undefined;
    default:
      return undefined;
  }
}

/** Comes before the change is applied. */
export async function announce(db: Database, change: Change): Promise<void> {
  const notice = await noticeOf(db, change);
  if (notice) await postNotice(db, notice);
}
