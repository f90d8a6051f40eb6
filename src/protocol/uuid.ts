import { randomBytes } from 'node:crypto';

/** Ids are held as Kafka prints them: 16 bytes in unpadded base64url. */
export const ZERO_UUID = 'AAAAAAAAAAAAAAAAAAAAAA';
export const UUID_BYTES = 16;

export function randomUuid(): string {
  const id = randomBytes(UUID_BYTES).toString('base64url');
  // A leading dash would read as a flag on a command line.
  return id.startsWith('-') ? randomUuid() : id;
}
