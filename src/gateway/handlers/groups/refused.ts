import { ErrorCode } from '../../../protocol/errors.ts';
import { whyOr } from '../../outage.ts';
import type { Why } from '../../refusals.ts';

/** The part of a reply that says why the coordinator could not take a request. */
export function refused(error: unknown): { errorCode: ErrorCode } {
  return { errorCode: explained(error).errorCode };
}

/** The same, for a reply that has room for a message. */
export function explained(error: unknown): Why {
  return whyOr(ErrorCode.COORDINATOR_NOT_AVAILABLE, error);
}
