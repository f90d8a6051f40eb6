import type { Logger } from 'pino';
import type { GatewayAddress } from '../catalog/endpoints.ts';
import type { Viewer } from '../coordinator/consumer/viewers.ts';
import type { Groups } from '../coordinator/groups.ts';
import type { PeerSessions } from '../coordinator/peers/sessions.ts';
import type { Guards } from '../coordinator/transactions/guards.ts';
import type { Transactions } from '../coordinator/transactions/transactions.ts';
import type { WriteChecks } from '../coordinator/transactions/write-checks.ts';
import type { Api } from '../protocol/codec.ts';
import type { Throttle } from '../security/quotas/throttle.ts';
import type { Security } from '../security/security.ts';
import type { Session } from '../security/session.ts';
import type { BrokerConfigs } from '../storage/broker-configs.ts';
import type { CheckAhead } from '../storage/check-ahead.ts';
import type { GroupConfigs } from '../storage/group-configs.ts';
import type { Log } from '../storage/log.ts';
import type { ProducerIds } from '../storage/producer-ids.ts';
import type { Topics } from '../storage/topics.ts';
import type { Allowance } from '../system/allowance.ts';
import type { Clock } from '../system/clock.ts';
import type { Refusals } from '../system/refusals.ts';
import type { ReplyBudget } from './fetch/reply-budget.ts';
import type { FetchSessions } from './fetch/sessions.ts';
import type { FirstSequences } from './first-sequences.ts';
import type { TopicRef } from './partition-lookup.ts';
import type { Why } from './refusals.ts';
import type { Traffic } from './traffic.ts';
import type { Doorkeeper } from './limits/doorkeeper.ts';
import type { MemoryBudget } from './limits/memory-budget.ts';
import type { RequestMemory } from './limits/request-memory.ts';

/** This gateway as clients see it. */
export interface Node extends GatewayAddress {
  id: number;
  clusterId: string;
}

/** The broker options that handlers obey or report. */
export interface GatewaySettings {
  dataDir: string;
  autoCreateTopics: boolean;
  defaultPartitions: number;
  initialRebalanceDelayMs: number;
}

export interface Services {
  node: Node;
  settings: GatewaySettings;
  security: Security;
  topics: Topics;
  brokerConfigs: BrokerConfigs;
  groupConfigs: GroupConfigs;
  log: Log;
  checkAhead: CheckAhead;
  producerIds: ProducerIds;
  groups: Groups;
  transactions: Transactions;
  writeChecks: WriteChecks;
  guards: Guards;
  peerSessions: PeerSessions;
  fetchSessions: FetchSessions;
  firstSequences: FirstSequences;
  replyBudget: ReplyBudget;
  memoryBudget: MemoryBudget;
  doorkeeper: Doorkeeper;
  refusals: Refusals;
  traffic: Traffic;
  /** By producer id. */
  producerMemory: Allowance<number>;
  /** Every handler that is served. */
  handlers: readonly Handler[];
  clock: Clock;
  logger: Logger;
}

/** What the table of permissions gives the handlers that come upon topics which their request does not name. */
export interface Screen {
  /** For Fetch: why a topic may not be read, if it may not. */
  reading?: (ref: TopicRef) => Why | undefined | Promise<Why | undefined>;
  /** For the replies that list topics: whether to list this one, and its authorized operations. */
  sees?: (topic: string) => boolean;
  operations?: (topic: string) => number;
  /** For ConsumerGroupHeartbeat. */
  viewer?: Viewer;
}

/** One request's circumstances. */
export interface Call {
  readonly version: number;
  readonly clientId: string | null;
  readonly session: Session;
  /** Only while sign-in is on. */
  screen?: Screen;
  /** Only while some quota is set. */
  readonly throttle?: Throttle | undefined;
  /** Counts the parsed request and the encoded reply by itself. A handler adds what else it keeps while it waits. */
  readonly memory: RequestMemory;
  /** Aborts when the connection closes. */
  readonly signal: AbortSignal;
  /** Lets the connection start its next request to the same API before this one is answered. */
  admitNext(): void;
  /** Closes the connection once the requests under way are answered. It works after this one's reply too. */
  hangUp(): void;
  /** Called once the socket has done with the reply's memory, or has closed. */
  onReplied: (() => void) | undefined;
}

export interface Handler<Request = unknown, Response = unknown> {
  readonly api: Api<Request, unknown, unknown, Response>;
  /** The lowest and highest version served. */
  readonly versions: readonly [number, number];
  /**
   * Null sends no reply. Throwing closes the connection. A request's `records` are valid only until the first await.
   */
  handle(request: Request, services: Services, call: Call): Response | null | Promise<Response | null>;
}

export function defineHandler<Request, Response>(
  api: Api<Request, unknown, unknown, Response>,
  versions: readonly [number, number],
  handle: Handler<Request, NoInfer<Response>>['handle'],
): Handler<Request, Response> {
  return { api, versions, handle };
}
