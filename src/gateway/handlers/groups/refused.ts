import { refusal, type ErrorCode } from '../../../protocol/errors.ts';

/** The part of a reply that says why the coordinator could not take a request. */
export function refused(error: unknown): { errorCode: ErrorCode } {
  return { errorCode: refusal(error).code };
}

/** The same, for a reply that has room for a message. */
export function explained(error: unknown): { errorCode: ErrorCode; errorMessage: string } {
  const { code, message } = refusal(error);
  return { errorCode: code, errorMessage: message };
}
