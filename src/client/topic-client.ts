import { setTimeout as sleep } from 'node:timers/promises';
import type { Api } from '../protocol/codec.ts';
import { ErrorCode, errorName } from '../protocol/errors.ts';
import { Metadata } from '../protocol/generated/messages.ts';
import { formatAddress } from '../system/address.ts';
import { isFailure, messageOf, VarveError } from '../system/errors.ts';
import { groupBy } from '../system/group-by.ts';
import { Connection, type ConnectionSettings } from './connection.ts';

const FIRST_BACKOFF_MS = 20;
const MAX_BACKOFF_MS = 1000;
/** A silent broker of a cluster may have been replaced, so the others are asked after this. It doubles each time. */
const FIRST_PATIENCE_MS = 3000;

const RETRIABLE = new Set<number>([
  ErrorCode.UNKNOWN_TOPIC_OR_PARTITION,
  ErrorCode.LEADER_NOT_AVAILABLE,
  ErrorCode.NOT_LEADER_OR_FOLLOWER,
  ErrorCode.REQUEST_TIMED_OUT,
  ErrorCode.KAFKA_STORAGE_ERROR,
  ErrorCode.OFFSET_NOT_AVAILABLE,
  ErrorCode.NOT_ENOUGH_REPLICAS,
  ErrorCode.NOT_ENOUGH_REPLICAS_AFTER_APPEND,
  ErrorCode.COORDINATOR_LOAD_IN_PROGRESS,
  ErrorCode.COORDINATOR_NOT_AVAILABLE,
  ErrorCode.THROTTLING_QUOTA_EXCEEDED,
]);

const CURES: Record<number, string> = {
  [ErrorCode.OFFSET_OUT_OF_RANGE]: 'Those records are gone.',
  [ErrorCode.TOPIC_AUTHORIZATION_FAILED]:
    'Sign in with --user NAME as a user who has Describe on it, and Read or Write.',
};

/** `what` says what was asked, such as "partition 0 at offset 5". `reason` is the broker's own, if it gave one. */
export function checkCode(code: number, what: string, reason?: string | null): void {
  if (code === ErrorCode.NONE) return;
  const kind = code === ErrorCode.CORRUPT_MESSAGE ? 'damaged' : RETRIABLE.has(code) ? 'unavailable' : 'usage';
  const cure = CURES[code] ?? reason ?? "The broker's log gives the cause.";
  throw new VarveError(kind, `The broker answered ${errorName(code)} for ${what}. ${cure}`);
}

type Wire = Pick<Connection, 'call' | 'close'> & Partial<Pick<Connection, 'socket'>>;

export interface TopicClientSettings extends ConnectionSettings {
  /** Stands in for `Connection.open`. */
  open?: (address: string) => Wire;
  /** Throws to keep the client away from an address, which a broker may have named. */
  checkAddress?: (address: string) => void;
}

/** Talks to the leaders of one topic, in versions that Kafka has served since 2.3. It never creates the topic. */
export class TopicClient {
  readonly topic: string;
  readonly #bootstrap: string;
  readonly #timeoutMs: number;
  readonly #settings: TopicClientSettings;
  readonly #connections = new Map<string, Wire>();
  readonly #closed = new AbortController();
  #leaders = new Map<number, string | undefined>();
  /** A cluster's brokers, in the order in which they are asked for its leaders. Empty for a lone broker. */
  readonly #brokers = new Set<string>();
  #patienceMs = FIRST_PATIENCE_MS;
  #hasAnswered = false;
  #isStale = true;

  /** `timeoutMs` bounds each request, and the retries of one step. */
  constructor(bootstrap: string, topic: string, timeoutMs: number, settings: TopicClientSettings = {}) {
    this.#settings = settings;
    this.#bootstrap = bootstrap;
    this.topic = topic;
    this.#timeoutMs = timeoutMs;
  }

