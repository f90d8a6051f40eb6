import { holdsRecords } from '../../../protocol/batch.ts';
import { ErrorCode } from '../../../protocol/errors.ts';
import { Fetch, type FetchRequest, type FetchResponseInput } from '../../../protocol/generated/messages.ts';
import type { FetchResponseResponsesPartitionsInput as PartitionReply } from '../../../protocol/generated/messages.ts';
import { READ_COMMITTED } from '../../../protocol/isolation.ts';
import { giveBack } from '../../../system/buffer-pool.ts';
import type { Partition } from '../../../storage/partition.ts';
import type { Gathered } from '../../../storage/read/gatherer.ts';
import { Loans } from '../../../storage/read/loans.ts';
import { ELEMENT_BYTES } from '../../exchange.ts';
import { dropBatches, readWithin } from '../../fetch/read-within.ts';
import { findAll, withMore, type Outcome } from '../../fetch/round.ts';
import type { FetchSession, Wanted } from '../../fetch/sessions.ts';
import { defineHandler, type Call, type Services } from '../../handler.ts';
import { SMALL_BYTES } from '../../limits/memory-budget.ts';
import type { Found } from '../../partition-lookup.ts';
import { Redirects } from '../../redirects.ts';

const FIRST_WITH_BATCHES = 4;
const FIRST_WITH_STORAGE_ERROR = 6;
const FIRST_WITH_TOPIC_IDS = 13;
const FIRST_WITH_ENDPOINTS = 16;
/** An overtaken round is made again even after the wait is over, but only this often. */
const MAX_REPEATS = 3;
/** Kafka gives these an empty list of aborted transactions, and other errors none. */
const UNKNOWN: readonly ErrorCode[] = [
  ErrorCode.UNKNOWN_TOPIC_OR_PARTITION,
  ErrorCode.UNKNOWN_TOPIC_ID,
  ErrorCode.TOPIC_AUTHORIZATION_FAILED,
];

/**
 * Resolves when this many bytes have arrived, the time is up, or the connection has closed. What arrives says little of
 * what is committed, so such a consumer looks again whenever its view has grown.
 */
function arrival(
  outcomes: Outcome[],
  bytes: number,
  timeoutMs: number,
  isCommitted: boolean,
  services: Services,
  call: Call,
): Promise<void> {
  const ends = new Map(outcomes.map(({ found, endOffset }) => [found as Partition, endOffset]));
  // Records may have come during a sealed read.
  for (const [partition, end] of ends)
    if (partition.visibleEnd(isCommitted) > end || !partition.isLed) return Promise.resolve();
  return new Promise((resolve) => {
    const watcher = (partition: Partition, arrivedBytes: number): void => {
      const isEnough = isCommitted ? partition.stableOffset > ends.get(partition)! : (bytes -= arrivedBytes) <= 0;
      if (isEnough || partition.topic.deleted || !partition.isLed) finish();
    };
    const finish = (): void => {
      cancel();
      call.signal.removeEventListener('abort', finish);
      for (const partition of ends.keys()) partition.unwatch(watcher);
      resolve();
    };
    const cancel = services.clock.after(timeoutMs, finish);
    call.signal.addEventListener('abort', finish);
    for (const partition of ends.keys()) partition.watch(watcher);
  });
}

async function poll(
  session: FetchSession,
  request: FetchRequest,
  services: Services,
  call: Call,
  loans: Loans,
): Promise<Outcome[]> {
  const { clock } = services;
  // What is written after a client's session has run out is not for that client.
  const deadlineMs = Math.min(clock.now() + request.maxWaitMs, call.session.expiresAtMs ?? Infinity);
  const maxBytes = call.throttle ? Math.min(request.maxBytes, call.throttle.maxFetchBytes) : request.maxBytes;
  const minBytes = Math.min(request.minBytes, maxBytes);
  const isCommitted = request.isolationLevel === READ_COMMITTED;
  const wanted = [...session.wanted];
  // A request that continues a session is far smaller than its work.
  if (session.epoch > 0) call.memory.hold((wanted.length * ELEMENT_BYTES) / 2);
  const skipped = new Map<Wanted, Gathered>();
  for (let repeats = 0; ;) {
    const outcomes = await findAll(wanted, isCommitted, services, call.screen);
    if (skipped.size > 0) for (const outcome of outcomes) outcome.skipped = skipped.get(outcome.wanted);
    const ending = await readWithin(outcomes, maxBytes, isCommitted, services, call, loans);
    if (ending === 'waited' && !call.signal.aborted) continue;
    if (ending === 'overtaken' && repeats++ < MAX_REPEATS) continue;
    // kafkajs cannot step over a batch without records, so such batches are served only if nothing follows in time.
    const emptied = outcomes.filter(({ batches }) => batches?.sizeBytes && !batches.parts.some(holdsRecords));
    for (const { wanted, batches } of emptied) skipped.set(wanted, batches!);
    if (emptied.length > 0) continue;
    const shortBytes = outcomes.reduce((left, { batches }) => left - (batches?.sizeBytes ?? 0), minBytes);
    const isOver = shortBytes <= 0 || clock.now() >= deadlineMs || call.signal.aborted || outcomes.length === 0;
    if (isOver || outcomes.some(({ found, diverges }) => typeof found === 'number' || diverges)) return outcomes;
    if (ending !== 'complete') continue;
    if (outcomes.some(withMore)) return outcomes;
    // The next round reads them again.
    dropBatches(outcomes);
    if (skipped.size === 0) loans.end();
    void call.memory.reserve(0);
    await arrival(outcomes, shortBytes, deadlineMs - clock.now(), isCommitted, services, call);
  }
}

