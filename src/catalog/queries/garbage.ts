// Objects on their way out of the archive. Only a key that the catalog has recorded can get here.
import { recordChange } from '../apply.ts';
import { isCheckpointUnpublished } from './checkpoint.ts';
import { NOBODY } from '../cluster-rows.ts';
import type { Retirement } from '../rows.ts';
import type { Database } from '../schema.ts';
import { chunks } from '../statements.ts';

const KEYS_PER_KIND = 1000;

export interface StillNeeded {
  /** The uploads of segments, by the start of their keys, that are under way. */
  segmentPrefix: string;
  uploading: string[];
  /** The manifests from the newest checkpoint on: their first sequence, and the start of its keys. */
  base: number;
  basePrefix: string;
}

/** Logs the intent to delete some of what nothing refers to any more. */
export async function retireUnused(db: Database, needed: StillNeeded): Promise<Retirement | undefined> {
  // A checkpoint takes the keys of its newest segments from their rows when it is published.
  if (await isCheckpointUnpublished(db)) return undefined;
  const emptied = db.selectFrom('segments').select(['id', 'key']).where('liveBytes', '=', 0).where('published', '=', 1);
  const segments = await emptied.limit(KEYS_PER_KIND).execute();
  const old = db.selectFrom('manifests').select('key').where('sequence', '<', needed.base);
  const attempts = db
    .selectFrom('uploads')
    .select('key')
    .where('owner', '=', NOBODY)
    .where((eb) => eb.or([eb('key', 'like', `${needed.segmentPrefix}%`), eb('key', '<', needed.basePrefix)]));
  const named = [
    ...segments,
    ...(await old.limit(KEYS_PER_KIND).execute()),
    ...(await attempts.limit(KEYS_PER_KIND).execute()),
  ];
  const keys = named.map(({ key }) => key!).filter((key) => !needed.uploading.includes(key));
  if (keys.length === 0) return undefined;
  const retirement = { segmentIds: segments.map(({ id }) => id), keys: [...new Set(keys)] };
  await recordChange(db, { type: 'retire', ...retirement });
  return retirement;
}

/** Some of the keys whose retirement was published by this time. */
export async function garbageDue(db: Database, publishedByMs: number): Promise<string[]> {
  const due = db.selectFrom('garbage').select('key').where('publishedAtMs', '>=', 0);
  return (await due.where('publishedAtMs', '<=', publishedByMs).limit(KEYS_PER_KIND).execute()).map(({ key }) => key);
}

export async function forgetGarbage(db: Database, keys: string[]): Promise<void> {
  for (const some of chunks(keys)) await db.deleteFrom('garbage').where('key', 'in', some).execute();
}
