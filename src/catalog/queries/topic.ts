import { isDeepStrictEqual } from 'node:util';
import { recordChange, recordChanges } from '../apply.ts';
import { termOf } from '../fence.ts';
import { sql } from '../kysely.ts';
import type { PartitionId, TopicRow } from '../rows.ts';
import type { Database } from '../schema.ts';
import { outbidMoved } from './slot.ts';
import { among, foldName, parseTopic, topicsAmong } from '../statements.ts';

async function findTopic(db: Database, column: 'id' | 'foldedName', value: string): Promise<TopicRow | undefined> {
  const row = await db.selectFrom('topics').selectAll().where(column, '=', value).executeTakeFirst();
  return row && parseTopic(row);
}

export function topicById(db: Database, id: string): Promise<TopicRow | undefined> {
  return findTopic(db, 'id', id);
}

/** The topic that has this name or collides with it. */
export function topicLike(db: Database, name: string): Promise<TopicRow | undefined> {
  return findTopic(db, 'foldedName', foldName(name));
}

/** Those that exist, in any order. */
export function topicsByIds(db: Database, ids: string[]): Promise<TopicRow[]> {
  return topicsAmong(db, 'id', ids);
}

export function topicsLike(db: Database, names: string[]): Promise<TopicRow[]> {
  return topicsAmong(db, 'foldedName', names.map(foldName));
}

/**
 * The id, partition count and name of each of the first topics whose names come after this one, all parted by spaces.
 * One text is far quicker than rows to make and to pass between threads.
 */
export async function topicListing(db: Database, after: string, limit: number): Promise<string> {
  const { rows } = await sql<{ text: string | null }>`
    select string_agg(id || ' ' || "partitionCount" || ' ' || name, ' ' order by name) as text
    from (select id, "partitionCount", name from topics where name > ${after} order by name limit ${limit}) as page`.execute(
    db,
  );
  return rows[0]!.text ?? '';
}

export async function allTopics(db: Database): Promise<TopicRow[]> {
  return (await db.selectFrom('topics').selectAll().orderBy('foldedName').execute()).map(parseTopic);
}

export async function partitionTotal(db: Database): Promise<number> {
  const summing = db.selectFrom('topics').select(({ fn }) => fn.sum<number | null>('partitionCount').as('total'));
  return Number((await summing.executeTakeFirstOrThrow()).total ?? 0);
}

/** The first topics whose names do not come before this one. */
export async function topicsFrom(db: Database, name: string, limit: number): Promise<TopicRow[]> {
  const later = db.selectFrom('topics').selectAll().where('name', '>=', name);
  return (await later.orderBy('name').limit(limit).execute()).map(parseTopic);
}

export interface SealedSize extends PartitionId {
  sizeBytes: number;
  endOffset: number;
}

/** One row for each partition of these topics that has an extent. */
export function sealedSizes(db: Database, topicIds: string[]): Promise<SealedSize[]> {
  const sizes = db
    .selectFrom('extents')
    .select(({ fn }) => [
      'topicId',
      'partition',
      fn.sum<number>('sizeBytes').as('sizeBytes'),
      fn.max('endOffset').as('endOffset'),
    ])
    .groupBy(['topicId', 'partition']);
  return sizes.where(among(db, 'topicId', topicIds)).execute();
}

export async function wasTopicDeleted(db: Database, id: string): Promise<boolean> {
  return (await db.selectFrom('deletedTopics').select('id').where('id', '=', id).execute()).length > 0;
}

/** Returns the topic that holds the name afterwards, which is another one if it was there first. */
export async function createTopic(db: Database, topic: TopicRow): Promise<TopicRow> {
  const rival = await topicLike(db, topic.name);
  if (rival) return rival;
  await recordChange(db, { type: 'topic', topic });
  return topic;
}

/** Returns the count that the topic had before, and changes it only upwards. */
export async function growTopic(db: Database, id: string, partitionCount: number): Promise<number | undefined> {
  const topic = await topicById(db, id);
  if (topic && topic.partitionCount < partitionCount) {
    await recordChange(db, { type: 'topic', topic: { ...topic, partitionCount } });
  }
  return topic?.partitionCount;
}

/** Changes nothing and returns false unless the topic is there, and has the `expected` configs if any are given. */
export async function configureTopic(
  db: Database,
  id: string,
  configs: TopicRow['configs'],
  expected?: TopicRow['configs'],
): Promise<boolean> {
  const topic = await topicById(db, id);
  if (!topic || (expected && !isDeepStrictEqual(topic.configs, expected))) return false;
  await recordChange(db, { type: 'topic', topic: { ...topic, configs } });
  return true;
}

/** Returns the ids of those that were there. */
export async function deleteTopics(db: Database, ids: string[]): Promise<string[]> {
  const topics = await topicsByIds(db, ids);
  if (topics.length === 0) return [];
  if (termOf(db) !== undefined) await outbidMoved(db, topics);
  await sql`insert into "deletedTopics" (id) select id from topics where ${among(db, 'id', ids)}`.execute(db);
  await recordChanges(
    db,
    topics.map(({ id }) => ({ type: 'topic-deleted', topicId: id })),
  );
  return topics.map(({ id }) => id);
}

/** Returns whether the topic was there. */
export async function deleteTopic(db: Database, id: string): Promise<boolean> {
  return (await deleteTopics(db, [id])).length > 0;
}
