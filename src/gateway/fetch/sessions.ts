import { randomInt } from 'node:crypto';
import { LRUCache } from 'lru-cache';
import { ErrorCode } from '../../protocol/errors.ts';
import type { FetchRequest, FetchRequestTopicsPartitions } from '../../protocol/generated/messages.ts';
import type { TopicRef } from '../partition-lookup.ts';

/** The least recently used sessions are dropped beyond this many partitions in all. Their clients start new ones. */
const MAX_PARTITIONS = 300_000;
const SESSION_WEIGHT = 30;
/** A topic's name weighs as much as a partition for each of these. */
const NAME_CHARACTERS_PER_WEIGHT = 100;
const MAX_INT32 = 2 ** 31 - 1;
const NEW_SESSION_EPOCH = 0;
const NO_SESSION_EPOCH = -1;

/** One partition that a consumer fetches. */
export interface Wanted {
  readonly ref: TopicRef;
  query: FetchRequestTopicsPartitions;
  /** The high watermark that the consumer was last told, or -1 after an error. */
  toldEnd: number;
  toldStart: number;
}

export class FetchSession {
  /** 0 for a fetch that keeps no session. */
  id = 0;
  /** 0 while its first, full fetch is served. */
  epoch = 0;
  readonly usesIds: boolean;
  /** The principal that started it. To every other it does not exist. */
  readonly owner: string | undefined;
  /** In the order in which they are served. */
  readonly wanted = new Set<Wanted>();
  readonly #topics = new Map<string, { ref: TopicRef; partitions: Map<number, Wanted> }>();
  #nameCharacters = 0;

  constructor(usesIds: boolean, owner?: string) {
    this.owner = owner;
    this.usesIds = usesIds;
  }

  get weight(): number {
    return SESSION_WEIGHT + this.wanted.size + Math.floor(this.#nameCharacters / NAME_CHARACTERS_PER_WEIGHT);
  }

  update({ topics, forgottenTopicsData }: FetchRequest): void {
    for (const { topic, topicId, partitions } of topics) {
      for (const query of partitions) this.#want(this.usesIds ? topicId : topic, query);
    }
    for (const { topic, topicId, partitions } of forgottenTopicsData) {
      for (const partition of partitions) this.#forget(this.usesIds ? topicId : topic, partition);
    }
  }

  /** A partition that got records goes last, so that a byte limit starves none. */
  moveToEnd(wanted: Wanted): void {
    if (this.wanted.delete(wanted)) this.wanted.add(wanted);
  }

  #want(key: string, query: FetchRequestTopicsPartitions): void {
    let topic = this.#topics.get(key);
    if (!topic) {
      this.#topics.set(key, (topic = { ref: { key, isId: this.usesIds }, partitions: new Map() }));
      this.#nameCharacters += key.length;
    }
    const known = topic.partitions.get(query.partition);
    if (known) return void (known.query = query);
    const wanted = { ref: topic.ref, query, toldEnd: -1, toldStart: -1 };
    topic.partitions.set(query.partition, wanted);
    this.wanted.add(wanted);
  }

  #forget(key: string, partition: number): void {
    const partitions = this.#topics.get(key)?.partitions;
    const wanted = partitions?.get(partition);
    if (!partitions || !wanted) return;
    this.wanted.delete(wanted);
    partitions.delete(partition);
    if (partitions.size > 0) return;
    this.#topics.delete(key);
    this.#nameCharacters -= key.length;
  }
}

/** Remembers what each consumer fetches, so that requests and replies need list only what changed (KIP-227). */
export class FetchSessions {
  readonly #sessions = new LRUCache<number, { session: FetchSession }>({
    maxSize: MAX_PARTITIONS,
    sizeCalculation: ({ session }) => session.weight,
  });

  /** The session that a request starts or continues, brought up to date. */
  open(request: FetchRequest, usesIds: boolean, principal?: string): FetchSession | ErrorCode {
    const { sessionId, sessionEpoch } = request;
    if (sessionEpoch === NEW_SESSION_EPOCH || sessionEpoch === NO_SESSION_EPOCH) {
      if (this.#sessions.peek(sessionId)?.session.owner === principal) this.#sessions.delete(sessionId);
      const session = new FetchSession(usesIds, principal);
      session.update({ ...request, forgottenTopicsData: [] });
      if (sessionEpoch === NO_SESSION_EPOCH) return session;
      do session.id = randomInt(1, MAX_INT32);
      while (this.#sessions.has(session.id));
      return this.#keep(session);
    }
    const session = this.#sessions.get(sessionId)?.session;
    if (!session || session.owner !== principal) return ErrorCode.FETCH_SESSION_ID_NOT_FOUND;
    if (sessionEpoch !== (session.epoch % MAX_INT32) + 1) return ErrorCode.INVALID_FETCH_SESSION_EPOCH;
    if (session.usesIds !== usesIds) return ErrorCode.FETCH_SESSION_TOPIC_ID_ERROR;
    session.epoch = sessionEpoch;
    const weightBefore = session.weight;
    session.update(request);
    if (session.wanted.size > 0) return session.weight === weightBefore ? session : this.#keep(session);
    // An emptied session ends, and the request counts as one without a session.
    return this.open({ ...request, sessionEpoch: NO_SESSION_EPOCH }, usesIds, principal);
  }

  /** Returns the id for a reply that tells nothing. A session cannot start with one, since its client has no offsets yet. */
  passOver(session: FetchSession): number {
    if (session.epoch > 0) return session.id;
    this.#sessions.delete(session.id);
    return 0;
  }

  /** The cache weighs only a new value, hence the wrapper. A session that is too large is not kept. */
  #keep(session: FetchSession): FetchSession {
    this.#sessions.set(session.id, { session });
    if (!this.#sessions.has(session.id)) session.id = 0;
    return session;
  }
}
