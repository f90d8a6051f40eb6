import type { Logger } from 'pino';
import { ErrorCode } from '../protocol/errors.ts';
import { isLoss, systemCode, VarveError } from '../system/errors.ts';

/** Damage stops a consumer, and anything else makes it try again. Storage has logged the failures that it knows. */
export function readFailureCode(error: unknown, logger: Logger): ErrorCode {
  if (isLoss(error)) return ErrorCode.CORRUPT_MESSAGE;
  if (!(error instanceof VarveError) && !systemCode(error)) logger.error({ err: error }, 'A read failed');
  return ErrorCode.KAFKA_STORAGE_ERROR;
}
