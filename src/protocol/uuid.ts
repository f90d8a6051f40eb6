import { randomBytes } from 'node:crypto';

/** Ids are held as Kafka prints them: 16 bytes in unpadded base64url. */
export const ZERO_UUID = 'AAAAAAAAAAAAAAAAAAAAAA';
export const UUID_BYTES = 16;

export function randomUuid(): string {
  const id = randomBytes(UUID_BYTES).toString('base64url');
  // A leading dash would read as a flag on a command line.
  return id.startsWith('-') ? randomUuid() : id;
}

/** Of 22 characters. The rest hold 104 random bits. */
const SHARED_LENGTH = 4;

/** Random ids that start alike, so that an index takes them into a few neighbouring pages and not into one each. */
export function neighbouringUuids(count: number): string[] {
  const bytes = randomBytes(count * UUID_BYTES);
  const start = Buffer.from(randomUuid().slice(0, SHARED_LENGTH), 'base64url');
  return Array.from({ length: count }, (_, index) => {
    bytes.set(start, index * UUID_BYTES);
    return bytes.toString('base64url', index * UUID_BYTES, (index + 1) * UUID_BYTES);
  });
}
