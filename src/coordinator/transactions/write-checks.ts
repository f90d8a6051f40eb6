import { ErrorCode } from '../../protocol/errors.ts';
import { TRANSACTIONS_TOPIC } from '../../storage/internal-topics.ts';
import type { Partition } from '../../storage/partition.ts';
import { isShared, type Leader, type Placement } from '../../storage/placement.ts';
import type { Topic, Topics } from '../../storage/topics.ts';
import type { Clock } from '../../system/clock.ts';
import type { Peers } from '../peers/peers.ts';
import { peerName } from '../peers/topic-names.ts';
import { partitionFor } from '../../protocol/partition-for.ts';
import type { Claim } from './enlist.ts';
import type { Guard, Guards } from './guards.ts';
import { COMPLETION_WAIT_MS, type Transactions } from './transactions.ts';

const { NONE, CONCURRENT_TRANSACTIONS, COORDINATOR_NOT_AVAILABLE, TRANSACTION_ABORTABLE } = ErrorCode;

/** What a coordinator says of the write itself. Any other code says only that it could not tell. */
const VERDICTS: readonly ErrorCode[] = [
  ...[NONE, CONCURRENT_TRANSACTIONS, TRANSACTION_ABORTABLE],
  ...[ErrorCode.PRODUCER_FENCED, ErrorCode.INVALID_PRODUCER_ID_MAPPING, ErrorCode.INVALID_REQUEST],
];

export interface WriteClaim extends Claim {
  /** The partition as `verify` last saw it. */
  place?: Partition;
  /** Set once a remote coordinator is involved. */
  guard?: Guard;
  refusal?: ErrorCode;
}

interface Parts {
  transactions: Pick<Transactions, 'verify' | 'admit'>;
  topics: Pick<Topics, 'byName'>;
  placement: Placement;
  peers: Peers;
  guards: Guards;
  clock: Clock;
}

/** Lets a write into a partition only while its transaction is open there, whichever gateway coordinates that. */
export class WriteChecks {
  readonly #parts: Parts;
  readonly #isClustered: boolean;

  constructor(parts: Parts) {
    this.#parts = parts;
    this.#isClustered = isShared(parts.placement);
  }

  /** Whether the write may be appended in this very tick. Undefined calls for `admit` first. */
  verify(claim: WriteClaim, partition: Partition | undefined, enlists: boolean): ErrorCode | undefined {
    const { transactions, guards } = this.#parts;
    if (!this.#isClustered) return transactions.verify(claim, enlists);
    if (claim.refusal) return claim.refusal;
    if (!(claim.place = partition)) return COORDINATOR_NOT_AVAILABLE;
    if (!claim.guard) {
      const code = transactions.verify(claim, enlists);
      if (code !== undefined || claim.transaction) return code;
      const guard = guards.find(partition, claim);
      if (guard?.state !== 'verified') return undefined;
      claim.guard = guard;
    }
    if (claim.guard.partition !== partition) return COORDINATOR_NOT_AVAILABLE;
    const knownEpoch = partition.knownProducers?.all.get(claim.producerId)?.epoch ?? -1;
    if (claim.producerEpoch < knownEpoch) return ErrorCode.PRODUCER_FENCED;
    return claim.guard.state === 'verified' ? NONE : TRANSACTION_ABORTABLE;
  }

  /** Readies `verify` for the claims of the first one's producer. With `enlists`, their partitions join its transaction. */
  async admit(claims: WriteClaim[], enlists: boolean): Promise<ErrorCode> {
    const { transactions, topics, placement } = this.#parts;
    const first = claims[0]!;
    const states = this.#isClustered && (await topics.byName(TRANSACTIONS_TOPIC.name));
    const shard = partitionFor(first.transactionalId, TRANSACTIONS_TOPIC.partitionCount);
    if (this.#isClustered && !states) return ErrorCode.INVALID_PRODUCER_ID_MAPPING;
    if (!states || placement.leads(states, shard)) {
      const named = claims.map(({ topic, partition }) => ({ name: topic, partitions: [partition] }));
      return transactions.admit(first, enlists ? named : undefined);
    }
    // The transaction for which such a write passed here may have ended since.
    if (claims.some(({ transaction }) => transaction)) return ErrorCode.NOT_COORDINATOR;
    const own = claims.filter((each) => each.producerId === first.producerId);
    await this.#admitRemotely(
      own.filter(({ producerEpoch }) => producerEpoch === first.producerEpoch),
      [states, shard],
      enlists,
    );
    return NONE;
  }

  async #admitRemotely(claims: WriteClaim[], shard: [Topic, number], enlists: boolean): Promise<void> {
    const { guards, placement, peers, clock } = this.#parts;
    for (const claim of claims) claim.guard = guards.take(claim.place!, claim);
    const deadlineMs = clock.now() + COMPLETION_WAIT_MS;
    let codes: ErrorCode[];
    for (let failureCount = 0; ;) {
      const coordinator = placement.leaderOf(...shard);
      codes = await this.#ask(coordinator, claims, enlists);
      if (codes.every((code) => code === NONE)) break;
      // The coordinator has waited a little for the transaction before this one.
      if (codes[0] === CONCURRENT_TRANSACTIONS && enlists && clock.now() < deadlineMs) continue;
      await peers.pause(++failureCount);
      // One that has been replaced, and does not know it, may refuse what its successor allows.
      if (placement.leaderOf(...shard).epoch !== coordinator.epoch) codes = codes.map(() => COORDINATOR_NOT_AVAILABLE);
      const isOver = clock.now() >= deadlineMs || peers.isStopped || placement.leads(...shard);
      if (isOver || !codes.includes(COORDINATOR_NOT_AVAILABLE)) break;
    }
    claims.forEach((claim, position) => {
      guards.release(claim.guard!, codes[position] === NONE);
      claim.refusal = codes[position];
    });
  }

  async #ask({ nodeId, epoch }: Leader, claims: WriteClaim[], enlists: boolean): Promise<ErrorCode[]> {
    const { transactionalId, producerId, producerEpoch } = claims[0]!;
    const topics = claims.map(({ place, partition }) => ({ name: peerName(place!.topic), partitions: [partition] }));
    const check = { transactionalId, producerId, producerEpoch, topics, verifyOnly: !enlists };
    const peer = this.#parts.peers.get(nodeId);
    const codes = await peer?.check(check).catch(() => undefined);
    return claims.map(({ place }, position) => {
      // A marker from its successor shows that this coordinator knows only the past.
      const isReplaced = epoch < this.#parts.guards.coordinatorEpochOf(place!, producerId);
      return VERDICTS.find((code) => code === codes?.[position] && !isReplaced) ?? COORDINATOR_NOT_AVAILABLE;
    });
  }
}
