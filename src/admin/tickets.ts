// A browser tab keeps a ticket in place of its user's password or token. The ticket is that Authorization header,
// sealed with a key that only this process has. So the broker stores no sessions, and checks the credentials anew at
// each request: a changed password or an expired token ends the ticket too.
import { createCipheriv, createDecipheriv, randomBytes } from 'node:crypto';

export const TICKET_LIFE_MS = 12 * 3_600_000;
const SCHEME = 'Ticket ';
const CIPHER = 'aes-256-gcm';
const NONCE_BYTES = 12;
const TAG_BYTES = 16;
const TIME_BYTES = 6;

const key = randomBytes(32);

/** Takes and gives an Authorization header. A ticket stays as it is, so it cannot prolong itself. */
export function ticketFor(authorization: string, nowMs: number): string {
  if (authorization.startsWith(SCHEME)) return authorization;
  const nonce = randomBytes(NONCE_BYTES);
  const end = Buffer.alloc(TIME_BYTES);
  end.writeUIntBE(nowMs + TICKET_LIFE_MS, 0, TIME_BYTES);
  const cipher = createCipheriv(CIPHER, key, nonce);
  const sealed = [cipher.update(end), cipher.update(authorization), cipher.final()];
  return SCHEME + Buffer.concat([nonce, cipher.getAuthTag(), ...sealed]).toString('base64url');
}

/** The header inside a ticket, which is empty if the ticket is forged or too old. Other headers stay as they are. */
export function redeem(authorization: string, nowMs: number): string {
  if (!authorization.startsWith(SCHEME)) return authorization;
  const bytes = Buffer.from(authorization.slice(SCHEME.length), 'base64url');
  try {
    const decipher = createDecipheriv(CIPHER, key, bytes.subarray(0, NONCE_BYTES), { authTagLength: TAG_BYTES });
    decipher.setAuthTag(bytes.subarray(NONCE_BYTES, NONCE_BYTES + TAG_BYTES));
    const plain = Buffer.concat([decipher.update(bytes.subarray(NONCE_BYTES + TAG_BYTES)), decipher.final()]);
    return nowMs < plain.readUIntBE(0, TIME_BYTES) ? plain.toString('utf8', TIME_BYTES) : '';
  } catch {
    return '';
  }
}
