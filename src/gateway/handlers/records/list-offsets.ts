import pLimit from 'p-limit';
import { ErrorCode } from '../../../protocol/errors.ts';
import {
  ListOffsets,
  type ListOffsetsRequest,
  type ListOffsetsRequestTopicsPartitions,
} from '../../../protocol/generated/messages.ts';
import type { ListOffsetsResponseTopicsPartitionsInput } from '../../../protocol/generated/messages.ts';
import { READ_COMMITTED } from '../../../protocol/isolation.ts';
import { epochAt } from '../../../storage/leader-epochs.ts';
import { absenceCode, type FoundRecord, type Log } from '../../../storage/log.ts';
import type { Partition } from '../../../storage/partition.ts';
import { defineHandler, type Services } from '../../handler.ts';
import { loadPartitions, withEpoch, type Found } from '../../partition-lookup.ts';
import { readFailureCode } from '../../read-failure.ts';
import { within } from '../../../system/within.ts';

/** Each lookup by time holds a block or two in memory. */
const PARALLEL_LOOKUPS = 32;
/** For a request that names no timeout, as Kafka's `remote.list.offsets.request.timeout.ms`. */
const DEFAULT_TIMEOUT_MS = 30_000;
const NEWEST = -3;

type Answer = Partial<FoundRecord> | undefined;

interface Form {
  firstVersion: number;
  find(partition: Partition, log: Log, endOffset: number): Answer | Promise<Answer>;
}

function at(offset: number, partition: Partition): Answer {
  return offset < 0 ? undefined : { offset, leaderEpoch: epochAt(partition, offset) };
}

/** What the negative timestamps stand for. */
const FORMS: Record<number, Form | undefined> = {
  // The end, and the start.
  [-1]: { firstVersion: 0, find: ({ leaderEpoch }, _, offset) => ({ offset, leaderEpoch }) },
  [-2]: { firstVersion: 0, find: (partition) => at(partition.startOffset, partition) },
  // The record with the highest time.
  [NEWEST]: { firstVersion: 7, find: (partition, log) => log.findNewest(partition) },
  // The first offset on local disk, the last in the archive, and the first that waits for the archive.
  [-4]: {
    firstVersion: 8,
    find: async (partition, log) =>
      at(Math.max((await log.summarize(partition)).evictedEnd, partition.startOffset), partition),
  },
  [-5]: {
    firstVersion: 9,
    find: async (partition, log) => at((await log.summarize(partition)).archivedEnd - 1, partition),
  },
  [-6]: {
    firstVersion: 11,
    find: async (partition, log) => at((await log.summarize(partition)).archivedEnd || -1, partition),
  },
};

async function lookUp(
  found: Found,
  { timestamp, maxNumOffsets }: ListOffsetsRequestTopicsPartitions,
  { log, logger }: Services,
  version: number,
  isCommitted: boolean,
): Promise<ListOffsetsResponseTopicsPartitionsInput> {
  const form = FORMS[timestamp];
  if (timestamp < 0 && (!form || version < form.firstVersion)) return { errorCode: ErrorCode.UNSUPPORTED_VERSION };
  if (typeof found === 'number') return { errorCode: found };
  try {
    const endOffset = found.visibleEnd(isCommitted);
    let answer = await (form ? form.find(found, log, endOffset) : log.findTime(found, timestamp));
    if (!form && isCommitted && answer && answer.offset! >= endOffset) answer = undefined;
    // Version 0 lists places from which a consumer misses nothing after the time.
    return { ...answer, oldStyleOffsets: maxNumOffsets > 0 ? [answer?.offset ?? found.durableOffset] : [] };
  } catch (error) {
    const isGone = found.topic.deleted || !found.isLed;
    return { errorCode: isGone ? absenceCode(found.topic, found.id.partition) : readFailureCode(error, logger) };
  }
}

type Queries = Map<number, ListOffsetsRequestTopicsPartitions | 'twice'>;

function queriesByTopic({ topics }: ListOffsetsRequest): Map<string, Queries> {
  const byTopic = new Map<string, Queries>();
  for (const { name, partitions } of topics) {
    const queries = byTopic.get(name) ?? (new Map() as Queries);
    for (const each of partitions) queries.set(each.partitionIndex, queries.has(each.partitionIndex) ? 'twice' : each);
    byTopic.set(name, queries);
  }
  return byTopic;
}

export const listOffsets = defineHandler(ListOffsets, [0, 11], async (request, services, { version }) => {
  const limit = pLimit(PARALLEL_LOOKUPS);
  const lookups: Promise<unknown>[] = [];
  const loads = Array.from(queriesByTopic(request), async ([name, queries]) => {
    const epochs = Array.from(queries.values(), (query) => (query === 'twice' ? -1 : query.currentLeaderEpoch));
    const find = await loadPartitions(services, { key: name, isId: false }, [...queries.keys()], epochs);
    const partitions = Array.from(queries, ([partitionIndex, query]) => {
      if (query === 'twice') return { partitionIndex, errorCode: ErrorCode.INVALID_REQUEST };
      const found = withEpoch(find(partitionIndex), query.currentLeaderEpoch);
      const reply = { partitionIndex, errorCode: ErrorCode.REQUEST_TIMED_OUT };
      const run = async (): Promise<unknown> =>
        Object.assign(
          reply,
          { errorCode: ErrorCode.NONE },
          await lookUp(found, query, services, version, request.isolationLevel === READ_COMMITTED),
        );
      // Only a lookup of a record can wait for the archive, and the others do not queue behind it.
      lookups.push(query.timestamp >= 0 || query.timestamp === NEWEST ? limit(run) : run());
      return reply;
    });
    return { name, partitions };
  });
  const topics = await Promise.all(loads);
  await within(Promise.all(lookups), request.timeoutMs > 0 ? request.timeoutMs : DEFAULT_TIMEOUT_MS, services.clock);
  limit.clearQueue();
  return { topics };
});
