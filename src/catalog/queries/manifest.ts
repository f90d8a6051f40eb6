// Turns the change log into manifests. This runs beside the database so that their bytes are made off the main thread.
import { gzipSync } from 'node:zlib';
import { lastFinishedChange } from './checkpoint.ts';
import { sql } from '../kysely.ts';
import { hashOf, manifestText, weigh } from '../manifest-format.ts';
import { logChange, readMeta, writeMeta } from '../meta.ts';
import type { Change, Manifest, TableRows } from '../rows.ts';
import type { Database, Tables } from '../schema.ts';
import { segmentPlace } from './segment.ts';

const MAX_CHANGES = 10_000;
/** Changes up to this size are read many at a time. */
const SMALL_BYTES = 1024;
const CHANGES_PER_READ = 1000;
/** A manifest takes no further change once it holds this much JSON. */
const FULL_BYTES = 4 * 1024 * 1024;

/** Segments that were not uploaded at the time of a checkpoint are by now, since their seals come before it. */
async function fillKeys(db: Database, { columns, rows }: TableRows): Promise<void> {
  const [id, key] = [columns.indexOf('id'), columns.indexOf('key')];
  for (const row of rows) row[key] ??= (await segmentPlace(db, row[id] as number))!.key;
}

/** A change can be published only once all its segments are uploaded, and then names their keys. */
async function withKeys(db: Database, change: Change): Promise<Change | undefined> {
  if (change.type === 'rows' && change.table === 'segments') await fillKeys(db, change);
  for (const segment of 'segments' in change ? change.segments : []) {
    const { key } = (await segmentPlace(db, segment.id))!;
    if (key === null) return undefined;
    segment.key = key;
  }
  return change;
}

async function* loggedChanges(db: Database, upTo: number): AsyncGenerator<Tables['changes']> {
  const small = sql<string | null>`case when octet_length(body) <= ${sql.lit(SMALL_BYTES)} then body end`.as('body');
  const log = db.selectFrom('changes');
  for (let after = 0; ;) {
    const later = log.select(['number', small]).where('number', '>', after).orderBy('number');
    const rows = await later.limit(CHANGES_PER_READ).execute();
    for (const { number, body } of rows) {
      if (number > upTo) return;
      yield body === null
        ? await log.selectAll().where('number', '=', number).executeTakeFirstOrThrow()
        : { number, body };
      after = number;
    }
    if (rows.length < CHANGES_PER_READ) return;
  }
}

async function publishableChanges(db: Database, upTo: number): Promise<{ changes: Change[]; lastChange: number }> {
  const changes: Change[] = [];
  let [lastChange, sizeBytes] = [0, 0];
  for await (const row of loggedChanges(db, upTo)) {
    const change = await withKeys(db, JSON.parse(row.body) as Change);
    // A checkpoint starts a manifest, and ends one.
    if (!change || (change.type === 'checkpoint' && changes.length > 0)) break;
    changes.push(change);
    sizeBytes += row.body.length;
    lastChange = row.number;
    if (change.type === 'checkpoint-end' || changes.length === MAX_CHANGES || sizeBytes >= FULL_BYTES) break;
  }
  return { changes, lastChange };
}

/**
 * The manifest to publish next, if there is anything to say. Its content is fixed at the first call, so that every
 * attempt, also after a crash, repeats it.
 */
export async function nextManifest(db: Database): Promise<Manifest | undefined> {
  const newest = await db.selectFrom('manifests').selectAll().orderBy('sequence', 'desc').limit(2).execute();
  const [pending, parent] = newest[0]?.key === null ? newest : [undefined, newest[0]];
  const { changes, lastChange } = await publishableChanges(db, pending?.lastChange ?? (await lastFinishedChange(db)));
  if (changes.length === 0) return undefined;
  const sequence = (parent?.sequence ?? 0) + 1;
  const checkpointStart = changes[0]!.type === 'checkpoint' ? sequence : (parent?.checkpointStart ?? 1);
  const base = changes.at(-1)!.type === 'checkpoint-end' ? checkpointStart : (parent?.base ?? 1);
  const [clusterId, claim] = [await readMeta(db, 'clusterId'), await readMeta(db, 'claim')];
  const text = manifestText({ clusterId, claim, sequence, parent: parent?.hash ?? null, base, changes });
  if (!pending) {
    const row = { sequence, lastChange, hash: hashOf(text), key: null, base, checkpointStart };
    await db.insertInto('manifests').values(row).execute();
    await writeMeta(db, { weights: weigh(await readMeta(db, 'weights'), changes, text.length) });
  }
  return { sequence, claim, bytes: new Uint8Array(gzipSync(text, { level: 1 })) };
}

/** Records a manifest as stored, which lets the segments that it names be evicted. Returns the sizes of the sealed ones. */
export async function finishManifest(db: Database, sequence: number, key: string, nowMs: number): Promise<number[]> {
  const stored = db.updateTable('manifests').set({ key }).where('sequence', '=', sequence).returning('lastChange');
  const { lastChange } = await stored.executeTakeFirstOrThrow();
  const sizes = [];
  const published = db.selectFrom('changes').select('body').where('number', '<=', lastChange);
  for (const { body } of await published.where('body', 'like', '%"segments":%').orderBy('number').execute()) {
    const change = JSON.parse(body) as Change;
    for (const { id, sizeBytes } of 'segments' in change ? change.segments : []) {
      await db.updateTable('segments').set({ published: 1 }).where('id', '=', id).execute();
      if (change.type === 'seal') sizes.push(sizeBytes);
    }
  }
  await db.deleteFrom('changes').where('number', '<=', lastChange).execute();
  const announced = db.updateTable('garbage').set({ publishedAtMs: nowMs }).where('publishedAtMs', '<', 0);
  await announced.where('change', '<=', lastChange).execute();
  await db.deleteFrom('uploads').where('key', '=', key).execute();
  return sizes;
}

/** Tells a later restore whether the archive may still have a writer. Returns the change's number. */
export function logRun(db: Database, type: 'started' | 'stopped'): Promise<number> {
  return logChange(db, { type });
}

export interface ArchiveProgress {
  /** The newest manifest that is stored. */
  newest: (Tables['manifests'] & { key: string }) | undefined;
  /** The numbers of the newest change, and of the newest that is published. */
  lastChange: number;
  lastPublished: number;
  claim: number;
  claimKey: string | null;
}

export async function archiveProgress(db: Database): Promise<ArchiveProgress> {
  const stored = db.selectFrom('manifests').selectAll().where('key', 'is not', null).$narrowType<{ key: string }>();
  const newest = await stored.orderBy('sequence', 'desc').limit(1).executeTakeFirst();
  const lastChange = (await readMeta(db, 'nextChange')) - 1;
  const [claim, claimKey] = [await readMeta(db, 'claim'), await readMeta(db, 'claimKey')];
  return { newest, lastChange, lastPublished: newest?.lastChange ?? 0, claim, claimKey };
}

/** One of the keys that is neither a manifest from `sequence` on nor an attempt of this catalog's to write one. */
export async function unknownManifest(db: Database, sequence: number, keys: string[]): Promise<string | undefined> {
  const stored = await db.selectFrom('manifests').select('key').where('sequence', '>=', sequence).execute();
  for (const key of keys.filter((each) => !stored.some((row) => row.key === each))) {
    const attempt = db.selectFrom('uploads').select('key').where('key', '=', key);
    const retired = db.selectFrom('garbage').select('key').where('key', '=', key);
    if (!(await attempt.union(retired).executeTakeFirst())) return key;
  }
  return undefined;
}