function describe(outcome: Outcome, request: FetchRequest, version: number): PartitionReply {
  const { wanted, found, batches, diverges } = outcome;
  const partitionIndex = wanted.query.partition;
  if (typeof found === 'number') {
    const isUnknownToClient = found === ErrorCode.KAFKA_STORAGE_ERROR && version < FIRST_WITH_STORAGE_ERROR;
    const errorCode = isUnknownToClient ? ErrorCode.NOT_LEADER_OR_FOLLOWER : found;
    const abortedTransactions = UNKNOWN.includes(found) ? [] : null;
    return { partitionIndex, errorCode, highWatermark: -1, abortedTransactions, records: [] };
  }
  return {
    partitionIndex,
    highWatermark: found.durableOffset,
    lastStableOffset: found.stableOffset,
    logStartOffset: found.startOffset,
    divergingEpoch: diverges,
    abortedTransactions: request.isolationLevel === READ_COMMITTED ? ((batches && outcome.aborted) ?? []) : null,
    records: batches?.parts ?? [],
  };
}

/** Notes the offsets that a reply gives. Returns whether they are news, which an error always is. */
function tell(wanted: Wanted, found: Found): boolean {
  const { toldStart, toldEnd } = wanted;
  wanted.toldStart = typeof found === 'number' ? -1 : found.startOffset;
  wanted.toldEnd = typeof found === 'number' ? -1 : found.durableOffset;
  return typeof found === 'number' || wanted.toldStart !== toldStart || wanted.toldEnd !== toldEnd;
}

/** As in Kafka, a consumer over its quota gets no records, and its session goes on as if nothing had been asked. */
function throttled(session: FetchSession, { fetchSessions }: Services, call: Call): FetchResponseInput | undefined {
  const throttleTimeMs = call.throttle?.holdFetch();
  return throttleTimeMs ? { throttleTimeMs, sessionId: fetchSessions.passOver(session) } : undefined;
}

/** Versions below 4 want the old record formats and get an error. There are no replicas, so every caller is a consumer. */
export const fetch = defineHandler(Fetch, [0, 18], async (request, services, call): Promise<FetchResponseInput> => {
  const session = services.fetchSessions.open(request, call.version >= FIRST_WITH_TOPIC_IDS, call.session.principal);
  if (typeof session === 'number') return { errorCode: session };
  const early = throttled(session, services, call);
  if (early) return early;
  const loans = new Loans();
  // Also if the reply comes to hold none of what was read.
  call.onReplied = () => loans.end();
  const outcomes: Outcome[] =
    call.version < FIRST_WITH_BATCHES
      ? Array.from(session.wanted, (wanted) => ({ wanted, found: ErrorCode.UNSUPPORTED_VERSION, endOffset: -1 }))
      : await poll(session, request, services, call, loans);
  // Those who share the quota may have used it up meanwhile.
  const late = throttled(session, services, call);
  if (late) return late;

  const responses: { topic: string; topicId: string; partitions: PartitionReply[] }[] = [];
  let redirects: Redirects | undefined;
  for (const outcome of outcomes) {
    if (outcome.skipped && !outcome.batches?.sizeBytes) outcome.batches = outcome.skipped;
    const { wanted, found, batches, diverges } = outcome;
    if (!tell(wanted, found) && !batches?.sizeBytes && !diverges) continue;
    // As in Kafka, a session starts with its unknown partitions last.
    const goesLast = session.epoch > 0 ? batches?.sizeBytes : typeof found === 'number' && UNKNOWN.includes(found);
    if (goesLast) session.moveToEnd(wanted);
    // A version writes only the one of these two fields that it has.
    const { key } = wanted.ref;
    if (responses.at(-1)?.topic !== key) responses.push({ topic: key, topicId: key, partitions: [] });
    if (batches?.sizeBytes) services.traffic.fetchedRecords += batches.nextOffset - wanted.query.fetchOffset;
    const reply = describe(outcome, request, call.version);
    if (typeof found !== 'number') found.trafficBytes += batches?.sizeBytes ?? 0;
    else if (call.version >= FIRST_WITH_ENDPOINTS) {
      reply.currentLeader = (redirects ??= new Redirects(services, call.session)).leaderFor(
        wanted.ref,
        wanted.query.partition,
        found,
      );
    }
    responses.at(-1)!.partitions.push(reply);
  }
  const borrowed = outcomes.flatMap(({ batches }) => batches?.copies ?? []);
  const sizeBytes = outcomes.reduce((sum, { batches }) => sum + (batches?.sizeBytes ?? 0), 0);
  const release = services.replyBudget.hold(sizeBytes);
  call.throttle?.fetched(sizeBytes);
  services.traffic.fetchedBytes += sizeBytes;
  // A borrowed buffer can be twice as large as what it holds.
  for (const { buffer, length } of borrowed) if (length > SMALL_BYTES) call.memory.hold(buffer.byteLength - length);
  call.onReplied = () => {
    release();
    loans.end();
    borrowed.forEach(giveBack);
  };
  return { sessionId: session.id, responses, nodeEndpoints: redirects?.nodeEndpoints };
});
