// What every store says of the same faults.
import { messageOf, systemCode, VarveError } from '../../system/errors.ts';

export function objectMissing(name: string): VarveError {
  return new VarveError('missing', `${name} is not in the archive. If it was moved or deleted, put it back.`);
}

export function objectTooShort(name: string, endPosition: number): VarveError {
  return new VarveError('damaged', `${name} ends before byte ${endPosition}. Replace it with a whole copy.`);
}

export function keyTaken(name: string): VarveError {
  return new VarveError('usage', `${name} has been written before, and an object is never replaced. Use a new key.`);
}

export function storeClosed(): VarveError {
  return new VarveError('unavailable', 'The archive has been closed.');
}

export function sourceUnreadable(path: string, cause: unknown): VarveError {
  const kind = systemCode(cause) === 'ENOENT' ? 'missing' : 'unavailable';
  const message = `Cannot read ${path} to archive it: ${messageOf(cause)}. Check the data directory and its disk.`;
  return new VarveError(kind, message, { cause });
}
