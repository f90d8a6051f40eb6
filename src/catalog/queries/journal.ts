// A gateway's journal, and its seals.
import { recordChange } from '../apply.ts';
import { NOBODY } from '../cluster-rows.ts';
import { stands, termOf } from '../fence.ts';
import { CompiledQuery, isPostgres } from '../kysely.ts';
import { expireProducers } from './log.ts';
import { drawMeta } from '../meta.ts';
import type { Seal } from '../rows.ts';
import type { Database } from '../schema.ts';
import { chunks } from '../statements.ts';
import { together } from '../together.ts';

/** The lock makes a takeover wait for the flush, or the flush see the takeover. A plain WHERE would do neither. */
const FLUSH = `
  with standing as (select epoch from fences where epoch = $1 for share),
  flushed as (insert into journal select epoch, $2, $3 from standing on conflict do nothing)
  select epoch from standing`;

/** Returns false if the epoch has been fenced. Safe to repeat. It needs no transaction around it. */
export async function flushFrame(db: Database, epoch: number, position: number, frame: Buffer): Promise<boolean> {
  if (isPostgres(db))
    return (await db.executeQuery(CompiledQuery.raw(FLUSH, [epoch, position, frame]))).rows.length > 0;
  if (!(await stands(db, epoch))) return false;
  await db
    .insertInto('journal')
    .values({ epoch, position, frame })
    .onConflict((conflict) => conflict.doNothing())
    .execute();
  return true;
}

/** The frames that start in a stretch of a journal, from the first one at or after `from`. */
export async function journalFrames(
  db: Database,
  epoch: number,
  from: number,
  spanBytes: number,
): Promise<Uint8Array[]> {
  const later = db.selectFrom('journal').where('epoch', '=', epoch).where('position', '>=', from).orderBy('position');
  const first = await later.select('position').limit(1).executeTakeFirst();
  const rows = first
    ? await later
        .select('frame')
        .where('position', '<', first.position + spanBytes)
        .execute()
    : [];
  // Copies, since a view would take its whole pool along to another thread.
  return rows.map(({ frame }) => new Uint8Array(frame));
}

export async function dropSealedFrames(db: Database, epoch: number, sealedPosition: number): Promise<void> {
  await db.deleteFrom('journal').where('epoch', '=', epoch).where('position', '<', sealedPosition).execute();
}

/**
 * As `commitSeal`, for the caller's journal or one that it has inherited. Its segments are uploaded. The keys that are
 * `givenUp` pass to the steward for deletion.
 */
export async function commitGatewaySeal(
  db: Database,
  epoch: number,
  seal: Seal,
  producersExpireAtMs: number,
  givenUp: string[] = [],
): Promise<void> {
  for (const keys of chunks(givenUp))
    await db.updateTable('uploads').set({ owner: NOBODY }).where('key', 'in', keys).execute();
  const sealedPosition = seal.journalPosition;
  const moved = db.updateTable('gateways').set({ sealedPosition }).where('epoch', '=', epoch);
  const [{ numUpdatedRows }, oldest] = await together(db, [
    () => moved.where('sealedPosition', '<', sealedPosition).executeTakeFirstOrThrow(),
    () => db.selectFrom('pulses').select('horizonMs').orderBy('horizonMs').executeTakeFirst(),
  ]);
  if (numUpdatedRows === 0n) return;
  await together(db, [
    () => dropSealedFrames(db, epoch, sealedPosition),
    () => seal.segments.length > 0 && recordChange(db, { type: 'seal', ...seal, horizonMs: oldest!.horizonMs }),
  ]);
  await expireProducers(db, producersExpireAtMs);
}

/** Returns the first of `count` ids. */
export function drawSegmentId(db: Database, count = 1): Promise<number> {
  return drawMeta(db, 'nextSegmentId', count);
}

/** The steward leaves such a key alone until its gateway gives it up or is released. */
export async function beginSealUpload(db: Database, key: string): Promise<void> {
  await db
    .insertInto('uploads')
    .values({ key, owner: termOf(db)! })
    .execute();
}

/** Those of the segments that hold some of a topic. */
export async function holdersAmong(db: Database, topicId: string, ids: number[]): Promise<number[]> {
  const holders = [];
  for (const some of chunks(ids)) {
    const extents = db.selectFrom('extents').where('topicId', '=', topicId).where('segmentId', 'in', some);
    holders.push(...(await extents.select('segmentId').distinct().execute()).map(({ segmentId }) => segmentId));
  }
  return holders;
}
