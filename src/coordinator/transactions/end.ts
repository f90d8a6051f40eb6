import { ErrorCode } from '../../protocol/errors.ts';
import type { TransactionMachine } from './machine.ts';
import { NEEDS_PRODUCER_ID, type Outcome, type Sender } from './request.ts';
import { FENCING_EPOCH, isPrepared, LAST_EPOCH, type Transaction } from './transaction.ts';

export interface End extends Sender {
  commits: boolean;
  /** KIP-890: the producer goes on with a new epoch, so that nothing delayed can reach its next transaction. */
  bumpsEpoch: boolean;
}

export function endTransaction(machine: TransactionMachine, end: End, freshId?: number): Outcome {
  if (end.transactionalId === '') return ErrorCode.INVALID_REQUEST;
  const known = machine.transactions.get(end.transactionalId);
  if (!known) return ErrorCode.INVALID_PRODUCER_ID_MAPPING;
  const isRetry = end.bumpsEpoch && isEpochBefore(end, known);
  if (end.producerId !== known.producerId && !isRetry) return ErrorCode.INVALID_PRODUCER_ID_MAPPING;

  if (isRetry) {
    if (known.state === 'Empty' || known.state === 'Ongoing') return ErrorCode.PRODUCER_FENCED;
    const outcome = repeat(known, end);
    // A timeout has used up the last epoch, which leaves none to go on with.
    return outcome === known && known.producerEpoch === FENCING_EPOCH ? prepare(machine, known, end, freshId) : outcome;
  }
  if (end.producerEpoch !== known.producerEpoch) return ErrorCode.PRODUCER_FENCED;
  if (known.state === 'Ongoing') return prepare(machine, known, end, freshId);
  if (!end.bumpsEpoch) return repeat(known, end);
  if (isPrepared(known)) return ErrorCode.CONCURRENT_TRANSACTIONS;
  // A producer that cannot tell whether its writes arrived aborts all the same, to fence them.
  return end.commits ? ErrorCode.INVALID_TXN_STATE : prepare(machine, known, end, freshId);
}

function isEpochBefore({ producerId, producerEpoch }: Sender, known: Transaction): boolean {
  if (producerId === known.producerId) return producerEpoch + 1 === known.producerEpoch;
  return (
    producerId >= 0 &&
    producerId === known.previousProducerId &&
    producerEpoch === LAST_EPOCH &&
    known.producerEpoch === 0
  );
}

/** Answers a request to end what has ended already. */
function repeat(known: Transaction, { commits }: End): Outcome {
  if (!known.state.endsWith(commits ? 'Commit' : 'Abort')) return ErrorCode.INVALID_TXN_STATE;
  return isPrepared(known) ? ErrorCode.CONCURRENT_TRANSACTIONS : known;
}

function prepare(machine: TransactionMachine, known: Transaction, end: End, freshId: number | undefined): Outcome {
  if (!end.bumpsEpoch || known.producerEpoch < LAST_EPOCH) return machine.prepare(end.transactionalId, end);
  if (freshId === undefined) return NEEDS_PRODUCER_ID;
  machine.prepare(end.transactionalId, { ...end, nextProducerId: freshId });
  return { producerId: freshId, producerEpoch: 0 };
}
