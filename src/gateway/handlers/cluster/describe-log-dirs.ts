import { statfs } from 'node:fs/promises';
import { resolve } from 'node:path';
import type { SealedSize } from '../../../catalog/topic-queries.ts';
import { DescribeLogDirs, type DescribeLogDirsRequestTopics as Wanted } from '../../../protocol/generated/messages.ts';
import type { Partition } from '../../../storage/partition.ts';
import { hasPartition, type Topic, type Topics } from '../../../storage/topics.ts';
import { defineHandler } from '../../handler.ts';

/**
 * Lists the partitions that are led here. A size counts the records in every tier, once each, so it does not fall when
 * they are evicted.
 */
export const describeLogDirs = defineHandler(DescribeLogDirs, [0, 5], async (request, { topics, log, settings }) => {
  const logDir = resolve(settings.dataDir);
  const [{ bsize, blocks, bavail }, found] = await Promise.all([
    statfs(logDir),
    findPartitions(request.topics, topics),
  ]);
  for (const [topic, indexes] of found) {
    const led = [...indexes].filter((index) => log.placement.leads(topic, index));
    if (led.length > 0) found.set(topic, led);
    else found.delete(topic);
  }
  const rows = await topics.sealedSizes([...found.keys()]);
  const sealed = new Map(rows.map((row) => [`${row.topicId} ${row.partition}`, row]));
  const described = Array.from(found, ([topic, indexes]) => ({
    name: topic.name,
    partitions: Array.from(indexes, (partitionIndex) => ({
      partitionIndex,
      partitionSize: sizeOf(sealed.get(`${topic.id} ${partitionIndex}`), log.partitions.loaded(topic, partitionIndex)),
    })),
  }));
  return { results: [{ logDir, topics: described, totalBytes: blocks * bsize, usableBytes: bavail * bsize }] };
});

/** Null means all. What does not exist is left out. */
async function findPartitions(wanted: Wanted[] | null, topics: Topics): Promise<Map<Topic, Iterable<number>>> {
  if (!wanted) return new Map((await topics.all()).map((topic) => [topic, Array(topic.partitionCount).keys()]));
  const found = new Map<Topic, Set<number>>();
  const lookups = wanted.map(async ({ topic: name, partitions }) => {
    const topic = await topics.byName(name);
    for (const index of partitions) {
      if (hasPartition(topic, index)) found.set(topic, (found.get(topic) ?? new Set()).add(index));
    }
  });
  await Promise.all(lookups);
  return found;
}

function sizeOf(sealed: SealedSize | undefined, partition: Partition | undefined): number {
  // A run is marked as sealed a little after the catalog has it.
  const unsealed = partition?.runs.filter((run) => !run.generation.sealed && run.endOffset > (sealed?.endOffset ?? 0));
  return (unsealed ?? []).reduce((sum, run) => sum + run.sizeBytes, sealed?.sizeBytes ?? 0);
}
