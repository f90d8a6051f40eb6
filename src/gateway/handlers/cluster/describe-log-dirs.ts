import { statfs } from 'node:fs/promises';
import { resolve } from 'node:path';
import type { SealedSize } from '../../../catalog/queries/topic.ts';
import {
  DescribeLogDirs,
  DescribeLogDirsResponseResultsTopicsItem,
  type DescribeLogDirsRequestTopics as Wanted,
  type DescribeLogDirsResponseResultsTopicsInput as TopicReply,
} from '../../../protocol/generated/messages.ts';
import type { Partition } from '../../../storage/partition.ts';
import type { ListedTopic } from '../../../storage/topic-listing.ts';
import { hasPartition, type Topic, type Topics } from '../../../storage/topics.ts';
import { mapInBatches } from '../../../system/batches.ts';
import { defineHandler, type Services } from '../../handler.ts';
import { listAll } from '../topics/list-all.ts';

type Found = [topic: ListedTopic, indexes: Iterable<number>];

/**
 * Lists the partitions that are led here. A size counts the records in every tier, once each, so it does not fall when
 * they are evicted.
 */
export const describeLogDirs = defineHandler(DescribeLogDirs, [0, 5], async ({ topics: wanted }, services, call) => {
  const logDir = resolve(services.settings.dataDir);
  const { bsize, blocks, bavail } = await statfs(logDir);
  const folder = { logDir, totalBytes: blocks * bsize, usableBytes: bavail * bsize };
  if (wanted) {
    const seen = wanted.filter(({ topic }) => call.screen?.sees?.(topic) !== false);
    return {
      results: [{ ...folder, topics: await describeSizes(await findPartitions(seen, services.topics), services) }],
    };
  }
  const whole = (topic: ListedTopic): Found => [topic, Array(topic.partitionCount).keys()];
  const codec = DescribeLogDirsResponseResultsTopicsItem;
  const encodedTopics = await listAll(codec, (some) => describeSizes(some.map(whole), services), services, call);
  return { results: [{ ...folder, encodedTopics }] };
});

export async function describeSizes(found: Found[], { topics, log }: Services): Promise<TopicReply[]> {
  const led = found
    .map(([topic, indexes]) => ({ topic, indexes: [...indexes].filter((index) => log.placement.leads(topic, index)) }))
    .filter(({ indexes }) => indexes.length > 0);
  const sealed = new Map<string, Map<number, SealedSize>>();
  for (const row of await topics.sealedSizes(led.map(({ topic }) => topic))) {
    sealed.set(row.topicId, (sealed.get(row.topicId) ?? new Map<number, SealedSize>()).set(row.partition, row));
  }
  return led.map(({ topic: { id, name }, indexes }) => {
    const [rows, held] = [sealed.get(id), topics.cachedById(id)];
    const partitions = indexes.map((partitionIndex) => ({
      partitionIndex,
      partitionSize: sizeOf(rows?.get(partitionIndex), held && log.partitions.loaded(held, partitionIndex)),
    }));
    return { name, partitions };
  });
}

/** What does not exist is left out. */
async function findPartitions(wanted: Wanted[], topics: Topics): Promise<Found[]> {
  const found = new Map<Topic, Set<number>>();
  await mapInBatches(wanted, async ({ topic: name, partitions }) => {
    const topic = await topics.byName(name);
    for (const index of partitions) {
      if (hasPartition(topic, index)) found.set(topic, (found.get(topic) ?? new Set()).add(index));
    }
  });
  return [...found];
}

function sizeOf(sealed: SealedSize | undefined, partition: Partition | undefined): number {
  // A run is marked as sealed a little after the catalog has it.
  const unsealed = partition?.runs.filter((run) => !run.generation.sealed && run.endOffset > (sealed?.endOffset ?? 0));
  return (unsealed ?? []).reduce((sum, run) => sum + run.sizeBytes, sealed?.sizeBytes ?? 0);
}
