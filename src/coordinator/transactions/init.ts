import { ErrorCode } from '../../protocol/errors.ts';
import type { TransactionMachine } from './machine.ts';
import { NEEDS_PRODUCER_ID, type Outcome, type Sender } from './request.ts';
import { FENCING_EPOCH, isOpen, LAST_EPOCH, NO_PARTITIONS, type Transaction } from './transaction.ts';

/** As Kafka's `transaction.max.timeout.ms`. */
export const MAX_TIMEOUT_MS = 15 * 60_000;

/** The id and epoch are -1 from a new producer. One that recovers from an error gives its own. */
export interface Init extends Sender {
  transactionTimeoutMs: number;
  principal?: string | undefined;
}

/** Gives the producer an epoch that fences all earlier ones. An open transaction is aborted first. */
export function initProducer(machine: TransactionMachine, init: Init, freshId?: number): Outcome {
  const { transactionalId: id, producerEpoch: claimedEpoch } = init;
  const known = machine.transactions.get(id);
  const begin = (change: Partial<Transaction>): Transaction =>
    machine.update(id, {
      ...{ state: 'Empty', partitions: NO_PARTITIONS, startedAtMs: -1, bumpsEpoch: false, nextProducerId: -1 },
      ...{ timeoutMs: init.transactionTimeoutMs, lastEpoch: known ? claimedEpoch : -1, ...change },
    });
  const beginAfresh = (): Outcome =>
    freshId === undefined
      ? NEEDS_PRODUCER_ID
      : begin({ producerId: freshId, producerEpoch: 0, previousProducerId: known?.producerId ?? -1 });

  if (!known) return beginAfresh();
  const isNew = init.producerId === -1;
  const isPrevious = init.producerId === known.previousProducerId && claimedEpoch >= LAST_EPOCH;
  if (!isNew && init.producerId !== known.producerId && !isPrevious) return ErrorCode.PRODUCER_FENCED;
  if (known.state === 'Ongoing') machine.fence(id);
  if (isOpen(known)) return ErrorCode.CONCURRENT_TRANSACTIONS;

  const { producerEpoch, lastEpoch } = known;
  if (isNew || claimedEpoch === producerEpoch) {
    return producerEpoch >= LAST_EPOCH ? beginAfresh() : begin({ producerEpoch: producerEpoch + 1 });
  }
  if (claimedEpoch !== lastEpoch) return ErrorCode.PRODUCER_FENCED;
  // A retry, or a producer whose transaction timed out: the epoch has been raised for it already.
  return producerEpoch === FENCING_EPOCH ? beginAfresh() : begin({});
}
