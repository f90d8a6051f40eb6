// Says where each of a topic's extents is.
import type { Catalog } from '../catalog/catalog.ts';
import type { PlacedExtent } from '../catalog/rows.ts';
import type { Storage } from '../storage/storage.ts';
import type { Topic } from '../storage/topics.ts';

const EXTENTS_PER_QUERY = 1000;

export interface ExtentReport {
  partition: number;
  baseOffset: number;
  /** The offset after its last. */
  endOffset: number;
  sizeBytes: number;
  tier: 'tail' | 'local' | 'both' | 'archive';
  key: string | null;
}

/** What a leader says of a whole partition, tail and all. */
export interface PartitionEnd {
  endOffset: number;
  sizeBytes: number;
}

export function tierOf(isLocal: boolean, isArchived: boolean): ExtentReport['tier'] {
  return !isArchived ? 'local' : isLocal ? 'both' : 'archive';
}

function report({ partition, baseOffset, endOffset, sizeBytes, local, key }: PlacedExtent): ExtentReport {
  return {
    partition,
    baseOffset,
    endOffset,
    sizeBytes,
    tier: tierOf(local, key !== null),
    key,
  };
}

/** Where the tail starts when all that was sealed has been deleted. */
async function startOf(catalog: Catalog, topic: Topic, partition: number): Promise<number> {
  return (await catalog.partitionStates(topic.id, [partition]))[0]!.startOffset;
}

export async function* extentsOf(
  { catalog, storage }: { catalog: Catalog; storage: Storage },
  topic: Topic,
  findFarEnds?: () => Promise<Map<number, PartitionEnd>>,
): AsyncGenerator<ExtentReport> {
  const farEnds = await findFarEnds?.();
  for (let partition = 0; partition < topic.partitionCount; partition++) {
    // Taken first: a run that is sealed meanwhile then shows up once, as an extent.
    const runs = [...(storage.log.partitions.loaded(topic, partition)?.runs ?? [])];
    let offset = 0;
    let sealedBytes = 0;
    for (;;) {
      const page = await catalog.extentsFrom({ topicId: topic.id, partition }, { offset }, EXTENTS_PER_QUERY);
      yield* page.map(report);
      for (const { sizeBytes } of page) sealedBytes += sizeBytes;
      offset = page.at(-1)?.endOffset ?? offset;
      if (page.length < EXTENTS_PER_QUERY) break;
    }
    for (const { baseOffset, endOffset, sizeBytes } of runs.filter((run) => run.baseOffset >= offset)) {
      yield { partition, baseOffset, endOffset, sizeBytes, tier: 'tail', key: null };
    }
    const far = farEnds?.get(partition);
    if (far && far.endOffset > offset && far.sizeBytes > sealedBytes) {
      const sizeBytes = far.sizeBytes - sealedBytes;
      yield {
        partition,
        baseOffset: offset || (await startOf(catalog, topic, partition)),
        endOffset: far.endOffset,
        sizeBytes,
        tier: 'tail',
        key: null,
      };
    }
  }
}
