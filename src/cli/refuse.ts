import { VarveError } from '../system/errors.ts';

/** Ends a command for a fault in what it was given. The message names the cure. */
export function refuse(message: string): never {
  throw new VarveError('usage', message);
}
