// One look at all the partitions of a Fetch.
import type { AbortedRange } from '../../catalog/rows.ts';
import { ErrorCode } from '../../protocol/errors.ts';
import { endOfEpoch, type EpochEnd } from '../../storage/leader-epochs.ts';
import type { Partition } from '../../storage/partition.ts';
import type { Gathered } from '../../storage/read/gatherer.ts';
import type { Loans } from '../../storage/read/loans.ts';
import type { SealedLoad } from '../../storage/read/sealed-load.ts';
import type { SealedRead } from '../../storage/read/sealed-reader.ts';
import type { Screen, Services } from '../handler.ts';
import {
  cachedTopic,
  loadPartitions,
  unknownTopic,
  withEpoch,
  type Found,
  type TopicRef,
} from '../partition-lookup.ts';
import { readFailureCode } from '../read-failure.ts';
import { within } from '../../system/within.ts';
import type { Wanted } from './sessions.ts';

/** How long sealed reads may hold up the other partitions, once to find their blocks and once to load them. */
const READ_WAIT_MS = 500;
/** Each holds a plan in memory. Clients put the partitions that were served last, so the rest get their turn. */
const MAX_SEALED_READS = 1000;

export interface Outcome {
  readonly wanted: Wanted;
  /** The partition, or why it is not served. */
  found: Found;
  /** Where the consumer's view ends: the high watermark, or the last stable offset. */
  endOffset: number;
  batches?: Gathered;
  /** Batches that compaction has emptied, which the read starts after. */
  skipped?: Gathered;
  aborted?: AbortedRange[];
  /** Where the two logs part, if the consumer has records that this one lacks. */
  diverges?: EpochEnd;
}

function judge(wanted: Wanted, partition: Found, isCommitted: boolean): Outcome {
  const { fetchOffset, currentLeaderEpoch, lastFetchedEpoch } = wanted.query;
  // Only in Fetch does Kafka take every negative epoch for none.
  const found = withEpoch(partition, Math.max(currentLeaderEpoch, -1));
  if (typeof found === 'number') return { wanted, found, endOffset: -1 };
  const endOffset = found.visibleEnd(isCommitted);
  const isPastEnd = fetchOffset > found.endOffset;
  const isOutside = fetchOffset < found.startOffset || lastFetchedEpoch > found.leaderEpoch;
  const mayDiverge = !isOutside && lastFetchedEpoch >= 0 && (isPastEnd || lastFetchedEpoch < found.leaderEpoch);
  const end = mayDiverge ? endOfEpoch(found, lastFetchedEpoch) : undefined;
  if (end && (end.epoch < lastFetchedEpoch || end.endOffset < fetchOffset))
    return { wanted, found, endOffset, diverges: end };
  return { wanted, found: isOutside || isPastEnd ? ErrorCode.OFFSET_OUT_OF_RANGE : found, endOffset };
}

type Barred = ReadonlyMap<TopicRef, ErrorCode | undefined>;

async function findBarred(all: Wanted[], reading: NonNullable<Screen['reading']>): Promise<Barred> {
  const refs = new Set(all.map(({ ref }) => ref));
  return new Map(await Promise.all(Array.from(refs, async (ref) => [ref, (await reading(ref))?.errorCode] as const)));
}

/** Finds every partition that may be read, loading those that are not in memory. */
export async function findAll(
  all: Wanted[],
  isCommitted: boolean,
  services: Services,
  screen: Screen | undefined,
): Promise<Outcome[]> {
  const barred = screen?.reading && (await findBarred(all, screen.reading));
  const loaded = ({ ref, query }: Wanted): Found | undefined => {
    const code = barred?.get(ref);
    if (code) return code;
    const topic = cachedTopic(services, ref);
    const partition = topic && services.log.partitions.loaded(topic, query.partition);
    // A client may know of a move before this gateway does.
    return partition && query.currentLeaderEpoch <= partition.leaderEpoch ? partition : undefined;
  };
  const partitions = all.map(loaded);
  const absent = new Map<TopicRef, Wanted['query'][]>();
  all.forEach(({ ref, query }, position) => {
    if (partitions[position]) return;
    if (!absent.get(ref)?.push(query)) absent.set(ref, [query]);
  });
  const loads = Array.from(absent, async ([ref, queries]) => {
    const indexes = queries.map(({ partition }) => partition);
    const epochs = queries.map(({ currentLeaderEpoch }) => currentLeaderEpoch);
    return [ref, await loadPartitions(services, ref, indexes, epochs)] as const;
  });
  const finders = loads.length > 0 ? new Map(await Promise.all(loads)) : undefined;
  return all.map((wanted, i) =>
    judge(wanted, partitions[i] ?? finders!.get(wanted.ref)!(wanted.query.partition), isCommitted),
  );
}

function startOf({ wanted, skipped }: Outcome): number {
  return skipped?.nextOffset ?? wanted.query.fetchOffset;
}

/** The partition, if it has visible records that this outcome does not hold. */
export function withMore(outcome: Outcome): Partition | undefined {
  const { found, batches, endOffset } = outcome;
  const nextOffset = batches?.nextOffset ?? startOf(outcome);
  return typeof found !== 'number' && nextOffset < endOffset && !outcome.diverges ? found : undefined;
}

export function readsSealed(outcome: Outcome): boolean {
  return startOf(outcome) < (withMore(outcome)?.tailOffset ?? -Infinity);
}

