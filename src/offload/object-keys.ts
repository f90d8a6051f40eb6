// The names of an archive's objects. Each attempt gets a key of its own, since a store may not overwrite safely.
import { randomBytes } from 'node:crypto';
import { segmentName } from '../storage/segment/format.ts';
import type { ObjectStore, StoredObject } from './object-store.ts';

export const SEGMENTS = 'segments/';
export const MANIFESTS = 'manifests/';
export const CLAIMS = 'claims/';

export interface NumberedObject extends StoredObject {
  /** A manifest's sequence, or a claim's number. */
  number: number;
  /** The claim under which a manifest was written. */
  claim: number;
}

/** Sorts before the keys of this number, and after those of lower ones. */
export function keyPrefix(folder: string, number: number): string {
  return folder + segmentName(number);
}

export function newKey(folder: string, number: number, extension: string, claim = 0): string {
  return `${keyPrefix(folder, number)}${claim > 0 ? `-c${claim}` : ''}-${randomBytes(8).toString('hex')}.${extension}`;
}

/** Nothing if its name is not Varve's. */
export function numberedObject(object: StoredObject): NumberedObject | undefined {
  const [, number, claim = 0] = /^\w+\/(\d{12})(?:-c(\d+))?-[\da-f]{16}\.json(?:\.gz)?$/.exec(object.key) ?? [];
  return number ? { ...object, number: Number(number), claim: Number(claim) } : undefined;
}

/** The manifests or claims from a number on, in order. */
export async function listNumbered(store: ObjectStore, folder: string, from = 0): Promise<NumberedObject[]> {
  return (await store.list(folder, Infinity, keyPrefix(folder, from))).flatMap((each) => numberedObject(each) ?? []);
}

/** The newest claim under which any of these manifests was written. */
export function highestClaim(manifests: NumberedObject[]): number {
  return manifests.reduce((max, each) => Math.max(max, each.claim), 0);
}

/** The id in a segment's key, or -1 for a key that is not Varve's. */
export function segmentIdOf(key: string): number {
  return Number(/^segments\/(\d{12})-[\da-f]{16}\.segment$/.exec(key)?.[1] ?? -1);
}
