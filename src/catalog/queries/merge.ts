// Finds the segments to merge or to empty. All of it goes by indexes of segments, so idle partitions cost nothing.
import type { SelectQueryBuilder } from 'kysely';
import { UNDATED } from '../apply-extents.ts';
import { SETTLED } from '../plain.ts';
import { isPostgres, sql } from '../kysely.ts';
import type { Cleaning, Extent, PartitionId, PlacedExtent } from '../rows.ts';
import type { Database, Tables } from '../schema.ts';
import { chunks, parseCleaning } from '../statements.ts';

/** Their ids are the parameters of one statement. */
const MAX_SOURCES = 8192;
/** A segment is mostly dead when its extents take less than one part in this many. */
const MOSTLY_DEAD = 4;

/** Segments of one level whose extents move together. */
export interface Sources {
  ids: number[];
  level: number;
  /** The oldest among them. */
  run: number;
}

export interface MergeRule {
  /** This many runs are merged at once. */
  maxRuns: number;
  /** So are this many, if the oldest was written by this time. */
  minRuns: number;
  writtenByMs: number;
  /** A segment whose extents are this large on average is not worth taking apart. */
  settledBytes: number;
}

/** Only what is uploaded moves, so there is a second copy to read, and nothing piles up while the archive is away. */
function movable(db: Database): SelectQueryBuilder<Tables, 'segments', object> {
  return db
    .selectFrom('segments')
    .where(sql`"liveBytes" + 0`, '>', 0)
    .where('key', 'is not', null);
}

/** Takes segments out of merging. No manifest says so: after a restore they are looked at once more. */
export async function settleSegments(db: Database, ids: number[]): Promise<void> {
  for (const some of chunks(ids)) {
    await db.updateTable('segments').set({ level: SETTLED }).where('id', 'in', some).execute();
  }
}

/** The oldest runs of a level, if they are due. */
export async function segmentsToMerge(db: Database, level: number, rule: MergeRule): Promise<Sources | undefined> {
  const waiting = movable(db).where('level', '=', level).orderBy('run');
  const runs = await waiting
    .select(({ fn }) => ['run', fn.max('writtenAtMs').as('atMs')])
    .groupBy('run')
    .limit(rule.maxRuns)
    .execute();
  const isOld = runs.length >= rule.minRuns && runs[0]!.atMs <= rule.writtenByMs;
  if (runs.length < rule.maxRuns && !isOld) return undefined;
  const extentCount = sql<number>`(select count(*) from extents where "segmentId" = segments.id)`;
  const chosen = waiting.select(['id', 'liveBytes', extentCount.as('count')]).where('run', '<=', runs.at(-1)!.run);
  const segments = await chosen.limit(MAX_SOURCES).execute();
  const large = segments.filter(({ liveBytes, count }) => liveBytes >= count * rule.settledBytes).map(({ id }) => id);
  await settleSegments(db, large);
  return { ids: large.length > 0 ? [] : segments.map(({ id }) => id), level, run: runs[0]!.run };
}

/** Starts the clock of the segments that have lost something since the last call. */
export async function dateHoles(db: Database, nowMs: number): Promise<void> {
  await db.updateTable('segments').set({ holedAtMs: nowMs }).where('holedAtMs', '=', UNDATED).execute();
}

export async function postponeReclaim(db: Database, ids: number[], holedAtMs: number): Promise<void> {
  await db.updateTable('segments').set({ holedAtMs }).where('id', 'in', ids).execute();
}

export interface ReclaimRule {
  holedByMs: number;
  isMostlyDead: boolean;
  limit: number;
}

/** The segments that have had holes for the longest. */
export async function segmentsToReclaim(db: Database, rule: ReclaimRule): Promise<Sources | undefined> {
  let holed = movable(db).where('holedAtMs', '>', UNDATED).where('holedAtMs', '<=', rule.holedByMs);
  if (rule.isMostlyDead) holed = holed.where('sizeBytes', '>', (eb) => eb('liveBytes', '*', MOSTLY_DEAD));
  const oldest = holed.select(['id', 'level', 'run']).orderBy('holedAtMs').orderBy('id');
  const rows = await oldest.limit(rule.limit).execute();
  const level = rows[0]?.level;
  const alike = rows.filter((row) => row.level === level);
  if (level === undefined) return undefined;
  return { ids: alike.map(({ id }) => id), level, run: Math.min(...alike.map(({ run }) => run)) };
}

/** An extent, with its partition's start and passes. */
export type HeldExtent = PlacedExtent & Cleaning & { startOffset: number };

export type ExtentKey = PartitionId & Pick<Extent, 'endOffset'>;

const HELD_COLUMNS = sql`page."topicId", page."partition", page."endOffset", "baseOffset", "maxTimestamp", "segmentId",
  "position", "sizeBytes", "indexPosition", "indexBytes", "key", "local", "writtenAtMs", "startOffset", "cleaning"`;

function parseHeld(text: string): HeldExtent {
  const row = JSON.parse(text) as unknown[];
  const number = (index: number): number => row[index] as number;
  const { passes, dueAtMs } = parseCleaning(row[14] as string | null);
  return {
    topicId: row[0] as string,
    partition: number(1),
    endOffset: number(2),
    baseOffset: number(3),
    maxTimestamp: number(4),
    segmentId: number(5),
    position: number(6),
    sizeBytes: number(7),
    indexPosition: number(8),
    indexBytes: number(9),
    key: row[10] as string | null,
    local: row[11] === 1,
    writtenAtMs: number(12),
    startOffset: number(13),
    passes,
    dueAtMs,
  };
}

/** The first extents after a key that these segments hold, by partition and offset. */
export async function extentsHeldBy(
  db: Database,
  ids: number[],
  after: ExtentKey,
  limit: number,
): Promise<HeldExtent[]> {
  if (ids.length === 0) return [];
  const key = sql`"topicId", "partition", "endOffset"`;
  // A cross join fixes the order of the loops. With the extents innermost, SQLite leaves each segment as soon as its
  // rows are past the limit, so a page costs the same however many follow.
  const later = sql`segments cross join extents where segments.id in (${sql.join(ids)}) and "segmentId" = segments.id
    and (${key}) > (${after.topicId}, ${after.partition}, ${after.endOffset})`;
  // SQLite finds the page's last key in the index alone, and so need not carry whole rows through that sort.
  const onPage = isPostgres(db)
    ? sql`order by ${key} limit ${limit}`
    : sql`and (${key}) <= (select * from (select ${key} from ${later} order by ${key} limit ${limit})
        order by 1 desc, 2 desc, 3 desc limit 1)`;
  // The driver takes longer over each column of a row than JSON takes over all.
  const asText = isPostgres(db) ? sql`json_build_array(${HELD_COLUMNS})::text` : sql`json_array(${HELD_COLUMNS})`;
  const { rows } = await sql<{ held: string }>`
    select ${asText} as held from (select extents.*, "key", "local", "writtenAtMs" from ${later} ${onPage}) as page
    cross join partitions where partitions."topicId" = page."topicId" and partitions."partition" = page."partition"
    order by page."topicId", page."partition", page."endOffset"`.execute(db);
  return rows.map(({ held }) => parseHeld(held));
}
