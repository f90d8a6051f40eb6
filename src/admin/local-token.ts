// Whoever can read a broker's folder can read its data, so a token kept there makes its reader an administrator.
import { createHash, createHmac, randomBytes, timingSafeEqual } from 'node:crypto';
import { rm, writeFile } from 'node:fs/promises';
import type { Socket } from 'node:net';
import { join } from 'node:path';
import type { TLSSocket } from 'node:tls';

export const TOKEN_FILE = 'admin-token.json';
/** A request for `/ready` with the first gets the second in its reply. */
export const CHALLENGE_HEADER = 'varve-challenge';
export const PROOF_HEADER = 'varve-proof';

export interface TokenFile {
  url: string;
  token: string;
}

export function drawToken(): string {
  return randomBytes(32).toString('base64url');
}

/** Takes the same time wherever they differ. */
export function isSameSecret(given: string, expected: string): boolean {
  const digest = (text: string): Buffer => createHash('sha256').update(text).digest();
  return timingSafeEqual(digest(given), digest(expected));
}

/**
 * Shows that this end of `socket` knows the token, and does not give it away. A file outlives a killed broker, and
 * anybody may then take its port. Under TLS the proof holds for this one session, so it stands in for the check of the
 * certificate, whose names seldom include the address in the file.
 */
export function proofOf(token: string, challenge: string, socket: Socket | TLSSocket): string {
  const session = 'encrypted' in socket ? socket.exportKeyingMaterial(32, 'EXPORTER-varve', Buffer.from('admin')) : '';
  return createHmac('sha256', token).update(session).update(challenge).digest('base64url');
}

export function removeTokenFile(folder: string): Promise<void> {
  return rm(join(folder, TOKEN_FILE), { force: true });
}

/** Fails if there is one: only a file that is new has the mode asked for. */
export function writeTokenFile(folder: string, content: TokenFile): Promise<void> {
  return writeFile(join(folder, TOKEN_FILE), `${JSON.stringify(content)}\n`, { flag: 'wx', mode: 0o600 });
}
