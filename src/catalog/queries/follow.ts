// A read-only broker's catalog: another broker's topics, as manifests tell them, beside one topic of its own.
import { liveTopicFilter } from '../apply-extents.ts';
import { applyChanges } from '../apply.ts';
import { readMeta, writeMeta } from '../meta.ts';
import type { Change, FollowedManifest, PartitionId, TableRows, TopicRow } from '../rows.ts';
import type { Database } from '../schema.ts';
import { chunks, topicsAmong } from '../statements.ts';
import { ARCHIVED_TABLES, type ArchivedTable } from '../tables.ts';
import { allTopics, topicLike } from './topic.ts';

/** Far beyond any id that the source reaches, and still twelve digits. */
const FIRST_OWN_SEGMENT_ID = 900_000_000_000;
const IDS_PER_CALL = 1000;

/** What a broker that holds topics in memory has to learn. */
export interface Followed {
  changed: TopicRow[];
  deleted: TopicRow[];
  leaderEpoch: number;
}

/** A checkpoint lists its topics first, so rows of any other topic belong to one that was left out. */
async function ofKnownTopics(db: Database, { columns, rows }: TableRows): Promise<unknown[][]> {
  const at = columns.indexOf('topicId');
  if (at < 0) return rows;
  const idOf = (row: unknown[]): PartitionId => ({ topicId: row[at] as string, partition: 0 });
  const isLive = await liveTopicFilter(db, rows.map(idOf));
  return rows.filter((row) => isLive(idOf(row)));
}

async function applyAll(db: Database, changes: Change[]): Promise<void> {
  let start = 0;
  for (const [at, change] of changes.entries()) {
    if (change.type !== 'rows') continue;
    await applyChanges(db, changes.slice(start, at));
    await applyChanges(db, [{ ...change, rows: await ofKnownTopics(db, change) }]);
    start = at + 1;
  }
  await applyChanges(db, changes.slice(start));
}

async function compare(db: Database, before: TopicRow[], after: TopicRow[]): Promise<Followed> {
  const old = new Map(before.map((topic) => [topic.id, JSON.stringify(topic)]));
  const kept = new Set(after.map(({ id }) => id));
  return {
    changed: after.filter((topic) => old.get(topic.id) !== JSON.stringify(topic)),
    deleted: before.filter(({ id }) => !kept.has(id)),
    leaderEpoch: await readMeta(db, 'leaderEpoch'),
  };
}

function topicsNamedBy(db: Database, changes: Change[]): Promise<TopicRow[]> {
  const ids = changes.flatMap((each) =>
    each.type === 'topic' ? each.topic.id : each.type === 'topic-deleted' ? each.topicId : [],
  );
  return topicsAmong(db, 'id', ids);
}

async function recordManifests(db: Database, manifests: FollowedManifest[]): Promise<void> {
  const rows = manifests.map(({ sequence, hash, key, base }) => ({ sequence, hash, key, base }));
  for (const some of chunks(rows)) {
    await db
      .insertInto('manifests')
      .values(some.map((row) => ({ ...row, lastChange: 0, checkpointStart: row.base })))
      .execute();
  }
  const { base, ...following } = manifests.at(-1)!;
  await db.deleteFrom('manifests').where('sequence', '<', base).execute();
  await writeMeta(db, { following });
}

/** Takes in the changes of the manifests that come next. */
export async function follow(db: Database, changes: Change[], manifests: FollowedManifest[]): Promise<Followed> {
  const before = await topicsNamedBy(db, changes);
  await applyAll(db, changes);
  await recordManifests(db, manifests);
  return compare(db, before, await topicsNamedBy(db, changes));
}

/** Sets changes aside for `followStaged`. Number 0 drops what an earlier attempt left. */
export async function stageChanges(db: Database, number: number, changes: Change[]): Promise<void> {
  if (number === 0) await db.deleteFrom('staged').execute();
  await db
    .insertInto('staged')
    .values({ number, body: JSON.stringify(changes) })
    .execute();
}

async function dropSource(db: Database, ownTopicId: string): Promise<void> {
  await db.deleteFrom('topics').where('id', '<>', ownTopicId).execute();
  await db.deleteFrom('segments').where('id', '<', FIRST_OWN_SEGMENT_ID).execute();
  for (const table of ['configs', 'manifests', 'usage'] as const) await db.deleteFrom(table).execute();
  for (const [table, { key }] of Object.entries(ARCHIVED_TABLES)) {
    if (key[0]!.name !== 'topicId') continue;
    await db
      .deleteFrom(table as ArchivedTable)
      .where('topicId', '<>', ownTopicId)
      .execute();
  }
  const nextSegmentId = Math.max(await readMeta(db, 'nextSegmentId'), FIRST_OWN_SEGMENT_ID);
  await writeMeta(db, { leaderEpoch: 0, nextSegmentId });
}

/** Replaces all of the source by what is staged. It is one transaction, so no reader and no crash sees half a log. */
export async function followStaged(db: Database, ownTopic: string, manifests: FollowedManifest[]): Promise<Followed> {
  const before = await allTopics(db);
  await dropSource(db, (await topicLike(db, ownTopic))?.id ?? '');
  for (let number = 0; ; number++) {
    const row = await db.deleteFrom('staged').where('number', '=', number).returning('body').executeTakeFirst();
    if (!row) break;
    await applyAll(db, JSON.parse(row.body) as Change[]);
  }
  await recordManifests(db, manifests);
  return compare(db, before, await allTopics(db));
}

/** No manifest takes a follower's own changes. Returns some own segments that are empty now, and forgets them. */
export async function forgetOwnPast(db: Database): Promise<number[]> {
  await db.deleteFrom('changes').execute();
  const emptied = db.selectFrom('segments').select('id').where('liveBytes', '=', 0).where('published', '=', 0);
  const ids = (await emptied.limit(IDS_PER_CALL).execute()).map(({ id }) => id);
  for (const some of chunks(ids)) await db.deleteFrom('segments').where('id', 'in', some).execute();
  return ids;
}
