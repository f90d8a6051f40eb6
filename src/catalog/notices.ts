// How a change that one gateway makes reaches the others.
import type { Notice } from './cluster-rows.ts';
import { isPostgres, sql } from './kysely.ts';
import { drawMeta } from './meta.ts';
import type { Change } from './rows.ts';
import type { Database } from './schema.ts';
import { putNumbered, topicsAmong } from './statements.ts';

/** Returns the number of the first. */
async function postNotices(db: Database, notices: Notice[]): Promise<number> {
  const number = (await drawMeta(db, 'lastNotice', notices.length)) + 1;
  await putNumbered(db, 'notices', number, notices);
  // This only spares the wait for the next heartbeat.
  if (isPostgres(db)) await sql`notify varve`.execute(db);
  return number;
}

export function postNotice(db: Database, notice: Notice): Promise<number> {
  return postNotices(db, [notice]);
}

function noticeOf(change: Change): Notice | undefined {
  switch (change.type) {
    case 'topic':
      return { type: 'topic', topicId: change.topic.id };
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

/** Comes before the changes are applied. */
export async function announce(db: Database, changes: Change[]): Promise<void> {
  const notices = changes.flatMap((change) => noticeOf(change) ?? []);
  const deletedIds = changes.flatMap((change) => (change.type === 'topic-deleted' ? change.topicId : []));
  for (const topic of await topicsAmong(db, 'id', deletedIds)) notices.push({ type: 'topic-deleted', topic });
  if (notices.length > 0) await postNotices(db, notices);
}
