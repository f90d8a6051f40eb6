import { KafkaError, refusal, type ErrorCode } from '../protocol/errors.ts';
import { isFailure } from '../system/errors.ts';
import { whyOf, type Why } from './refusals.ts';

/** As `refusal`, but a catalog or an archive that is away gives `retriableCode`, and the connection stays open. */
export function refusalOr(retriableCode: ErrorCode, error: unknown): KafkaError {
  return isFailure(error, 'unavailable') ? new KafkaError(retriableCode, error.message) : refusal(error);
}

/** The same, as the fields of a reply. */
export function whyOr(retriableCode: ErrorCode, error: unknown): Why {
  return whyOf(refusalOr(retriableCode, error));
}
