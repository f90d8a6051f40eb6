import { setImmediate as nextTurn } from 'node:timers/promises';
import type { WriteClaim } from '../../../coordinator/transactions/write-checks.ts';
import { Attribute, batchAttributes, batchProducerId, Compression } from '../../../protocol/batch.ts';
import { ErrorCode, errorName, KafkaError, refusal } from '../../../protocol/errors.ts';
import { Produce, type ProduceRequest, type ProduceResponseInput } from '../../../protocol/generated/messages.ts';
import type { Offer } from '../../../storage/check-ahead.ts';
import { checkBatch, RecordsError, soleBatch, type RecordError } from '../../../storage/check-batch.ts';
import type { Partition } from '../../../storage/partition.ts';
import { defineHandler, type Call, type Services } from '../../handler.ts';
import { checkProducerRoom } from '../../limits/producer-memory.ts';
import { cachedTopic, loadPartitions, type Found, type TopicRef } from '../../partition-lookup.ts';
import { Redirects } from '../../redirects.ts';
import { giveWay, TURN_MS } from '../../turn.ts';
import { admit, checkFirstSequence, claimOf, isVerified } from '../transactions/produce-guard.ts';

const FIRST_WITH_BATCHES = 3;
const FIRST_WITH_STORAGE_ERROR = 4;
const FIRST_WITH_ZSTD = 7;
const FIRST_WITH_TOPIC_IDS = 13;
/** How long a request waits for room in the journal, whatever it asks for. */
const MIN_WAIT_MS = 1000;
const MAX_WAIT_MS = 30_000;

/** What a write waits for, if it is not done: room in the journal, or its transaction's coordinator. */
type Progress = 'done' | 'full' | 'unverified';

/** One partition's part of the request, which doubles as its part of the reply. */
class Write {
  errorCode: ErrorCode = ErrorCode.NONE;
  errorMessage: string | null = null;
  recordErrors: RecordError[] | undefined = undefined;
  baseOffset = -1;
  logAppendTimeMs = -1;
  logStartOffset = -1;
  readonly index: number;
  records: Buffer | null;
  /** Of a transactional batch. */
  claim: WriteClaim | undefined = undefined;
  /** Of a batch that another thread may check first. */
  offer: Offer | undefined = undefined;
  currentLeader: ReturnType<Redirects['leaderFor']> = undefined;
  #isOpened = false;
  #isChecked = false;

  constructor(index: number, records: Buffer | null) {
    this.index = index;
    this.records = records;
  }

  attempt(found: Found, request: ProduceRequest, services: Services, call: Call): Progress {
    const { version } = call;
    if (typeof found === 'number') return this.fail(found);
    try {
      if (!this.#isOpened) this.#open(found, request, services, version);
      // On every attempt, because the transaction can end while a write waits.
      if (this.claim && !isVerified(this.claim, found, services, version)) return 'unverified';
      if (!this.#isChecked) this.#check(found, services, call);
      const appended = services.log.appender.append(found, this.records!);
      if (!appended) return 'full';
      this.baseOffset = appended.baseOffset;
      if (found.topic.settings.logAppendTime) this.logAppendTimeMs = appended.maxTimestamp;
    } catch (error) {
      const { code, message } = refusal(error);
      const isForRoom = code === ErrorCode.KAFKA_STORAGE_ERROR || code === ErrorCode.NOT_ENOUGH_REPLICAS;
      // The refusals may end before the producer's next batch arrives.
      if (isForRoom && batchProducerId(this.records!) >= 0) services.firstSequences.note(found, this.records!);
      const isUnknownToClient = code === ErrorCode.KAFKA_STORAGE_ERROR && version < FIRST_WITH_STORAGE_ERROR;
      this.fail(isUnknownToClient ? ErrorCode.NOT_LEADER_OR_FOLLOWER : code, message);
      if (code === ErrorCode.CORRUPT_MESSAGE || code === ErrorCode.MESSAGE_TOO_LARGE) this.logStartOffset = -1;
      if (error instanceof RecordsError) this.recordErrors = error.recordErrors;
    }
    this.records = null;
    return 'done';
  }

  fail(code: ErrorCode, message: string | null = null): 'done' {
    this.errorCode = code;
    this.errorMessage = message;
    this.baseOffset = this.logAppendTimeMs = -1;
    this.records = null;
    return 'done';
  }

  #open(partition: Partition, { acks, transactionalId }: ProduceRequest, services: Services, version: number): void {
    const { topic } = partition;
    if (version < FIRST_WITH_BATCHES) throw new KafkaError(ErrorCode.UNSUPPORTED_VERSION);
    const batch = soleBatch(this.records);
    const attributes = batchAttributes(batch);
    if (version < FIRST_WITH_ZSTD && (attributes & Attribute.compression) === Compression.zstd) {
      throw new KafkaError(ErrorCode.UNSUPPORTED_COMPRESSION_TYPE);
    }
    if (acks < -1 || acks > 1) throw new KafkaError(ErrorCode.INVALID_REQUIRED_ACKS, 'acks must be 0, 1 or -1.');
    if (topic.internal) throw new KafkaError(ErrorCode.INVALID_TOPIC_EXCEPTION, `${topic.name} is an internal topic.`);
    if (attributes & Attribute.transactional) {
      this.claim = claimOf(transactionalId, partition, batch);
      services.firstSequences.note(partition, batch);
    }
    this.records = batch;
    this.#isOpened = true;
  }

  #check(partition: Partition, services: Services, { version, session }: Call): void {
    // As in Kafka, only a batch that gets this far is told where the log starts.
    this.logStartOffset = partition.startOffset;
    const { settings } = partition.topic;
    this.records = checkBatch(this.records!, settings, services.clock.now(), this.offer?.withdraw(settings));
    if (batchProducerId(this.records) >= 0) {
      checkProducerRoom(partition, this.records, services, session.principal);
      checkFirstSequence(partition, this.records, services, version);
    }
    this.#isChecked = true;
  }
}

