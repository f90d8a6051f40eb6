// Keeps count of what each namespace holds as changes are applied, so that no check has to add it up.
import type { Expression, SqlBool } from 'kysely';
import { sql } from './kysely.ts';
import { addUsage, noUsage } from './namespace-rules.ts';
import type { Extent, TopicRow, Usage } from './rows.ts';
import type { Database } from './schema.ts';
import { among } from './statements.ts';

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

interface Share extends Usage {
  id: string;
  namespace: string | null;
}

/** What stored topics count for. Extents are added up only for those that meet `withBytes`. */
async function sharesOf(db: Database, ids: string[], withBytes: Expression<SqlBool>): Promise<Share[]> {
  const bytes = sql`select coalesce(sum("sizeBytes"), 0) from extents where "topicId" = topics.id`;
  const { rows } = await sql<Share>`
    select id, namespace, 1 as "topicCount", "partitionCount", case when ${withBytes} then (${bytes}) else 0 end as "sizeBytes"
    from topics where ${among(db, 'id', ids)}`.execute(db);
  return rows;
}

/** Adds each share to its namespace, or takes it off. Returns the namespaces. */
async function addShares(db: Database, shares: Omit<Share, 'id'>[], sign: 1 | -1): Promise<string[]> {
  const sums = new Map<string, Usage>();
  for (const share of shares) {
    if (share.namespace === null) continue;
    const sum = sums.get(share.namespace) ?? noUsage();
    addUsage(sum, share, sign);
    sums.set(share.namespace, sum);
  }
  for (const [name, sum] of sums) await add(db, name, sum);
  return [...sums.keys()];
}

/** Comes before the rows are written. A topic can join a namespace, but never leaves it. */
export async function countTopics(db: Database, topics: TopicRow[]): Promise<void> {
  const newest = new Map(topics.filter(({ namespace }) => namespace !== undefined).map((topic) => [topic.id, topic]));
  if (newest.size === 0) return;
  const stored = new Map((await sharesOf(db, [...newest.keys()], sql`namespace is null`)).map((row) => [row.id, row]));
  const gains = Array.from(newest.values(), ({ id, namespace = null, partitionCount }) => {
    const before = stored.get(id);
    if (!before?.namespace) return { namespace, topicCount: 1, partitionCount, sizeBytes: before?.sizeBytes ?? 0 };
    return { namespace, topicCount: 0, partitionCount: partitionCount - before.partitionCount, sizeBytes: 0 };
  });
  await addShares(db, gains, 1);
}

/** Comes before the topics and their extents are removed. */
export async function uncountTopics(db: Database, ids: string[]): Promise<void> {
  const names = await addShares(db, await sharesOf(db, ids, sql`namespace is not null`), -1);
  if (names.length > 0)
    await db
      .deleteFrom('usage')
      .where(among(db, 'name', names))
      .where('topicCount', '=', 0)
      .execute();
}

export async function countExtents(db: Database, added: Weighed[], removed: Weighed[]): Promise<void> {
  // The table is empty while no topic is in a namespace.
  if (!(await db.selectFrom('usage').select('name').limit(1).executeTakeFirst())) return;
  const byTopic = new Map<string, number>();
  for (const { topicId, sizeBytes } of added) byTopic.set(topicId, (byTopic.get(topicId) ?? 0) + sizeBytes);
  for (const { topicId, sizeBytes } of removed) byTopic.set(topicId, (byTopic.get(topicId) ?? 0) - sizeBytes);
  const sums = new Map<string, number>();
  const topics = db.selectFrom('topics').select(['id', 'namespace']);
  for (const { id, namespace } of await topics.where(among(db, 'id', [...byTopic.keys()])).execute()) {
    if (namespace !== null) sums.set(namespace, (sums.get(namespace) ?? 0) + byTopic.get(id)!);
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
