import { chunks } from '../../catalog/plain.ts';
import type { Topics } from '../../storage/topics.ts';
import type { CommittedOffset } from './offset-store.ts';
import type { ByPartition } from './offset-table.ts';

export interface TopicQuery {
  name: string;
  partitionIndexes: readonly number[];
}

export interface TopicOffsets {
  name: string;
  partitions: { partitionIndex: number; committed: CommittedOffset | undefined; isUnstable: boolean }[];
}

/** A copy of the offsets asked for, in the order asked. Null asks for all. */
export function readOffsets(
  offsets: ByPartition<CommittedOffset>,
  queries: readonly TopicQuery[] | null,
  pending?: ByPartition<unknown>,
): TopicOffsets[] {
  queries ??= Array.from(offsets, ([name, partitions]) => ({ name, partitionIndexes: [...partitions.keys()] }));
  return queries.map(({ name, partitionIndexes }) => ({
    name,
    partitions: partitionIndexes.map((partitionIndex) => ({
      partitionIndex,
      committed: offsets.get(name)?.get(partitionIndex),
      isUnstable: pending?.get(name)?.has(partitionIndex) ?? false,
    })),
  }));
}

/** A crash can come between a topic's deletion and its tombstones, so only the topic's id proves an offset current. */
export async function hideDeleted(found: TopicOffsets[], topics: Pick<Topics, 'byName'>): Promise<void> {
  for (const some of chunks(found.filter(({ partitions }) => partitions.some(({ committed }) => committed)))) {
    // Asked together, those that are not in memory share a query.
    const current = await Promise.all(some.map(({ name }) => topics.byName(name)));
    some.forEach(({ partitions }, index) => {
      for (const each of partitions) if (each.committed?.topicId !== current[index]?.id) each.committed = undefined;
    });
  }
}

export function onlyCommitted(found: TopicOffsets[]): TopicOffsets[] {
  return found
    .map(({ name, partitions }) => ({ name, partitions: partitions.filter(({ committed }) => committed) }))
    .filter(({ partitions }) => partitions.length > 0);
}
