// A namespace's topics. A topic's own row says whether it is one, and is written in the transaction that checks it.
import { isDeepStrictEqual } from 'node:util';
import { recordChanges } from '../apply.ts';
import { configsOf } from './config.ts';
import { totalBytes } from '../eviction-rule.ts';
import { noUsage, exceeds, prefixOf, rangeUnder, type Refused } from '../namespace-rules.ts';
import type { Change, TopicRow, Usage } from '../rows.ts';
import type { Database } from '../schema.ts';
import { among, chunks, foldName, parseTopic } from '../statements.ts';
import { growTopic, sealedSizes, topicById, topicsByIds, topicsLike } from './topic.ts';

/** In the order asked. The bytes are those of sealed extents. */
export async function namespaceUsage(db: Database, names: string[]): Promise<Usage[]> {
  const found = new Map<string, Usage>();
  for (const some of chunks(names)) {
    const rows = await db.selectFrom('usage').selectAll().where('name', 'in', some).execute();
    for (const { name, ...usage } of rows) found.set(name, usage);
  }
  return names.map((name) => found.get(name) ?? noUsage());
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

/** The first topics after this name that were under a namespace's name before it, and have not been adopted. */
export async function outsidersOf(db: Database, namespace: string, after: string, limit: number): Promise<TopicRow[]> {
  const [from, before] = rangeUnder(namespace);
  const below = db.selectFrom('topics').where('name', '<', before);
  const under = after ? below.where('name', '>', after) : below.where('name', '>=', from);
  if (!after) {
    // Counting takes only the index, and spares each start a look at every topic.
    const { count } = await under.select(({ fn }) => fn.countAll<number>().as('count')).executeTakeFirstOrThrow();
    if (count === (await namespaceUsage(db, [namespace]))[0]!.topicCount) return [];
  }
  const outside = under.selectAll().where('namespace', 'is', null);
  return (await outside.orderBy('name').limit(limit).execute()).map(parseTopic);
}

/** The configs come last, which is how a repair finds the end of a topic in a damaged file. */
function joined({ configs, ...topic }: TopicRow, namespace: string): TopicRow {
  return { ...topic, namespace, configs };
}

/** The entries and the usage of those that are namespaces. */
async function namespacesAmong(db: Database, names: string[]): Promise<Map<string, [Record<string, string>, Usage]>> {
  if (names.length === 0) return new Map();
  const entries = db.selectFrom('configs').selectAll().where('kind', '=', 'namespace');
  const rows = await entries.where(among(db, 'name', names)).execute();
  const usages = await namespaceUsage(
    db,
    rows.map(({ name }) => name),
  );
  return new Map(
    rows.map(({ name, body }, at) => [name, [JSON.parse(body) as Record<string, string>, { ...usages[at]! }]]),
  );
}

/**
 * Judges the topics in turn. Returns for each null if it is stored as given, or else a refusal or the topic that holds
 * its name afterwards. A topic joins the namespace that its name starts with, if there is one. One that is given with a
 * `namespace` is refused if there is none, since the caller's right to the name may rest on it.
 */
export async function createTopics(db: Database, wanted: TopicRow[]): Promise<(TopicRow | Refused | null)[]> {
  const rivals = await topicsLike(
    db,
    wanted.map(({ name }) => name),
  );
  const holders = new Map(rivals.map((topic) => [foldName(topic.name), topic]));
  const namespaces = await namespacesAmong(db, [...new Set(wanted.flatMap(({ name }) => prefixOf(name) ?? []))]);
  const changes: Change[] = [];
  const results = wanted.map(({ id, name, partitionCount, namespace, configs }) => {
    const prefix = prefixOf(name) ?? '';
    const [entry, usage] = namespaces.get(prefix) ?? [];
    if (namespace !== undefined && !entry) return { refusal: `The namespace ${namespace} has just been deleted.` };
    const folded = foldName(name);
    const obstacle =
      holders.get(folded) ?? (entry && exceeds(prefix, entry, usage!, { topicCount: 1, partitionCount }));
    if (obstacle) return obstacle;
    let topic: TopicRow = { id, name, partitionCount, configs };
    if (usage) {
      topic = joined(topic, prefix);
      usage.topicCount++;
      usage.partitionCount += partitionCount;
    }
    holders.set(folded, topic);
    changes.push({ type: 'topic', topic });
    return topic.namespace === namespace ? null : topic;
  });
  await recordChanges(db, changes);
  return results;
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
  const topics = (await topicsByIds(db, ids)).filter((topic) => prefixOf(topic.name) === name);
  const fresh = topics.filter(({ namespace }) => namespace === undefined);
  const sizes = await sealedSizes(
    db,
    fresh.map(({ id }) => id),
  );
  const refused = await namespaceRefusal(db, name, {
    topicCount: fresh.length,
    partitionCount: fresh.reduce((sum, topic) => sum + topic.partitionCount, 0),
    sizeBytes: totalBytes(sizes),
  });
  if (refused) return refused;
  await recordChanges(
    db,
    fresh.map((topic) => ({ type: 'topic', topic: joined(topic, name) })),
  );
  return topics.map((topic) => joined(topic, name));
}
