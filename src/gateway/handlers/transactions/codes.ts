// The same refusal has different codes in different requests and versions.
import { ErrorCode } from '../../../protocol/errors.ts';
import type { Producer } from '../../../coordinator/runtime/machine.ts';

/** For a request to the coordinator, in a version that may be older than PRODUCER_FENCED. */
export function fencedCode(code: ErrorCode, knowsFenced: boolean): ErrorCode {
  return code === ErrorCode.PRODUCER_FENCED && !knowsFenced ? ErrorCode.INVALID_PRODUCER_EPOCH : code;
}

/** For a write of records or offsets, in a version that may be older than TRANSACTION_ABORTABLE. */
export function writeCode(code: ErrorCode, knowsAbortable: boolean): ErrorCode {
  if (code === ErrorCode.TRANSACTION_ABORTABLE && !knowsAbortable) return ErrorCode.INVALID_TXN_STATE;
  return fencedCode(code, false);
}

/** Whether the coordinator's refusal will pass. */
export function isPassing(code: ErrorCode): boolean {
  const { CONCURRENT_TRANSACTIONS, COORDINATOR_NOT_AVAILABLE, NOT_COORDINATOR } = ErrorCode;
  return code === CONCURRENT_TRANSACTIONS || code === COORDINATOR_NOT_AVAILABLE || code === NOT_COORDINATOR;
}

export function producerReply(
  outcome: Producer | ErrorCode,
  knowsFenced: boolean,
): Producer & { errorCode: ErrorCode } {
  if (typeof outcome === 'number') {
    return { errorCode: fencedCode(outcome, knowsFenced), producerId: -1, producerEpoch: -1 };
  }
  return { errorCode: ErrorCode.NONE, producerId: outcome.producerId, producerEpoch: outcome.producerEpoch };
}
