// What every store asks of its arguments.
import { VarveError } from '../../system/errors.ts';

/** With the longest prefix, a key stays within the 1,024 bytes that S3 allows. */
const MAX_PATH_LENGTH = 500;
/** File systems allow 255, and the folder store adds a suffix. */
const MAX_NAME_LENGTH = 240;

export const KEY_RULE =
  `Use names of up to ${MAX_NAME_LENGTH} letters, digits, '.', '_' and '-', other than '.' and '..', ` +
  `joined by '/', and at most ${MAX_PATH_LENGTH} characters in all.`;

function isName(name: string): boolean {
  return /^[\w.-]+$/.test(name) && name.length <= MAX_NAME_LENGTH && name !== '.' && name !== '..';
}

/** CORTX fails to verify signatures over some other characters, and a folder must keep its files inside it. */
export function isKey(text: string): boolean {
  return text.length <= MAX_PATH_LENGTH && text.split('/').every(isName);
}

export function checkKey(key: string): void {
  if (!isKey(key)) throw new VarveError('usage', `'${key}' is not a valid object key. ${KEY_RULE}`);
}

function isCount(value: number): boolean {
  return Number.isSafeInteger(value) && value >= 0;
}

export function checkListing(prefix: string, limit: number): void {
  if (!isKey(prefix) && !isKey(`${prefix}x`)) {
    throw new VarveError('usage', `'${prefix}' is not the start of a valid object key. ${KEY_RULE}`);
  }
  if (limit !== Infinity && !isCount(limit)) throw new VarveError('usage', `Cannot list ${limit} objects.`);
}

export function checkRange(key: string, position: number, sizeBytes: number): void {
  checkKey(key);
  if (!isCount(position) || !isCount(sizeBytes)) {
    throw new VarveError('usage', `Cannot read ${sizeBytes} bytes at position ${position} of ${key}.`);
  }
}