interface TopicWrites {
  name: string;
  topicId: string;
  partitionResponses: Write[];
}

type Delayed = { ref: TopicRef; writes: Write[] }[];

/** The partition may be served here by the time that the producer's next batch comes, which must not overtake this. */
function noting(find: (index: number) => Found, ref: TopicRef, write: Write, services: Services): typeof find {
  return (index) => {
    const found = find(index);
    if (found === ErrorCode.NOT_LEADER_OR_FOLLOWER) services.firstSequences.noteUnserved(ref.key, index, write.records);
    return found;
  };
}

function redirect(reply: ProduceResponseInput, delayed: Delayed, services: Services, call: Call): ProduceResponseInput {
  const redirects = new Redirects(services, call.session);
  for (const { ref, writes } of delayed) {
    for (const write of writes) write.currentLeader = redirects.leaderFor(ref, write.index, write.errorCode);
  }
  return { ...reply, nodeEndpoints: redirects.nodeEndpoints };
}

/**
 * The slow path: partitions that are not in memory or in their transaction yet, a journal that is full, a request
 * that outlasts its turn, or batches on offer to the checking thread. Resolves to when its last turn ends.
 */
async function appendDelayed(
  delayed: Delayed,
  request: ProduceRequest,
  services: Services,
  call: Call,
  turnEndMs: number,
): Promise<number> {
  const { clock, log } = services;
  const deadlineMs = clock.now() + Math.min(Math.max(request.timeoutMs, MIN_WAIT_MS), MAX_WAIT_MS);
  const load = ({ ref, writes }: Delayed[number]): ReturnType<typeof loadPartitions> =>
    loadPartitions(
      services,
      ref,
      writes.map(({ index }) => index),
    );
  const finders = await Promise.all(delayed.map(load));
  let waiting = delayed.flatMap(({ ref, writes }, position) =>
    writes.map((write) => ({ write, find: noting(finders[position]!, ref, write, services) })),
  );
  while (waiting.length > 0) {
    const unverified: typeof waiting = [];
    for (const each of waiting) {
      if (clock.now() > turnEndMs) turnEndMs = await giveWay(clock);
      const { write, find } = each;
      const attempt = (): Progress => write.attempt(find(write.index), request, services, call);
      let progress = attempt();
      while (progress === 'full' && clock.now() < deadlineMs) {
        await log.appender.waitForRoom(deadlineMs - clock.now());
        progress = attempt();
      }
      if (progress === 'full') {
        services.firstSequences.note(find(write.index) as Partition, write.records!);
        write.fail(ErrorCode.REQUEST_TIMED_OUT, 'The broker is behind in sealing its journal.');
      }
      if (progress === 'unverified') unverified.push(each);
    }
    if (unverified.length === 0) break;
    const claims = unverified.map(({ write }) => write.claim!);
    const refused =
      clock.now() < deadlineMs
        ? await admit(claims, services, call.version)
        : new KafkaError(ErrorCode.REQUEST_TIMED_OUT);
    if (refused) for (const { write } of unverified) write.fail(refused.code, refused.message);
    waiting = refused ? [] : unverified;
  }
  return turnEndMs;
}

