// What the catalog expects of the archive and of itself, a page at a time.
import { CompiledQuery, isPostgres } from '../kysely.ts';
import type { Extent, PartitionId, SegmentPlace } from '../rows.ts';
import type { Database } from '../schema.ts';
import { chunks } from '../statements.ts';

export interface ExpectedSegment extends SegmentPlace {
  id: number;
  sizeBytes: number;
}

/** The segments that hold an extent, with ids from `fromId` up to but not including `toId`. */
export async function liveSegments(
  db: Database,
  [fromId, toId]: [number, number],
  limit: number,
): Promise<ExpectedSegment[]> {
  const live = db
    .selectFrom('segments')
    .select(['id', 'key', 'local', 'sizeBytes'])
    .where((eb) => eb(eb('liveBytes', '+', 0), '>', 0)); // Makes SQLite walk them in order.
  const rows = await live.where('id', '>=', fromId).where('id', '<', toId).orderBy('id').limit(limit).execute();
  return rows.map((row) => ({ ...row, local: row.local === 1 }));
}

export function countLiveSegments(db: Database): Promise<{ count: number }> {
  const live = db.selectFrom('segments').where('liveBytes', '>', 0);
  return live.select(({ fn }) => fn.countAll<number>().as('count')).executeTakeFirstOrThrow();
}

export interface NamedExtent extends Extent {
  topic: string;
  /** Its partition's. */
  startOffset: number;
}

/** In the order of their bytes. */
export function extentsIn(db: Database, segmentId: number): Promise<NamedExtent[]> {
  return db
    .selectFrom('extents')
    .innerJoin('topics', 'topics.id', 'extents.topicId')
    .innerJoin('partitions', (join) =>
      join.onRef('partitions.topicId', '=', 'extents.topicId').onRef('partitions.partition', '=', 'extents.partition'),
    )
    .selectAll('extents')
    .select(['name as topic', 'startOffset'])
    .where('segmentId', '=', segmentId)
    .orderBy('position')
    .execute();
}

/** Those of these objects that are no segment, no attempt to upload one, and not on their way out. */
export async function unknownObjects(db: Database, objects: { id: number; key: string }[]): Promise<string[]> {
  const unknown = new Set(objects.map(({ key }) => key));
  for (const some of chunks(objects)) {
    const [ids, keys] = [some.map(({ id }) => id), some.map(({ key }) => key)];
    const known = db.selectFrom('segments').select('key').where('id', 'in', ids).$narrowType<{ key: string }>();
    const others = (['uploads', 'garbage'] as const).map((table) =>
      db.selectFrom(table).select('key').where('key', 'in', keys),
    );
    for (const { key } of await known.unionAll(others).execute()) unknown.delete(key);
  }
  return [...unknown];
}

/** The stored manifests that a restore reads, from this sequence on. */
export function neededManifests(
  db: Database,
  from: number,
  limit: number,
): Promise<{ sequence: number; key: string; hash: string }[]> {
  const stored = db.selectFrom('manifests').where('key', 'is not', null);
  return stored
    .select(['sequence', 'key', 'hash'])
    .where('sequence', '>=', from)
    .where('sequence', '>=', stored.select('base').orderBy('sequence', 'desc').limit(1))
    .orderBy('sequence')
    .limit(limit)
    .$narrowType<{ key: string }>()
    .execute();
}

export interface OffsetRange {
  topic: string;
  partition: number;
  baseOffset: number;
  /** The offset after its last. */
  endOffset: number;
}

export type GapCursor = PartitionId & { endOffset: number };

/**
 * The offsets that no extent holds, before each of a page of rows: extents, or the ends of partitions. Each row is
 * judged by itself, so a rewrite between two pages shows no gap.
 */
export async function gapsBefore(
  db: Database,
  table: 'extents' | 'partitions',
  after: GapCursor,
  limit: number,
): Promise<{ gaps: OffsetRange[]; next?: GapCursor }> {
  const same = (name: string): string => `${name}."topicId" = page."topicId" and ${name}.partition = page.partition`;
  const [reach, before] = table === 'extents' ? ['"baseOffset"', '<'] : ['"endOffset"', '<='];
  const key = '"topicId", partition, "endOffset"';
  const later = `from ${table} where (${key}) > (?, ?, ?) order by ${key}`;
  const previous = `select max("endOffset") from extents e where ${same('e')} and e."endOffset" ${before} page."endOffset"`;
  const text = `select * from (
      select coalesce(t.name, page."topicId") as topic, page.partition, page.reach as "endOffset",
        ${isPostgres(db) ? 'greatest' : 'max'}(coalesce(p."startOffset", 0), coalesce((${previous}), 0)) as "baseOffset"
      from (select ${key}, ${reach} as reach ${later} limit ${limit}) page
      left join partitions p on ${same('p')} left join topics t on t.id = page."topicId"
    ) found where "baseOffset" < "endOffset"`;
  const run = async <Row>(query: string): Promise<Row[]> =>
    (await db.executeQuery<Row>(CompiledQuery.raw(query, [after.topicId, after.partition, after.endOffset]))).rows;
  const [next] = await run<GapCursor>(`select ${key} ${later} limit 1 offset ${limit - 1}`);
  return { gaps: await run<OffsetRange>(text), next };
}