  /** In order. Known once `retry` has run a step. */
  get partitions(): number[] {
    return [...this.#leaders.keys()].sort((a, b) => a - b);
  }

  leaderOf(partition: number): string | undefined {
    return this.#leaders.get(partition);
  }

  /** Sorts things by the leader of their partition. */
  byLeader<Item>(items: Iterable<Item>, partitionOf: (item: Item) => number): Map<string | undefined, Item[]> {
    return groupBy(items, (item) => this.leaderOf(partitionOf(item)));
  }

  /** The partitions as they are now. */
  lookUp(): Promise<number[]> {
    this.#isStale = true;
    return this.retry(() => Promise.resolve(this.partitions));
  }

  /** For a request that every broker can answer. */
  get anyBroker(): string {
    const [first = this.#bootstrap] = this.#brokers;
    return first;
  }

  /** Runs a step until it no longer fails as `unavailable`. A broker that has never answered is not waited for. */
  async retry<Result>(step: () => Promise<Result>): Promise<Result> {
    const deadline = Date.now() + this.#timeoutMs;
    for (let attempt = 0; ; attempt++) {
      try {
        if (attempt > 0 || this.#isStale) await this.#findLeaders();
        const result = await step();
        this.#patienceMs = FIRST_PATIENCE_MS;
        return result;
      } catch (cause) {
        if (!isFailure(cause, 'unavailable') || !this.#hasAnswered) throw cause;
        if (Date.now() >= deadline) {
          const message = `${cause.message} Gave up after ${this.#timeoutMs / 1000} s; --timeout sets how long to try.`;
          throw new VarveError('unavailable', message, { cause });
        }
      }
      await sleep(Math.min(FIRST_BACKOFF_MS * 2 ** attempt, MAX_BACKOFF_MS), null, { signal: this.#closed.signal });
    }
  }

  async call<Input, Response>(
    address: string | undefined,
    api: Api<unknown, Input, Response>,
    version: number,
    request: Input,
  ): Promise<Response> {
    if (address === undefined) throw new VarveError('unavailable', `A partition of ${this.topic} has no leader.`);
    // One that closed while idle is replaced now, so that a write on it is not left in doubt.
    if (this.#connections.get(address)?.socket?.destroyed) this.#connections.delete(address);
    if (!this.#connections.has(address)) this.#settings.checkAddress?.(address);
    this.#closed.signal.throwIfAborted();
    let timer: NodeJS.Timeout | undefined;
    const waitMs = Math.min(this.#timeoutMs, this.#brokers.size > 0 ? this.#patienceMs : Infinity);
    const timeout = new Promise<never>((_, reject) => {
      timer = setTimeout(() => {
        this.#patienceMs *= 2;
        reject(new Error(`nothing came for ${waitMs / 1000} s`));
      }, waitMs);
    });
    const abandoned = new AbortController();
    let connection: Wire | undefined;
    try {
      const opened =
        this.#connections.get(address) ??
        this.#settings.open?.(address) ??
        (await Promise.race([Connection.open(address, undefined, abandoned.signal, this.#settings), timeout]));
      // Another call may have opened one meanwhile.
      connection = this.#connections.get(address) ?? opened;
      if (connection !== opened) opened.close();
      this.#connections.set(address, connection);
      this.#closed.signal.throwIfAborted();
      const response = await Promise.race([connection.call(api, version, request), timeout]);
      this.#hasAnswered = true;
      return response;
    } catch (cause) {
      abandoned.abort();
      connection?.close();
      if (this.#connections.get(address) === connection) this.#connections.delete(address);
      if (isFailure(cause, 'usage')) throw cause;
      this.#askLast(address);
      const cure = this.#hasAnswered ? '' : ' Start one with "varve serve", or name another with --broker HOST:PORT.';
      const reason = messageOf(cause instanceof AggregateError ? cause.errors[0] : cause);
      throw new VarveError('unavailable', `No Kafka broker answers at ${address} (${reason}).${cure}`, { cause });
    } finally {
      clearTimeout(timer);
    }
  }

  close(): void {
    this.#closed.abort();
    for (const connection of this.#connections.values()) connection.close();
  }

  #askLast(address: string): void {
    if (this.#brokers.delete(address)) this.#brokers.add(address);
  }

  async #findLeaders(): Promise<void> {
    const request = { topics: [{ name: this.topic }], allowAutoTopicCreation: false };
    const asked = this.anyBroker;
    // One that is cut off from the rest answers too, but knows no better the next time.
    this.#askLast(asked);
    const { brokers, topics } = await this.call(asked, Metadata, 4, request);
    const { errorCode = ErrorCode.UNKNOWN_TOPIC_OR_PARTITION, partitions = [] } = topics[0] ?? {};
    if (errorCode === ErrorCode.UNKNOWN_TOPIC_OR_PARTITION || errorCode === ErrorCode.INVALID_TOPIC_EXCEPTION) {
      throw new VarveError(
        'missing',
        `There is no topic "${this.topic}" at ${this.#bootstrap}. Check the name, or --broker.`,
      );
    }
    checkCode(errorCode, `the topic ${this.topic}`);
    // A lone broker is the one that just answered, and its advertised address may not work from here.
    const isLone = brokers.length === 1 && this.#brokers.size === 0;
    const addresses = new Map(
      brokers.map(({ nodeId, host, port }) => [nodeId, isLone ? asked : formatAddress(host, port)]),
    );
    if (!isLone) {
      const listed = new Set([this.#bootstrap, ...addresses.values()]);
      for (const address of this.#brokers) if (!listed.has(address)) this.#brokers.delete(address);
      for (const address of listed) this.#brokers.add(address);
    }
    this.#isStale = false;
    this.#leaders = new Map(
      partitions.map(({ partitionIndex, leaderId }) => [partitionIndex, addresses.get(leaderId)]),
    );
  }
}
