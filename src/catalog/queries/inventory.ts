// What an operator is shown of the catalog.
import { isPostgres, sql } from '../kysely.ts';
import type { TopicRow } from '../rows.ts';
import type { Database } from '../schema.ts';

export interface TopicTotals {
  topicCount: number;
  partitionCount: number;
}

export async function topicTotals(db: Database): Promise<TopicTotals> {
  const { topicCount, partitionCount } = await db
    .selectFrom('topics')
    .select(({ fn }) => [
      fn.countAll<number>().as('topicCount'),
      fn.sum<number | null>('partitionCount').as('partitionCount'),
    ])
    .executeTakeFirstOrThrow();
  return { topicCount, partitionCount: partitionCount ?? 0 };
}

export interface SegmentTotals {
  archivedCount: number;
  archivedBytes: number;
  localBytes: number;
}

export async function segmentTotals(db: Database): Promise<SegmentTotals> {
  const { rows } = await sql<SegmentTotals>`
    select count(*) filter (where published = 1) as "archivedCount",
      coalesce(sum("sizeBytes") filter (where published = 1), 0) as "archivedBytes",
      coalesce(sum("sizeBytes") filter (where local = 1), 0) as "localBytes"
    from segments`.execute(db);
  return rows[0]!;
}

export interface TopicSearch {
  /** Names above the first and below the second. */
  between: [string, string];
  /** A part of the name, in any case. */
  containing: string;
  limit: number;
  /** How many names one search looks at, so that other queries get their turn. */
  span: number;
}

/** In the order of names. The search goes on after `next`, if there is one. */
export async function searchTopics(
  db: Database,
  { between: [after, before], containing, limit, span }: TopicSearch,
): Promise<{ found: Pick<TopicRow, 'id' | 'name' | 'partitionCount'>[]; next: string | undefined }> {
  const later = db.selectFrom('topics').where('name', '>', after).orderBy('name');
  let matching = later.where('name', '<', before);
  const lastInSpan = matching.select('name').limit(1);
  const last = containing === '' ? undefined : await lastInSpan.offset(span - 1).executeTakeFirst();
  if (last) matching = later.where('name', '<=', last.name);
  if (containing !== '') {
    const pattern = `%${containing.replace(/[!%_]/g, '!$&')}%`;
    matching = matching.where(sql<boolean>`name ${sql.raw(isPostgres(db) ? 'ilike' : 'like')} ${pattern} escape '!'`);
  }
  const found = await matching.select(['id', 'name', 'partitionCount']).limit(limit).execute();
  return { found, next: found.length === limit ? found.at(-1)!.name : last?.name };
}

/** The extents of one tier that end in one slice of a partition. */
export interface TierSpan {
  partition: number;
  isLocal: number;
  isArchived: number;
  baseOffset: number;
  endOffset: number;
  sizeBytes: number;
  extentCount: number;
}

export interface PartitionPage {
  topicId: string;
  /** The partitions from the first up to, but without, the second. */
  from: number;
  to: number;
}

/**
 * Cuts each partition into slices of as many offsets each, so the result does not grow with the extents. A gateway
 * names the segments that it has in `localIds`.
 */
export async function tierSpans(
  db: Database,
  { topicId, from, to }: PartitionPage,
  sliceCount: number,
  localIds?: number[],
): Promise<TierSpan[]> {
  const isLocal = !localIds
    ? sql`s.local = 1`
    : isPostgres(db)
      ? sql`s.id in (select unnest(${localIds}::bigint[]))`
      : sql`s.id in (select value from json_each(${JSON.stringify(localIds)}))`;
  const { rows } = await sql<TierSpan>`
    select partition, "isLocal", "isArchived", min("baseOffset") as "baseOffset", max("endOffset") as "endOffset",
      sum("sizeBytes") as "sizeBytes", count(*) as "extentCount"
    from (
      select e.partition, e."baseOffset", e."endOffset", e."sizeBytes",
        case when ${isLocal} then 1 else 0 end as "isLocal",
        case when s.key is null then 0 else 1 end as "isArchived",
        (e."endOffset" - p."startOffset") * ${sql.lit(sliceCount)} / (p."endOffset" - p."startOffset" + 1) as slice
      from partitions p
        join extents e on e."topicId" = p."topicId" and e.partition = p.partition and e."endOffset" > p."startOffset"
        join segments s on s.id = e."segmentId"
      where p."topicId" = ${topicId} and p.partition >= ${from} and p.partition < ${to}
    ) as placed
    group by partition, slice, "isLocal", "isArchived"
    order by partition, min("baseOffset")`.execute(db);
  return rows;
}
