// Turns the change log into manifests. This runs beside the database so that their bytes are made off the main thread.
import { createHash } from 'node:crypto';
import { gzipSync } from 'node:zlib';
import { readMeta } from './meta.ts';
import type { Change, Manifest } from './rows.ts';
import type { Database } from './schema.ts';
import { endUploads, segmentPlace } from './segment-queries.ts';

export const MANIFEST_VERSION = 1;
const MAX_CHANGES = 1000;
/** A manifest takes no further change once it holds this much JSON. */
const FULL_BYTES = 4 * 1024 * 1024;

/** A seal or a rewrite can be published only once all its segments are uploaded, and then names their keys. */
async function withKeys(db: Database, change: Change): Promise<object | undefined> {
  if (!('segments' in change)) return change;
  const segments = [];
  for (const segment of change.segments) {
    const { key } = (await segmentPlace(db, segment.id))!;
    if (key === null) return undefined;
    segments.push({ ...segment, key });
  }
  return { ...change, segments };
}

async function publishableChanges(db: Database, upTo: number): Promise<{ texts: string[]; lastChange: number }> {
  const texts: string[] = [];
  let lastChange = 0;
  for (let sizeBytes = 0; texts.length < MAX_CHANGES && sizeBytes < FULL_BYTES;) {
    const next = db.selectFrom('changes').selectAll().where('number', '>', lastChange).orderBy('number').limit(1);
    const row = await next.executeTakeFirst();
    const change = row && row.number <= upTo && (await withKeys(db, JSON.parse(row.body) as Change));
    if (!change) break;
    texts.push(JSON.stringify(change));
    sizeBytes += row.body.length;
    lastChange = row.number;
  }
  return { texts, lastChange };
}

/**
 * The manifest to publish next, if there is anything to say. Its content is fixed at the first call, so that every
 * attempt, also after a crash, repeats it. The first manifest may be empty: it marks the archive as taken.
 */
export async function nextManifest(db: Database): Promise<Manifest | undefined> {
  const newest = await db.selectFrom('manifests').selectAll().orderBy('sequence', 'desc').limit(2).execute();
  const [pending, parent] = newest[0]?.key === null ? newest : [undefined, newest[0]];
  const { texts, lastChange } = await publishableChanges(db, pending?.lastChange ?? Infinity);
  if (texts.length === 0 && parent) return undefined;
  const sequence = (parent?.sequence ?? 0) + 1;
  const clusterId = await readMeta(db, 'clusterId');
  const head = JSON.stringify({ version: MANIFEST_VERSION, clusterId, sequence, parent: parent?.hash ?? null });
  const text = `${head.slice(0, -1)},"changes":[${texts.join(',')}]}`;
  if (!pending) {
    const hash = createHash('sha256').update(text).digest('hex');
    await db.insertInto('manifests').values({ sequence, lastChange, hash, key: null }).execute();
  }
  return { sequence, bytes: new Uint8Array(gzipSync(text, { level: 1 })) };
}

/** Records a manifest as stored, which lets the segments that it names be evicted. Returns their sizes. */
export async function finishManifest(db: Database, sequence: number, key: string): Promise<number[]> {
  const stored = db.updateTable('manifests').set({ key }).where('sequence', '=', sequence).returning('lastChange');
  const { lastChange } = await stored.executeTakeFirstOrThrow();
  const sizes = [];
  for (const { body } of await db.deleteFrom('changes').where('number', '<=', lastChange).returning('body').execute()) {
    const change = JSON.parse(body) as Change;
    for (const { id, sizeBytes } of 'segments' in change ? change.segments : []) {
      await db.updateTable('segments').set({ published: 1 }).where('id', '=', id).execute();
      sizes.push(sizeBytes);
    }
  }
  await endUploads(db, [key]);
  return sizes;
}

export interface ArchiveProgress {
  /** The number and the key of the newest manifest that is stored. */
  sequence: number;
  manifestKey: string | undefined;
  /** The numbers of the newest change, and of the newest that is published. */
  lastChange: number;
  lastPublished: number;
}

export async function archiveProgress(db: Database): Promise<ArchiveProgress> {
  const stored = db.selectFrom('manifests').selectAll().where('key', 'is not', null);
  const newest = await stored.orderBy('sequence', 'desc').limit(1).executeTakeFirst();
  const lastChange = (await readMeta(db, 'nextChange')) - 1;
  return {
    sequence: newest?.sequence ?? 0,
    manifestKey: newest?.key ?? undefined,
    lastChange,
    lastPublished: newest?.lastChange ?? 0,
  };
}

/** Those of the keys that are neither the newest manifest nor an attempt of this catalog's to write one. */
export async function unknownManifests(db: Database, keys: string[]): Promise<string[]> {
  const newest = await db.selectFrom('manifests').select('key').orderBy('sequence', 'desc').limit(3).execute();
  const attempts = await db.selectFrom('uploads').select('key').where('key', 'in', keys).execute();
  const own = new Set([...newest, ...attempts].map(({ key }) => key));
  return keys.filter((key) => !own.has(key));
}
