// Keeps count of what each namespace holds as changes are applied, so that no check has to add it up.
import { sql } from './kysely.ts';
import type { Extent, TopicRow, Usage } from './rows.ts';
import type { Database } from './schema.ts';
import { chunks } from './statements.ts';

export type Weighed = Pick<Extent, 'topicId' | 'sizeBytes'>;

async function add(db: Database, name: string, change: Partial<Usage>): Promise<void> {
  const { topicCount = 0, partitionCount = 0, sizeBytes = 0 } = change;
  await sql`
    insert into usage (name, "topicCount", "partitionCount", "sizeBytes")
    values (${name}, ${topicCount}, ${partitionCount}, ${sizeBytes})
    on conflict (name) do update set "topicCount" = usage."topicCount" + excluded."topicCount",
      "partitionCount" = usage."partitionCount" + excluded."partitionCount",
      "sizeBytes" = usage."sizeBytes" + excluded."sizeBytes"`.execute(db);
}

/** What a stored topic counts for. Its extents are added up only if `withBytes`. */
async function shareOf(db: Database, id: string, withBytes: boolean): Promise<Usage & { namespace: string | null }> {
  const bytes = withBytes ? sql`select coalesce(sum("sizeBytes"), 0) from extents where "topicId" = ${id}` : sql`0`;
  const { rows } = await sql<Usage & { namespace: string | null }>`
    select namespace, 1 as "topicCount", "partitionCount", (${bytes}) as "sizeBytes"
    from topics where id = ${id}`.execute(db);
  return rows[0] ?? { namespace: null, topicCount: 0, partitionCount: 0, sizeBytes: 0 };
}

/** Comes before the row is written. A topic can join a namespace, but never leaves it. */
export async function countTopic(db: Database, { id, namespace, partitionCount }: TopicRow): Promise<void> {
  if (namespace === undefined) return;
  const before = await shareOf(db, id, false);
  if (before.namespace !== null) return add(db, namespace, { partitionCount: partitionCount - before.partitionCount });
  const { sizeBytes } = before.topicCount > 0 ? await shareOf(db, id, true) : before;
  await add(db, namespace, { topicCount: 1, partitionCount, sizeBytes });
}

/** Comes before the topic and its extents are removed. */
export async function uncountTopic(db: Database, id: string): Promise<void> {
  const { namespace, partitionCount } = await shareOf(db, id, false);
  if (namespace === null) return;
  const { sizeBytes } = await shareOf(db, id, true);
  await add(db, namespace, { topicCount: -1, partitionCount: -partitionCount, sizeBytes: -sizeBytes });
  await db.deleteFrom('usage').where('name', '=', namespace).where('topicCount', '=', 0).execute();
}

export async function countExtents(db: Database, added: Weighed[], removed: Weighed[]): Promise<void> {
  // The table is empty while no topic is in a namespace.
  if (!(await db.selectFrom('usage').select('name').limit(1).executeTakeFirst())) return;
  const byTopic = new Map<string, number>();
  for (const { topicId, sizeBytes } of added) byTopic.set(topicId, (byTopic.get(topicId) ?? 0) + sizeBytes);
  for (const { topicId, sizeBytes } of removed) byTopic.set(topicId, (byTopic.get(topicId) ?? 0) - sizeBytes);
  const sums = new Map<string, number>();
  for (const ids of chunks([...byTopic.keys()])) {
    const topics = await db.selectFrom('topics').select(['id', 'namespace']).where('id', 'in', ids).execute();
    for (const { id, namespace } of topics) {
      if (namespace !== null) sums.set(namespace, (sums.get(namespace) ?? 0) + byTopic.get(id)!);
    }
  }
  for (const [name, sizeBytes] of sums) await add(db, name, { sizeBytes });
}

/** For the end of a checkpoint, which holds no counts. */
export async function recountUsage(db: Database): Promise<void> {
  await db.deleteFrom('usage').execute();
  await sql`
    insert into usage (name, "topicCount", "partitionCount", "sizeBytes")
    select namespace, count(*), sum("partitionCount"),
      sum((select coalesce(sum("sizeBytes"), 0) from extents where "topicId" = topics.id))
    from topics where namespace is not null group by namespace`.execute(db);
}
