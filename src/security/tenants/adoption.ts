// Takes topics that were there first into a namespace, once it is clear what that does to their records.
import type { Catalog } from '../../catalog/catalog.ts';
import type { TopicRow, Usage } from '../../catalog/rows.ts';
import { chunks } from '../../catalog/plain.ts';
import { expiredBefore } from '../../offload/rewrite/policy.ts';
import type { TopicSettings } from '../../storage/topic-config.ts';
import type { Topics } from '../../storage/topics.ts';
import type { Clock } from '../../system/clock.ts';
import { VarveError } from '../../system/errors.ts';
import { excerpt, formatCount } from '../../system/format.ts';
import type { Entry } from '../registry.ts';
import { readOutsiders } from './outsiders.ts';

const MAX_LISTED = 100;

export interface AdoptionRequest {
  /** Without it, all that can be adopted. */
  topics?: string[];
  dryRun?: boolean;
  shortenRetention?: boolean;
}

/** -1 keeps everything. */
export type Retention = Pick<TopicSettings, 'retentionMs' | 'retentionBytes'>;

export interface Candidate extends Omit<Usage, 'topicCount'> {
  name: string;
  before: Retention;
  after: Retention;
  isShortened: boolean;
  /** How many offsets the shorter retention would expire at once. */
  expiringCount: number;
}

export interface Adoption extends Usage {
  shortenedCount: number;
  expiringCount: number;
  /** The first hundred, starting with those that would lose most. */
  topics: Candidate[];
}

export interface AdoptionParts {
  catalog: Catalog;
  topics: Topics;
  clock: Clock;
}

async function choose({ catalog, topics }: AdoptionParts, namespace: string, names?: string[]): Promise<TopicRow[]> {
  const rows: TopicRow[] = [];
  if (!names) await readOutsiders(catalog, namespace, (row) => rows.push(row));
  for (const name of new Set(names)) {
    if (!name.startsWith(`${namespace}.`)) {
      const rule = `Give a topic's whole name, which must start with "${namespace}.".`;
      throw new VarveError('usage', `The namespace ${namespace} cannot adopt ${excerpt(name)}. ${rule}`);
    }
    const row = await catalog.topicLike(name);
    if (row?.name !== name) {
      const cure = `"varve namespaces show ${namespace}" lists those that it can adopt.`;
      throw new VarveError('missing', `There is no topic ${excerpt(name)}. ${cure}`);
    }
    // An earlier try may have been committed although it failed.
    if (row.namespace !== undefined) topics.takeIn({ changed: [row], deleted: [] });
    else rows.push(row);
  }
  return rows;
}

function retentionOf({ retentionMs, retentionBytes }: TopicSettings): Retention {
  const finite = (limit: number): number => (limit === Infinity ? -1 : limit);
  return { retentionMs: finite(retentionMs), retentionBytes: finite(retentionBytes) };
}

async function judge(parts: AdoptionParts, namespace: string, row: TopicRow, sizeBytes: number): Promise<Candidate> {
  const { catalog, topics, clock } = parts;
  const { name, partitionCount } = row;
  const [old, settings] = [topics.defaults.settingsOf(row), topics.defaults.settingsOf({ ...row, namespace })];
  const isShortened = settings.retentionMs < old.retentionMs || settings.retentionBytes < old.retentionBytes;
  let expiringCount = 0;
  for (const partition of isShortened && sizeBytes > 0 ? await catalog.sealedPartitions(row.id) : []) {
    const offset = await expiredBefore(catalog, { settings }, partition, clock.now());
    expiringCount += Math.max(offset - partition.startOffset, 0);
  }
  const [before, after] = [retentionOf(old), retentionOf(settings)];
  return { name, partitionCount, sizeBytes, before, after, isShortened, expiringCount };
}

async function preview(parts: AdoptionParts, namespace: string, rows: TopicRow[]): Promise<Adoption> {
  const adoption: Adoption = {
    ...{ topicCount: rows.length, partitionCount: 0, sizeBytes: 0 },
    ...{ shortenedCount: 0, expiringCount: 0, topics: [] },
  };
  for (const some of chunks(rows)) {
    const sizes = new Map<string, number>();
    for (const { topicId, sizeBytes } of await parts.catalog.sealedSizes(some.map(({ id }) => id))) {
      sizes.set(topicId, (sizes.get(topicId) ?? 0) + sizeBytes);
    }
    const judged = await Promise.all(some.map((row) => judge(parts, namespace, row, sizes.get(row.id) ?? 0)));
    for (const each of judged) {
      for (const field of ['partitionCount', 'sizeBytes', 'expiringCount'] as const) adoption[field] += each[field];
      if (each.isShortened) adoption.shortenedCount++;
    }
    adoption.topics = [...adoption.topics, ...judged]
      .sort((a, b) => b.expiringCount - a.expiringCount || Number(b.isShortened) - Number(a.isShortened))
      .slice(0, MAX_LISTED);
  }
  return adoption;
}

function shortens({ shortenedCount, expiringCount, topics }: Adoption): VarveError {
  const what =
    shortenedCount === 1 ? topics[0]!.name : `${formatCount(shortenedCount, 'topic')}, such as ${topics[0]!.name}`;
  const problem = `This would shorten the retention of ${what}, and expire ${formatCount(expiringCount, 'record')} at once.`;
  const cure = 'See --dry-run. Add --shorten-retention to go on, or first give a topic a retention of its own.';
  return new VarveError('usage', `Nothing is adopted. ${problem} ${cure}`);
}

/** A transaction takes some hundred topics, so that other writes to the catalog get their turn. */
async function commit({ catalog, topics }: AdoptionParts, name: string, entry: Entry, rows: TopicRow[]): Promise<void> {
  let count = 0;
  for (const some of chunks(rows)) {
    const ids = some.map(({ id }) => id);
    const adopted = await catalog.adoptTopics(name, ids, entry).catch(async (error: unknown) => {
      // It may have been committed all the same.
      topics.takeIn({ changed: await catalog.topicsByIds(ids), deleted: [] });
      throw error;
    });
    if ('refusal' in adopted) {
      throw new VarveError('usage', `It stopped after ${formatCount(count, 'topic')}. ${adopted.refusal}`);
    }
    topics.takeIn({ changed: adopted, deleted: [] });
    count += adopted.length;
  }
}

/** `entry` is the namespace's. Nothing is adopted under any other. */
export async function adopt(
  parts: AdoptionParts,
  name: string,
  entry: Entry,
  request: AdoptionRequest,
): Promise<Adoption> {
  const rows = await choose(parts, name, request.topics);
  // This also brings the newest records into the sizes.
  if (rows.length > 0) await parts.topics.beforeDrop();
  const adoption = await preview(parts, name, rows);
  const { topicCount, partitionCount, sizeBytes } = adoption;
  const refused = await parts.catalog.namespaceRefusal(name, { topicCount, partitionCount, sizeBytes });
  if (refused) throw new VarveError('usage', `Nothing is adopted. ${refused.refusal}`);
  if (request.dryRun) return adoption;
  if (adoption.shortenedCount > 0 && !request.shortenRetention) throw shortens(adoption);
  await commit(parts, name, entry, rows);
  return adoption;
}
