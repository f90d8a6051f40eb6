// Looks at many partitions at once. A statement for each would hold the catalog for seconds.
import { isPostgres, sql } from './kysely.ts';
import type { Extent, PartitionId } from './rows.ts';
import type { Database } from './schema.ts';
import { ofPartition } from './statements.ts';

export type Sized = Pick<Extent, 'segmentId' | 'sizeBytes'>;
type Removed = Sized & Pick<Extent, 'topicId'>;

/** In the order asked. A partition that is gone has none. */
export async function startOffsets(db: Database, ids: PartitionId[]): Promise<(number | null | undefined)[]> {
  if (isPostgres(db)) {
    const { rows } = await sql<{ start: number | null }>`
      select (select "startOffset" from partitions where "topicId" = topic and "partition" = index) as start
      from unnest(${ids.map((id) => id.topicId)}::text[], ${ids.map((id) => id.partition)}::bigint[])
      with ordinality as given (topic, index, place) order by place`.execute(db);
    return rows.map(({ start }) => start);
  }
  const given = JSON.stringify(ids.map(({ topicId, partition }) => [topicId, partition]));
  const { rows } = await sql<{ start: number | null }>`
    select (select "startOffset" from partitions where "topicId" = value ->> 0 and "partition" = value ->> 1) as start
    from json_each(${given}) order by key`.execute(db);
  return rows.map(({ start }) => start);
}

/** Removes the extents that end after `from` and by `to`. */
export function removeRange(db: Database, id: PartitionId, from: number, to: number): Promise<Removed[]> {
  const extents = db.deleteFrom('extents').where(ofPartition(id)).where('endOffset', '>', from);
  return extents.where('endOffset', '<=', to).returning(['topicId', 'segmentId', 'sizeBytes']).execute();
}

/** Removes the extents that these replace. */
export async function removeRanges(db: Database, extents: Extent[]): Promise<Removed[]> {
  if (isPostgres(db)) {
    const column = (name: keyof Extent): unknown[] => extents.map((extent) => extent[name]);
    // A subquery for each range keeps to the index, where a join might read all of it.
    const { rows } = await sql<Removed>`
      delete from extents where ctid = any (array(
        select unnest(array(select ctid from extents
          where "topicId" = topic and "partition" = index and "endOffset" > low and "endOffset" <= high))
        from unnest(${column('topicId')}::text[], ${column('partition')}::bigint[],
          ${column('baseOffset')}::bigint[], ${column('endOffset')}::bigint[]) as given (topic, index, low, high)))
      returning "topicId", "segmentId", "sizeBytes"`.execute(db);
    return rows;
  }
  const given = JSON.stringify(extents.map((each) => [each.topicId, each.partition, each.baseOffset, each.endOffset]));
  const { rows } = await sql<Removed>`
    delete from extents where ("topicId", "partition", "endOffset") in (
      select "topicId", "partition", "endOffset" from json_each(${given}) cross join extents
      where "topicId" = value ->> 0 and "partition" = value ->> 1
        and "endOffset" > value ->> 2 and "endOffset" <= value ->> 3)
    returning "topicId", "segmentId", "sizeBytes"`.execute(db);
  return rows;
}
