// Reaches whichever gateway has a partition or a group. One machine is a cluster of one.
import { Link } from '../../coordinator/peers/link.ts';
import type { Services } from '../../gateway/handler.ts';
import { ErrorCode, errorName } from '../../protocol/errors.ts';
import { sleep } from '../../system/clock.ts';
import { isFailure, messageOf, VarveError, type FailureKind } from '../../system/errors.ts';
import { askAsBroker, type Ask } from './local-call.ts';
import type { KafkaParts } from './parts.ts';

/** Long enough for a hand-over, and short enough for a person to wait. */
const RETRY_PAUSES_MS = [0, 50, 200, 750];

const KINDS: Record<number, FailureKind | undefined> = {
  [ErrorCode.UNKNOWN_TOPIC_OR_PARTITION]: 'missing',
  [ErrorCode.GROUP_ID_NOT_FOUND]: 'missing',
  [ErrorCode.CORRUPT_MESSAGE]: 'damaged',
  [ErrorCode.NOT_LEADER_OR_FOLLOWER]: 'unavailable',
  [ErrorCode.NOT_COORDINATOR]: 'unavailable',
  [ErrorCode.COORDINATOR_NOT_AVAILABLE]: 'unavailable',
  [ErrorCode.COORDINATOR_LOAD_IN_PROGRESS]: 'unavailable',
  [ErrorCode.REQUEST_TIMED_OUT]: 'unavailable',
  [ErrorCode.KAFKA_STORAGE_ERROR]: 'unavailable',
  [ErrorCode.THROTTLING_QUOTA_EXCEEDED]: 'unavailable',
};

export interface Outcome {
  errorCode: number;
  errorMessage?: string | null;
}

/** Throws a Kafka error as the admin port tells it. `doing` completes "Cannot …". */
export function checkOutcome({ errorCode, errorMessage }: Outcome, doing: string): void {
  if (errorCode === ErrorCode.NONE) return;
  const kind = KINDS[errorCode] ?? 'usage';
  const cure = kind === 'unavailable' ? ' Try again, and see "varve status".' : '';
  throw new VarveError(
    kind,
    `Cannot ${doing}. ${errorMessage || `The broker answered ${errorName(errorCode)}.`}${cure}`,
  );
}

/** For a part of a reply that can be done without. */
export function unlessUnavailable(error: unknown): undefined {
  if (isFailure(error, 'unavailable')) return undefined;
  throw error;
}

/** Lasts for one request. It asks as a gateway, so its user sees to the caller's permissions. */
export class Gateways {
  readonly services: Services;
  readonly here: Ask;
  readonly #kafka: KafkaParts;
  /** One that has failed stays, so that a silent gateway is waited for only once. */
  readonly #links = new Map<number, Link>();

  static async use<Result>(kafka: KafkaParts, work: (gateways: Gateways) => Promise<Result>): Promise<Result> {
    const gateways = new Gateways(kafka);
    try {
      return await work(gateways);
    } finally {
      for (const link of gateways.#links.values()) link.close(new Error('The request has ended.'));
    }
  }

  private constructor(kafka: KafkaParts) {
    this.#kafka = kafka;
    this.services = kafka.services;
    this.here = askAsBroker(kafka);
  }

  get nodeIds(): number[] {
    return this.services.log.placement.nodes.map(({ id }) => id);
  }

  at(nodeId: number): Ask {
    if (nodeId === this.services.node.id) return this.here;
    return async (...request) => {
      try {
        return await this.#linkTo(nodeId).call(...request);
      } catch (cause) {
        const message = `Gateway ${nodeId} does not answer. Try again, and see "varve cluster". (${messageOf(cause)})`;
        throw new VarveError('unavailable', message, { cause });
      }
    };
  }

  /** Runs a step again while what it asks for is on its way to another gateway. */
  async retry<Result>(step: () => Promise<Result>): Promise<Result> {
    for (const pauseMs of RETRY_PAUSES_MS) {
      try {
        return await step();
      } catch (error) {
        unlessUnavailable(error);
      }
      if (pauseMs > 0) await sleep(this.services.clock, pauseMs);
      await this.services.log.placement.settle();
    }
    return step();
  }

  #linkTo(nodeId: number): Link {
    const { clock, log } = this.services;
    const node = log.placement.nodes.find(({ id }) => id === nodeId);
    if (!node) throw new Error('It is not in the cluster.');
    const parts = { placement: log.placement, clock, openPeer: this.#kafka.openPeer };
    if (!this.#links.has(nodeId)) this.#links.set(nodeId, new Link(parts, node, 'reports'));
    return this.#links.get(nodeId)!;
  }
}