/** Only the first batch of a reply may exceed the limit, and a sealed one's size is known only now. */
function trim(outcomes: Outcome[], maxBytes: number): void {
  let totalBytes = 0;
  for (const outcome of outcomes) {
    const sizeBytes = outcome.batches?.sizeBytes ?? 0;
    if (totalBytes > 0 && totalBytes + sizeBytes > maxBytes) outcome.batches = undefined;
    else totalBytes += sizeBytes;
  }
}

/** A deletion or a move during a read has woken no one, and so is noticed here. */
function dropGone(outcomes: Outcome[]): void {
  for (const outcome of outcomes) {
    const { found } = outcome;
    if (typeof found === 'number' || (found.isLed && !found.topic.deleted)) continue;
    outcome.found = found.topic.deleted ? unknownTopic(outcome.wanted.ref) : ErrorCode.NOT_LEADER_OR_FOLLOWER;
    outcome.batches = undefined;
  }
}

interface Loading {
  outcome: Outcome;
  partition: Partition;
  offset: number;
  load: SealedLoad;
}

/**
 * Compaction and deletion forget an aborted transaction along with its records, which batches that were read before may
 * still hold. Returns false if it has dropped the batches for that reason.
 */
async function findAborted(loads: Loading[], rewriteCount: number, { log }: Services): Promise<boolean> {
  const lookups = loads.map(async ({ outcome, partition, offset }) => {
    outcome.aborted = await log.abortedWithin(partition, offset, outcome.batches!.nextOffset);
  });
  await Promise.all(lookups);
  if (log.sealed.rewriteCount === rewriteCount && loads.every((each) => each.offset >= each.partition.startOffset))
    return true;
  for (const { outcome } of loads) outcome.batches = undefined;
  return false;
}

/** A round is `overtaken` if records moved, or were rewritten, while it read. The next one finds them at once. */
export type Ending = 'complete' | 'slow' | 'overtaken';

/**
 * Fills in the outcomes' batches, from all tiers at once. A slow sealed read gives what it has, and goes on into the cache
 * for the next round.
 */
export async function readAll(
  outcomes: Outcome[],
  maxBytes: number,
  isCommitted: boolean,
  services: Services,
  loans: Loans,
): Promise<Ending> {
  const { log, clock, logger } = services;
  const behind = outcomes.flatMap((outcome) => {
    const partition = withMore(outcome);
    const offset = startOf(outcome);
    const { partitionMaxBytes } = outcome.wanted.query;
    const limitBytes = Math.max(0, Math.min(partitionMaxBytes, maxBytes));
    return partition ? [{ outcome, partition, offset, limitBytes, plan: undefined as SealedRead | undefined }] : [];
  });
  let isOver = false;
  const { rewriteCount } = log.sealed;
  const guard = (outcome: Outcome, partition: Partition, offset: number, work: Promise<unknown>): Promise<unknown> =>
    work.catch((error) => {
      // A read-only broker's log can be shortened during a read, which the next round then finds.
      if (isOver || partition.topic.deleted || !partition.isLed || offset >= partition.endOffset) return;
      outcome.found = offset < partition.startOffset ? ErrorCode.OFFSET_OUT_OF_RANGE : readFailureCode(error, logger);
    });

  const isSealed = ({ partition, offset }: (typeof behind)[number]): boolean => offset < partition.tailOffset;
  const sealed = behind.filter(isSealed);
  const plans = sealed.slice(0, MAX_SEALED_READS).map((each) => {
    const planning = log.sealed.plan(each.partition, each.offset, each.limitBytes).then((plan) => (each.plan = plan));
    return guard(each.outcome, each.partition, each.offset, planning);
  });
  const arePlanned = plans.length === 0 || (await within(Promise.all(plans), READ_WAIT_MS, clock));
  const hasLeftTail = plans.length > 0 && behind.filter(isSealed).length > sealed.length;

  const loads: Loading[] = [];
  let leftBytes = maxBytes;
  let isFirst = true;
  for (const { outcome, partition, offset, limitBytes, plan } of behind) {
    const shareBytes = Math.min(limitBytes, leftBytes);
    if (shareBytes <= 0 && !isFirst) continue;
    const limits = { maxBytes: shareBytes, atLeastOne: isFirst, endOffset: outcome.endOffset };
    if (plan) {
      loads.push({ outcome, partition, offset, load: plan.load(limits, loans) });
      leftBytes -= Math.min(shareBytes, plan.sizeBytes);
    } else if (offset >= partition.tailOffset) {
      const { bytes, nextOffset } = log.appender.tail.read(partition, offset, limits);
      outcome.batches = { parts: [bytes], sizeBytes: bytes.length, copies: bytes, nextOffset };
      if (isCommitted) outcome.aborted = log.appender.tail.abortedWithin(partition, offset, nextOffset);
      leftBytes -= bytes.length;
    } else continue;
    isFirst = false;
  }
  const pending = loads.map(({ outcome, partition, offset, load }) => guard(outcome, partition, offset, load.done));
  const areLoaded = loads.length === 0 || (await within(Promise.all(pending), READ_WAIT_MS, clock));
  isOver = true;
  for (const { outcome, load } of loads) outcome.batches = load.take();
  const areCurrent = !isCommitted || loads.length === 0 || (await findAborted(loads, rewriteCount, services));
  dropGone(outcomes);
  trim(outcomes, maxBytes);
  if (!arePlanned || !areLoaded) return 'slow';
  return hasLeftTail || !areCurrent ? 'overtaken' : 'complete';
}