/** By connection, which a signal stands for: the appends of its last request on the slow path, until they are done. */
const unfinished = new WeakMap<AbortSignal, Promise<number>>();

/** Takes the slow path once the connection's earlier requests have, in what is left of their turn. */
async function appendInOrder(delayed: Delayed, request: ProduceRequest, services: Services, call: Call): Promise<void> {
  const offers = delayed.flatMap(({ writes }) => writes.map(({ offer }) => offer));
  // Offers gather for a turn, so that the thread is woken once for many, and one sync still serves them all.
  const gather = (): Promise<void> => (offers.some(Boolean) ? nextTurn() : Promise.resolve());
  const ready = unfinished.get(call.signal) ?? gather().then(() => services.clock.now() + TURN_MS);
  const appended = ready.then((turnEndMs) => appendDelayed(delayed, request, services, call, turnEndMs));
  unfinished.set(call.signal, appended);
  // The room for offers bounds what waits behind this request.
  if (offers.every(Boolean)) call.admitNext();
  try {
    await appended;
  } finally {
    if (unfinished.get(call.signal) === appended) unfinished.delete(call.signal);
    for (const offer of offers) offer?.release();
  }
}

function answer(
  responses: TopicWrites[],
  acks: number,
  { log }: Services,
  call: Call,
): Promise<ProduceResponseInput> | null {
  call.admitNext();
  const writes = (): Write[] => responses.flatMap((topic) => topic.partitionResponses);
  if (acks === 0) {
    // Closing the connection is the only way to tell such a producer.
    const failed = writes().find(({ errorCode }) => errorCode !== ErrorCode.NONE);
    if (failed) throw new KafkaError(failed.errorCode, `a write with acks=0 failed: ${errorName(failed.errorCode)}`);
    return null;
  }
  return log.appender.synced().then(
    () => ({ responses }),
    (error: Error) => {
      for (const write of writes()) write.fail(ErrorCode.KAFKA_STORAGE_ERROR, error.message);
      return { responses };
    },
  );
}

/** Versions below 3 carry the old record formats and get an error. librdkafka compresses only if they are listed. */
export const produce = defineHandler(Produce, [0, 13], (request, services, call) => {
  const isId = call.version >= FIRST_WITH_TOPIC_IDS;
  const delayed: Delayed = [];
  const isFirst = !unfinished.has(call.signal);
  const nowMs = services.clock.now();
  const turnEndMs = nowMs + TURN_MS;
  const responses = request.topicData.map(({ name, topicId, partitionData }): TopicWrites => {
    const ref = { key: isId ? topicId : name, isId };
    const topic = cachedTopic(services, ref);
    const partitionResponses = partitionData.map(({ index, records }) => {
      const write = new Write(index, records);
      write.offer = topic && records ? services.checkAhead.offer(records, topic.settings, nowMs) : undefined;
      const isFast = topic && isFirst && !write.offer && delayed.length === 0 && services.clock.now() <= turnEndMs;
      const partition = isFast && services.log.partitions.loaded(topic, index);
      if (partition && write.attempt(partition, request, services, call) === 'done') return write;
      // The request's memory is reused once this returns.
      write.records &&= write.offer?.records ?? Buffer.from(write.records);
      if (write.records && !write.offer) call.memory.hold(write.records.length);
      if (delayed.at(-1)?.ref === ref) delayed.at(-1)!.writes.push(write);
      else delayed.push({ ref, writes: [write] });
      return write;
    });
    return { name, topicId, partitionResponses };
  });
  if (delayed.length === 0) return answer(responses, request.acks, services, call);
  return appendInOrder(delayed, request, services, call).then(() => {
    const reply = answer(responses, request.acks, services, call);
    const hasFailed = delayed.some(({ writes }) => writes.some(({ errorCode }) => errorCode !== ErrorCode.NONE));
    return reply && hasFailed ? reply.then((answered) => redirect(answered, delayed, services, call)) : reply;
  });
});
