// Finds the topics that retention and compaction have to look at. Topics without records cost nothing here.
import { sql } from '../kysely.ts';
import type { TopicRow } from '../rows.ts';
import type { Database } from '../schema.ts';
import { parseTopic } from '../statements.ts';

/** Of a topic's partitions: the lowest timestamp of a first extent, which is negative for none, and the largest size. */
export interface Reach {
  oldestMs: number;
  largestBytes: number;
}

export interface CleanupPage {
  found: (Reach & { topic: TopicRow })[];
  /** The id to go on after. */
  next: string | undefined;
}

const EXTENTS = sql`extents where "topicId" = topics.id and "partition" = partitions."partition"`;
const OWN = sql`partitions where "topicId" = topics.id`;
const OLDEST = sql<number>`(select min((select "maxTimestamp" from ${EXTENTS} order by "endOffset" limit 1)) from ${OWN})`;
const LARGEST = sql<number>`(select max((select sum("sizeBytes") from ${EXTENTS})) from ${OWN})`;

/**
 * Looks at about `limit` partitions. It finds the topics that may be compacted, or else those that go beyond `limits`
 * or may set a retention of their own. Only the second kind are measured.
 */
export async function topicsWithCleanup(
  db: Database,
  after: string,
  limit: number,
  wanted: { compactAll: boolean } | { limits: Reach | undefined },
): Promise<CleanupPage> {
  const later = db.selectFrom('partitions').select('topicId').where('topicId', '>', after);
  const next = (await later.orderBy('topicId').limit(1).offset(limit).executeTakeFirst())?.topicId;
  const page = next === undefined ? later : later.where('topicId', '<=', next);
  const holding = db
    .selectFrom('topics')
    .selectAll()
    .where('id', 'in', page.whereRef('startOffset', '<', 'endOffset'));
  if ('compactAll' in wanted) {
    const rows = await (wanted.compactAll ? holding : holding.where('configs', 'like', '%compact%')).execute();
    return { found: rows.map((row) => ({ topic: parseTopic(row), oldestMs: 0, largestBytes: 0 })), next };
  }
  const { limits } = wanted;
  const due = holding.where((eb) =>
    eb.or([
      eb('configs', 'like', '%"retention.%'),
      ...(limits ? [eb(OLDEST, '<', limits.oldestMs)] : []),
      ...(limits && limits.largestBytes < Infinity ? [eb(LARGEST, '>', limits.largestBytes)] : []),
    ]),
  );
  const rows = await due.select([OLDEST.as('oldestMs'), LARGEST.as('largestBytes')]).execute();
  return {
    found: rows.map((row) => ({ topic: parseTopic(row), oldestMs: row.oldestMs, largestBytes: row.largestBytes })),
    next,
  };
}
