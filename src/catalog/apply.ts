// What each change does to the catalog: on the broker that makes it, in a restore, and on a broker that follows.
import { VarveError } from '../system/errors.ts';
import { applyRewrite, applySeal, applyTrim, removeTopics } from './apply-extents.ts';
import { termOf } from './fence.ts';
import { announce } from './notices.ts';
import { drawMeta, raiseMeta, writeMeta } from './meta.ts';
import { countTopics, recountUsage } from './namespace-usage.ts';
import type { Change, Retirement, TableRows, TopicRow } from './rows.ts';
import type { Database } from './schema.ts';
import { chunks, foldName, putNumbered } from './statements.ts';
import { ARCHIVED_TABLES, indexExtents, putRows, type ArchivedTable } from './tables.ts';

/** A change that this broker makes has its number in the change log. One from a manifest has 0. */
async function applyChange(db: Database, change: Change, number = 0): Promise<void> {
  switch (change.type) {
    case 'topic':
      return putTopics(db, [change.topic]);
    case 'topic-deleted':
      return removeTopics(db, [change.topicId]);
    case 'configs': {
      const { kind, name, configs } = change;
      await db.deleteFrom('configs').where('kind', '=', kind).where('name', '=', name).execute();
      return putRows(
        db,
        'configs',
        Object.keys(configs).length > 0 ? [{ kind, name, body: JSON.stringify(configs) }] : [],
      );
    }
    case 'producer-ids':
      return raiseMeta(db, 'nextProducerId', change.next);
    case 'leader-epoch':
      return writeMeta(db, { leaderEpoch: change.leaderEpoch });
    case 'seal':
      if (change.horizonMs !== undefined) await writeMeta(db, { horizonMs: change.horizonMs });
      return applySeal(db, change, number > 0);
    case 'rewrite':
      return applyRewrite(db, change, number > 0);
    case 'trim':
      return applyTrim(db, change, change.startOffset);
    case 'retire':
      return retire(db, change, number);
    case 'checkpoint':
      await indexExtents(db, false);
      await raiseMeta(db, 'nextSegmentId', change.nextSegmentId);
      await writeMeta(db, { horizonMs: change.horizonMs ?? 0 });
      return writeMeta(db, { leaderEpoch: change.leaderEpoch, nextProducerId: change.nextProducerId });
    case 'restored':
      await writeMeta(db, { horizonMs: 0 });
      return writeMeta(db, { leaderEpoch: change.leaderEpoch, nextProducerId: change.nextProducerId });
    case 'rows':
      return loadRows(db, change);
    case 'checkpoint-end':
      await recountUsage(db);
      return indexExtents(db, true);
    case 'started':
    case 'stopped':
      return;
    default:
      throw new VarveError('damaged', `There is no change of the type "${String((change as Change).type)}".`);
  }
}

/** Neighbours that create, change or delete topics share their statements. `first` is the first one's number, or 0. */
export async function applyChanges(db: Database, changes: Change[], first = 0): Promise<void> {
  for (let at = 0, end = 1; at < changes.length; at = end++) {
    const { type } = changes[at]!;
    while ((type === 'topic' || type === 'topic-deleted') && changes[end]?.type === type) end++;
    const run = changes.slice(at, end);
    if (run.length === 1) await applyChange(db, run[0]!, first && first + at);
    else if (type === 'topic')
      await putTopics(
        db,
        run.map((each) => (each as { topic: TopicRow }).topic),
      );
    else
      await removeTopics(
        db,
        run.map((each) => (each as { topicId: string }).topicId),
      );
  }
}

/** Makes changes, and logs them for the next manifest. Returns the number of the first, or 0 if there is none. */
export async function recordChanges(db: Database, changes: Change[]): Promise<number> {
  if (changes.length === 0) return 0;
  const first = await drawMeta(db, 'nextChange', changes.length);
  await putNumbered(db, 'changes', first, changes);
  if (termOf(db) !== undefined) await announce(db, changes);
  await applyChanges(db, changes, first);
  return first;
}

export function recordChange(db: Database, change: Change): Promise<number> {
  return recordChanges(db, [change]);
}

async function putTopics(db: Database, topics: TopicRow[]): Promise<void> {
  await countTopics(db, topics);
  const rows = topics.map(({ id, name, partitionCount, namespace, configs }) => {
    return { id, name, foldedName: foldName(name), partitionCount, namespace, configs: JSON.stringify(configs) };
  });
  await putRows(db, 'topics', rows);
}

async function retire(db: Database, { segmentIds, keys }: Retirement, change: number): Promise<void> {
  await putRows(
    db,
    'garbage',
    keys.map((key) => ({ key, change })),
  );
  for (const ids of chunks(segmentIds)) await db.deleteFrom('segments').where('id', 'in', ids).execute();
  for (const some of chunks(keys)) {
    for (const table of ['uploads', 'manifests'] as const)
      await db.deleteFrom(table).where('key', 'in', some).execute();
  }
}

function loadRows(db: Database, { table, columns, rows }: TableRows): Promise<void> {
  if (!Object.hasOwn(ARCHIVED_TABLES, table)) throw new VarveError('damaged', `There is no table "${table}".`);
  const known = ARCHIVED_TABLES[table as ArchivedTable].columns.map(
    ({ name }) => [name, columns.indexOf(name)] as const,
  );
  const objects = rows.map((values) => {
    const row: Record<string, unknown> = {};
    for (const [name, at] of known) row[name] = values[at];
    return row;
  });
  return putRows(db, table as ArchivedTable, objects);
}
