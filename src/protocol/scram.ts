// What both sides of SCRAM (RFC 5802) compute. As in Kafka, names and passwords are their UTF-8 bytes, without SASLprep.
import { createHash, createHmac, pbkdf2 } from 'node:crypto';
import { promisify } from 'node:util';

/** `type` is the mechanism's number in Kafka's admin API. */
export const SCRAM = {
  'SCRAM-SHA-256': { type: 1, hash: 'sha256', sizeBytes: 32 },
  'SCRAM-SHA-512': { type: 2, hash: 'sha512', sizeBytes: 64 },
} as const;
export type ScramMechanism = keyof typeof SCRAM;
export const SCRAM_MECHANISMS = Object.keys(SCRAM) as ScramMechanism[];

/** Kafka's bounds. */
export const MIN_ITERATIONS = 4096;
export const MAX_ITERATIONS = 16_384;

export interface Salting {
  salt: Buffer;
  iterations: number;
}

/** Runs in Node's thread pool. */
export function saltPassword(mechanism: ScramMechanism, password: string | Buffer, how: Salting): Promise<Buffer> {
  const { hash, sizeBytes } = SCRAM[mechanism];
  return promisify(pbkdf2)(password, how.salt, how.iterations, sizeBytes, hash);
}

export function sign(mechanism: ScramMechanism, key: Buffer, text: string): Buffer {
  return createHmac(SCRAM[mechanism].hash, key).update(text).digest();
}

export function storedKeyOf(mechanism: ScramMechanism, clientKey: Buffer): Buffer {
  return createHash(SCRAM[mechanism].hash).update(clientKey).digest();
}

export function keysOf(
  mechanism: ScramMechanism,
  saltedPassword: Buffer,
): Record<'clientKey' | 'storedKey' | 'serverKey', Buffer> {
  const clientKey = sign(mechanism, saltedPassword, 'Client Key');
  const serverKey = sign(mechanism, saltedPassword, 'Server Key');
  return { clientKey, storedKey: storedKeyOf(mechanism, clientKey), serverKey };
}

/** Turns a client's key into its proof, and a proof back into the key. */
export function mask(mechanism: ScramMechanism, bytes: Buffer, storedKey: Buffer, transcript: string): Buffer {
  const signature = sign(mechanism, storedKey, transcript);
  return Buffer.from(bytes.map((byte, index) => byte ^ (signature[index] ?? 0)));
}

export function escapeName(name: string): string {
  return name.replaceAll('=', '=3D').replaceAll(',', '=2C');
}

export function unescapeName(name: string): string {
  return name.replaceAll('=2C', ',').replaceAll('=3D', '=');
}
