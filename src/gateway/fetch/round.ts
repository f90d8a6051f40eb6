// One look at all the partitions of a Fetch.
import { ErrorCode } from '../../protocol/errors.ts';
import type { Partition } from '../../storage/partition.ts';
import type { SealedRead } from '../../storage/read/sealed-reader.ts';
import type { Batches } from '../../storage/tail.ts';
import type { Services } from '../handler.ts';
import {
  cachedTopic,
  loadPartitions,
  unknownTopic,
  withEpoch,
  type Found,
  type TopicRef,
} from '../partition-lookup.ts';
import { readFailureCode } from '../read-failure.ts';
import { within } from '../within.ts';
import type { Wanted } from './sessions.ts';

/** How long sealed reads may hold up the other partitions, once to find their blocks and once to load them. */
const READ_WAIT_MS = 500;

export interface Outcome {
  readonly wanted: Wanted;
  /** The partition, or why it is not served. */
  found: Found;
  batches?: Batches;
  /** Set where the consumer has records that this log lacks. */
  diverges?: true;
}

function judge(wanted: Wanted, partition: Found, services: Services): Outcome {
  const { fetchOffset, currentLeaderEpoch, lastFetchedEpoch } = wanted.query;
  const found = withEpoch(partition, currentLeaderEpoch, services);
  if (typeof found === 'number') return { wanted, found };
  const isPastEnd = fetchOffset > found.endOffset;
  if (isPastEnd && lastFetchedEpoch === services.log.leaderEpoch) return { wanted, found, diverges: true };
  const isOutside = isPastEnd || fetchOffset < found.startOffset || lastFetchedEpoch > services.log.leaderEpoch;
  return { wanted, found: isOutside ? ErrorCode.OFFSET_OUT_OF_RANGE : found };
}

/** Finds every partition, loading those that are not in memory. */
export async function findAll(all: Wanted[], services: Services): Promise<Outcome[]> {
  const loaded = ({ ref, query }: Wanted): Partition | undefined => {
    const topic = cachedTopic(services, ref);
    return topic && services.log.partitions.loaded(topic, query.partition);
  };
  const partitions = all.map(loaded);
  const absent = new Map<TopicRef, number[]>();
  all.forEach(({ ref, query }, position) => {
    if (partitions[position]) return;
    if (!absent.get(ref)?.push(query.partition)) absent.set(ref, [query.partition]);
  });
  const loads = Array.from(
    absent,
    async ([ref, indexes]) => [ref, await loadPartitions(services, ref, indexes)] as const,
  );
  const finders = loads.length > 0 ? new Map(await Promise.all(loads)) : undefined;
  return all.map((wanted, i) =>
    judge(wanted, partitions[i] ?? finders!.get(wanted.ref)!(wanted.query.partition), services),
  );
}

/** The partition, if it has durable records that this outcome does not hold. */
export function withMore({ wanted, found, batches }: Outcome): Partition | undefined {
  const nextOffset = batches?.nextOffset ?? wanted.query.fetchOffset;
  return typeof found !== 'number' && nextOffset < found.durableOffset ? found : undefined;
}

/** Only the first batch of a reply may exceed the limit, and a sealed one's size is known only now. */
function trim(outcomes: Outcome[], maxBytes: number): void {
  let totalBytes = 0;
  for (const outcome of outcomes) {
    const sizeBytes = outcome.batches?.bytes.length ?? 0;
    if (totalBytes > 0 && totalBytes + sizeBytes > maxBytes) outcome.batches = undefined;
    else totalBytes += sizeBytes;
  }
}

/** A deletion during a read has woken no one, and so is noticed here. */
function dropDeleted(outcomes: Outcome[]): void {
  for (const outcome of outcomes) {
    if (typeof outcome.found === 'number' || !outcome.found.topic.deleted) continue;
    outcome.found = unknownTopic(outcome.wanted.ref);
    outcome.batches = undefined;
  }
}

/**
 * Fills in the outcomes' batches, from all tiers at once. A slow sealed read is left out, and goes on into the cache
 * for the next round. Returns whether every read finished.
 */
export async function readAll(outcomes: Outcome[], maxBytes: number, services: Services): Promise<boolean> {
  const { log, clock, logger } = services;
  const behind = outcomes.flatMap((outcome) => {
    const partition = withMore(outcome);
    const { fetchOffset: offset, partitionMaxBytes } = outcome.wanted.query;
    const limitBytes = Math.max(0, Math.min(partitionMaxBytes, maxBytes));
    return partition ? [{ outcome, partition, offset, limitBytes, plan: undefined as SealedRead | undefined }] : [];
  });
  let isOver = false;
  const guard = (outcome: Outcome, { topic }: Partition, work: Promise<unknown>): Promise<unknown> =>
    work.catch((error) => isOver || topic.deleted || (outcome.found = readFailureCode(error, logger)));

  const plans = behind
    .filter(({ partition, offset }) => offset < partition.tailOffset)
    .map((each) => {
      const planning = log.sealed.plan(each.partition, each.offset, each.limitBytes).then((plan) => (each.plan = plan));
      return guard(each.outcome, each.partition, planning);
    });
  const arePlanned = plans.length === 0 || (await within(Promise.all(plans), READ_WAIT_MS, clock));

  const loads = [];
  let leftBytes = maxBytes;
  let isFirst = true;
  for (const { outcome, partition, offset, limitBytes, plan } of behind) {
    const shareBytes = Math.min(limitBytes, leftBytes);
    if (shareBytes <= 0 && !isFirst) continue;
    if (plan) {
      const loading = plan.load(shareBytes, isFirst).then((batches) => isOver || (outcome.batches = batches));
      loads.push(guard(outcome, partition, loading));
      leftBytes -= Math.min(shareBytes, plan.sizeBytes);
    } else if (offset >= partition.tailOffset) {
      outcome.batches = log.appender.tail.read(partition, offset, shareBytes, isFirst);
      leftBytes -= outcome.batches.bytes.length;
    } else continue;
    isFirst = false;
  }
  const areLoaded = loads.length === 0 || (await within(Promise.all(loads), READ_WAIT_MS, clock));
  isOver = true;
  dropDeleted(outcomes);
  trim(outcomes, maxBytes);
  return arePlanned && areLoaded;
}
