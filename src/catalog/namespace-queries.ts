// A namespace's topics. A topic's own row says whether it is one, and is written in the transaction that checks it.
import { isDeepStrictEqual } from 'node:util';
import type { Expression, SqlBool } from 'kysely';
import { recordChange } from './apply.ts';
import { configsOf } from './config-queries.ts';
import { sql } from './kysely.ts';
import { exceeds, prefixOf, rangeUnder, type Refused } from './namespace-rules.ts';
import type { TopicRow, Usage } from './rows.ts';
import type { Database } from './schema.ts';
import { chunks, parseTopic } from './statements.ts';
import { createTopic, growTopic, sealedSizes, topicById, topicLike } from './topic-queries.ts';

const NO_USAGE: Usage = { topicCount: 0, partitionCount: 0, sizeBytes: 0 };

/** In the order asked. The bytes are those of sealed extents. */
export async function namespaceUsage(db: Database, names: string[]): Promise<Usage[]> {
  const found = new Map<string, Usage>();
  for (const some of chunks(names)) {
    const rows = await db.selectFrom('usage').selectAll().where('name', 'in', some).execute();
    for (const { name, ...usage } of rows) found.set(name, usage);
  }
  return names.map((name) => found.get(name) ?? NO_USAGE);
}

/** Why a namespace could not take this much more, if it could not. */
export async function namespaceRefusal(
  db: Database,
  name: string,
  growth: Partial<Usage>,
): Promise<Refused | undefined> {
  const [usage] = await namespaceUsage(db, [name]);
  return exceeds(name, await configsOf(db, { kind: 'namespace', name }), usage!, growth);
}

async function topicsUnder(db: Database, namespace: string, condition: Expression<SqlBool>): Promise<TopicRow[]> {
  const [from, before] = rangeUnder(namespace);
  const under = db.selectFrom('topics').selectAll().where('name', '>=', from).where('name', '<', before);
  return (await under.where(condition).orderBy('name').execute()).map(parseTopic);
}

/** The topics under a namespace's name that were there before it, and have not been adopted. */
export function outsidersOf(db: Database, namespace: string): Promise<TopicRow[]> {
  return topicsUnder(db, namespace, sql`namespace is null`);
}

/**
 * A namespace's topics that may have something to expire: a partition that starts before `beforeMs` or without a time,
 * or holds more than `maxBytes`. Asking about each topic by itself would keep a thread busy in a large namespace.
 */
export function expiringTopicsIn(db: Database, name: string, beforeMs: number, maxBytes: number): Promise<TopicRow[]> {
  const extents = sql`extents where "topicId" = topics.id and "partition" = partitions."partition"`;
  const isOld = sql`(select "maxTimestamp" from ${extents} order by "endOffset" limit 1) < ${Math.max(beforeMs, 0)}`;
  const isLarge = maxBytes === Infinity ? sql`false` : sql`(select sum("sizeBytes") from ${extents}) > ${maxBytes}`;
  const isDue = sql`exists (select 1 from partitions where "topicId" = topics.id and (${isOld} or ${isLarge}))`;
  return topicsUnder(db, name, sql`namespace is not null and ${isDue}`);
}

/** The configs come last, which is how a repair finds the end of a topic in a damaged file. */
function joined({ configs, ...topic }: TopicRow, namespace: string): TopicRow {
  return { ...topic, namespace, configs };
}

/**
 * As `createTopic`, for a name that has a prefix. The topic joins the namespace of that name if there is one.
 * `isExpected` says that the caller's right to the name may rest on there being one.
 */
export async function createTopicUnder(
  db: Database,
  topic: TopicRow,
  isExpected: boolean,
): Promise<TopicRow | Refused> {
  const name = prefixOf(topic.name)!;
  const entry = await configsOf(db, { kind: 'namespace', name });
  if (!entry.id)
    return isExpected ? { refusal: `The namespace ${name} has just been deleted.` } : createTopic(db, topic);
  const [usage] = await namespaceUsage(db, [name]);
  const refused = exceeds(name, entry, usage!, { topicCount: 1, partitionCount: topic.partitionCount });
  return refused ? ((await topicLike(db, topic.name)) ?? refused) : createTopic(db, joined(topic, name));
}

/** As `growTopic`, within the limits of the topic's namespace. */
export async function growTopicUnder(db: Database, id: string, count: number): Promise<number | undefined | Refused> {
  const { namespace, partitionCount = 0 } = (await topicById(db, id)) ?? {};
  const refused = namespace && (await namespaceRefusal(db, namespace, { partitionCount: count - partitionCount }));
  return refused || growTopic(db, id, count);
}

/**
 * Takes all of these topics in or none, and returns them as they are now. Those that are gone are left out.
 * `expected` is the namespace's entry as the caller has judged it.
 */
export async function adoptTopics(
  db: Database,
  name: string,
  ids: string[],
  expected: Record<string, string>,
): Promise<TopicRow[] | Refused> {
  if (!isDeepStrictEqual(await configsOf(db, { kind: 'namespace', name }), expected)) {
    return { refusal: `The namespace ${name} has just been changed. Run the command again.` };
  }
  const topics: TopicRow[] = [];
  for (const some of chunks(ids)) {
    const rows = await db.selectFrom('topics').selectAll().where('id', 'in', some).execute();
    topics.push(...rows.map(parseTopic).filter((topic) => prefixOf(topic.name) === name));
  }
  const fresh = topics.filter(({ namespace }) => namespace === undefined);
  const sizes = await sealedSizes(
    db,
    fresh.map(({ id }) => id),
  );
  const refused = await namespaceRefusal(db, name, {
    topicCount: fresh.length,
    partitionCount: fresh.reduce((sum, topic) => sum + topic.partitionCount, 0),
    sizeBytes: sizes.reduce((sum, size) => sum + size.sizeBytes, 0),
  });
  if (refused) return refused;
  for (const topic of fresh) await recordChange(db, { type: 'topic', topic: joined(topic, name) });
  return topics.map((topic) => joined(topic, name));
}
