/**
 * What the caller can do about a failure:
 * - `usage`: a person must change an option, a key or a command;
 * - `unavailable`: the same call may work later;
 * - `missing`: the thing asked for does not exist;
 * - `damaged`: stored bytes are not what was written.
 */
export type FailureKind = 'usage' | 'unavailable' | 'missing' | 'damaged';

/** A failure whose message names the cause and the cure, and so is shown without a stack trace. */
export class VarveError extends Error {
  readonly kind: FailureKind;

  constructor(kind: FailureKind, message: string, options?: ErrorOptions) {
    super(message, options);
    this.kind = kind;
  }
}

export function isFailure(error: unknown, kind: FailureKind): error is VarveError {
  return error instanceof VarveError && error.kind === kind;
}

/** Whether stored bytes are gone or damaged, so that trying again will not help. */
export function isLoss(error: unknown): error is VarveError {
  return isFailure(error, 'damaged') || isFailure(error, 'missing');
}

/** The code of a system error, such as `ENOENT`. */
export function systemCode(error: unknown): string | undefined {
  return (error as NodeJS.ErrnoException | undefined)?.code;
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
