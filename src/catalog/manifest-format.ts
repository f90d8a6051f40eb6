// A manifest's text. docs/format.md describes it.
import { createHash } from 'node:crypto';
import type { Change, ManifestContent, Weights } from './rows.ts';

export const MANIFEST_VERSION = 3;
/** What a request costs a restore, in bytes that it could have read instead. */
const REQUEST_BYTES = 64 * 1024;

export function manifestText(content: ManifestContent): string {
  return JSON.stringify({ version: MANIFEST_VERSION, ...content });
}

export function hashOf(text: string | Buffer): string {
  return createHash('sha256').update(text).digest('hex');
}

export function isOfCheckpoint({ type }: Change): boolean {
  return type === 'checkpoint' || type === 'rows' || type === 'checkpoint-end';
}

/** Adds a manifest to what a restore has to read. */
export function weigh({ checkpointBytes, laterBytes }: Weights, [first]: Change[], textBytes: number): Weights {
  const sizeBytes = textBytes + REQUEST_BYTES;
  if (!first || !isOfCheckpoint(first)) return { checkpointBytes, laterBytes: laterBytes + sizeBytes };
  return { checkpointBytes: (first.type === 'checkpoint' ? 0 : checkpointBytes) + sizeBytes, laterBytes: 0 };
}
