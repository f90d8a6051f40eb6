import { setImmediate as nextTurn } from 'node:timers/promises';
import { isInternalTopic } from '../../storage/internal-topics.ts';
import type { ListedTopic } from '../../storage/topic-listing.ts';
import { BATCH_SIZE } from '../../system/batches.ts';
import type { RouteCall } from '../route.ts';
import { Gateways } from './gateways.ts';
import { placesOf, sizesOf, sumOf } from './leaders.ts';
import type { TopicsReply } from './replies.ts';
import { seenBy } from './visibility.ts';

/** As many names as the catalog compares in some milliseconds. */
const SPAN = 20_000;
/** Sizes are left out from the topic that takes a page past this. */
const MAX_SIZED_PARTITIONS = 100_000;
/** It sorts after every character that a topic's name may hold. */
const HIGHEST = '~';

export interface Listing {
  search: string;
  prefix: string;
  after?: string;
  limit: number;
}

type TopicListing = Listing & { internal: boolean; sizes: boolean };

/** Two names between which lie all that have the prefix. */
function boundsOf(prefix: string): [string, string] {
  const before = prefix && prefix.slice(0, -1) + String.fromCharCode(prefix.at(-1)!.charCodeAt(0) - 1) + HIGHEST;
  return [before, prefix + HIGHEST];
}

/** Finds one more than the page takes, if there is one. */
async function findTopics(
  call: RouteCall,
  { search, prefix, after = '', limit, internal }: TopicListing,
): Promise<ListedTopic[]> {
  const { caller, services, reply } = call;
  if (!/^[\w.-]*$/.test(search + prefix)) return [];
  const sees = seenBy(call, 'topic');
  // A tenant's user sees nothing outside its name, so the rest need not be read.
  const own = caller.tenant === undefined || caller.isAdministrator ? '' : `${caller.tenant}.`;
  const bounds = [boundsOf(prefix), boundsOf(own)];
  const before = bounds.map(([, high]) => high).sort()[0]!;
  const topics: ListedTopic[] = [];
  let next = [after, ...bounds.map(([low]) => low)].sort().at(-1);
  for (let rows = limit + 1; next !== undefined && topics.length <= limit && !reply.raw.destroyed; rows = BATCH_SIZE) {
    const step = await services.inventory.catalog.searchTopics({
      between: [next, before],
      ...{ containing: search, limit: rows, span: SPAN },
    });
    next = step.next;
    const found = step.found.map((row) => ({ ...row, internal: isInternalTopic(row.name) }));
    topics.push(...found.filter((topic) => (internal || !topic.internal) && sees(topic.name)));
    await nextTurn();
  }
  return topics;
}

export async function topicSizes(gateways: Gateways, topics: ListedTopic[]): Promise<(number | null)[]> {
  let count = 0;
  const sized = topics.filter(({ partitionCount }) => (count += partitionCount) <= MAX_SIZED_PARTITIONS);
  const { values } = await sizesOf(
    gateways,
    sized.flatMap((topic) => placesOf(topic)),
  );
  let at = 0;
  return sized.map(({ partitionCount }) => sumOf(values.slice(at, (at += partitionCount))));
}

export async function listTopics(call: RouteCall, listing: TopicListing): Promise<TopicsReply> {
  const found = await findTopics(call, listing);
  const page = found.slice(0, listing.limit);
  const sizes = listing.sizes ? await Gateways.use(call.services.kafka, (gateways) => topicSizes(gateways, page)) : [];
  return {
    topics: page.map(({ name, id, partitionCount, internal }, at) => ({
      name,
      id,
      partitionCount,
      internal,
      sizeBytes: sizes[at] ?? null,
    })),
    next: found.length > page.length ? page.at(-1)!.name : null,
  };
}
