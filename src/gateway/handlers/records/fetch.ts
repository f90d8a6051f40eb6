import { ErrorCode } from '../../../protocol/errors.ts';
import { Fetch, type FetchRequest, type FetchResponseInput } from '../../../protocol/generated/messages.ts';
import type { FetchResponseResponsesPartitionsInput as PartitionReply } from '../../../protocol/generated/messages.ts';
import { findAll, readAll, withMore, type Outcome } from '../../fetch/round.ts';
import type { FetchSession } from '../../fetch/sessions.ts';
import { defineHandler, type Call, type Services } from '../../handler.ts';

const FIRST_WITH_BATCHES = 4;
const FIRST_WITH_STORAGE_ERROR = 6;
const FIRST_WITH_TOPIC_IDS = 13;
const READ_COMMITTED = 1;
const MAX_REPLY_BYTES = 32 * 1024 * 1024;
/** Kafka gives these an empty list of aborted transactions, and other errors none. */
const UNKNOWN: readonly ErrorCode[] = [ErrorCode.UNKNOWN_TOPIC_OR_PARTITION, ErrorCode.UNKNOWN_TOPIC_ID];

/** Resolves when this many bytes have arrived, the time is up, or the connection has closed. */
function arrival(outcomes: Outcome[], bytes: number, timeoutMs: number, services: Services, call: Call): Promise<void> {
  const partitions = outcomes.flatMap(({ found }) => (typeof found === 'number' ? [] : [found]));
  return new Promise((resolve) => {
    const watcher = (arrivedBytes: number): void => {
      if ((bytes -= arrivedBytes) <= 0) finish();
    };
    const finish = (): void => {
      cancel();
      call.signal.removeEventListener('abort', finish);
      for (const partition of partitions) partition.unwatch(watcher);
      resolve();
    };
    const cancel = services.clock.after(timeoutMs, finish);
    call.signal.addEventListener('abort', finish);
    for (const partition of partitions) partition.watch(watcher);
  });
}

async function poll(session: FetchSession, request: FetchRequest, services: Services, call: Call): Promise<Outcome[]> {
  const { clock } = services;
  let deadlineMs = clock.now() + request.maxWaitMs;
  const maxBytes = Math.min(request.maxBytes, MAX_REPLY_BYTES);
  const minBytes = Math.min(request.minBytes, maxBytes);
  const wanted = [...session.wanted];
  for (;;) {
    const outcomes = await findAll(wanted, services);
    const isComplete = await readAll(outcomes, maxBytes, services);
    const shortBytes = outcomes.reduce((left, { batches }) => left - (batches?.bytes.length ?? 0), minBytes);
    const isOver = shortBytes <= 0 || clock.now() >= deadlineMs || call.signal.aborted || outcomes.length === 0;
    if (isOver || outcomes.some(({ found, diverges }) => typeof found === 'number' || diverges)) return outcomes;
    if (!isComplete) continue;
    if (outcomes.some(withMore)) return outcomes;
    await arrival(outcomes, shortBytes, deadlineMs - clock.now(), services, call);
    // One more look, whatever it finds.
    deadlineMs = -Infinity;
  }
}

function describe(outcome: Outcome, request: FetchRequest, { log }: Services, version: number): PartitionReply {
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
    lastStableOffset: found.durableOffset,
    logStartOffset: found.startOffset,
    divergingEpoch: diverges && { epoch: log.leaderEpoch, endOffset: found.durableOffset },
    abortedTransactions: request.isolationLevel === READ_COMMITTED ? [] : null,
    records: batches?.bytes ?? [],
  };
}

/** Versions below 4 want the old record formats and get an error. There are no replicas, so every caller is a consumer. */
export const fetch = defineHandler(Fetch, [0, 18], async (request, services, call): Promise<FetchResponseInput> => {
  const session = services.fetchSessions.open(request, call.version >= FIRST_WITH_TOPIC_IDS);
  if (typeof session === 'number') return { errorCode: session };
  const outcomes: Outcome[] =
    call.version < FIRST_WITH_BATCHES
      ? Array.from(session.wanted, (wanted) => ({ wanted, found: ErrorCode.UNSUPPORTED_VERSION }))
      : await poll(session, request, services, call);

  const responses: { topic: string; topicId: string; partitions: PartitionReply[] }[] = [];
  for (const outcome of outcomes) {
    const { wanted, found, batches, diverges } = outcome;
    const end = typeof found === 'number' ? -1 : found.durableOffset;
    if (session.epoch > 0 && end >= 0 && end === wanted.toldEnd && !batches?.bytes.length && !diverges) continue;
    wanted.toldEnd = end;
    if (session.id !== 0 && batches?.bytes.length) session.moveToEnd(wanted);
    // A version writes only the one of these two fields that it has.
    const { key } = wanted.ref;
    if (responses.at(-1)?.topic !== key) responses.push({ topic: key, topicId: key, partitions: [] });
    responses.at(-1)!.partitions.push(describe(outcome, request, services, call.version));
  }
  call.borrowed = outcomes.flatMap(({ batches }) => batches?.bytes ?? []);
  return { sessionId: session.id, responses };
});
