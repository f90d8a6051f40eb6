// Which of the archive's objects a move has copied.
import type { Expression, SqlBool } from 'kysely';
import { sql } from '../kysely.ts';
import { readMeta, writeMeta } from '../meta.ts';
import type { Move } from '../rows.ts';
import type { Database, Tables } from '../schema.ts';
import type { ArchivedSegment } from './segment.ts';
import { chunks } from '../statements.ts';

/** `lacking` stands for an object that the old archive has lost, and `damaged` for one that was copied as it is. */
export type CopyState = Tables['copies']['state'];

/** Starts a move from nothing, or with null ends one. */
export async function setMove(db: Database, move: Move | null): Promise<void> {
  await db.deleteFrom('copies').execute();
  await writeMeta(db, { move });
}

/** Recorded before anything is written. Returns how an earlier attempt ended, if there was one. */
export async function beginCopy(db: Database, key: string): Promise<CopyState | undefined> {
  const earlier = await db.selectFrom('copies').select('state').where('key', '=', key).executeTakeFirst();
  if (!earlier) await db.insertInto('copies').values({ key, state: 'begun', sizeBytes: 0 }).execute();
  return earlier?.state;
}

export async function finishCopy(db: Database, key: string, state: CopyState, sizeBytes: number): Promise<void> {
  await db.updateTable('copies').set({ state, sizeBytes }).where('key', '=', key).execute();
}

function isUncopied(table: 'segments' | 'manifests'): Expression<SqlBool> {
  const key = sql.ref(`${table}.key`);
  return sql`${key} is not null and not exists (select 1 from copies where copies.key = ${key} and state <> 'begun')`;
}

/** Oldest first. */
export function segmentsToCopy(db: Database, afterId: number, limit: number): Promise<ArchivedSegment[]> {
  const later = db.selectFrom('segments').select(['id', 'key', 'sizeBytes']).where('id', '>', afterId);
  return later.where(isUncopied('segments')).orderBy('id').limit(limit).$narrowType<{ key: string }>().execute();
}

export async function leftToCopy(db: Database): Promise<{ segments: number; sizeBytes: number }> {
  const row = await db
    .selectFrom('segments')
    .where(isUncopied('segments'))
    .select(({ fn }) => [fn.countAll<number>().as('segments'), fn.sum<number | null>('sizeBytes').as('bytes')])
    .executeTakeFirstOrThrow();
  return { segments: row.segments, sizeBytes: row.bytes ?? 0 };
}

/** Those from the newest checkpoint on, in order. */
export async function manifestsToCopy(db: Database, base: number): Promise<{ key: string; hash: string }[]> {
  const uncopied = db.selectFrom('manifests').where(isUncopied('manifests')).where('sequence', '>=', base);
  return uncopied.select(['key', 'hash']).orderBy('sequence').$narrowType<{ key: string }>().execute();
}

/** `listed` is all that the new archive holds from beyond `after` up to `last`. Returns how many copies it lacks. */
export async function reopenLostCopies(
  db: Database,
  { after, last }: { after: string; last: string },
  listed: { key: string; sizeBytes: number }[],
): Promise<number> {
  const sizes = new Map(listed.map(({ key, sizeBytes }) => [key, sizeBytes]));
  const copies = db.selectFrom('copies').selectAll().where('key', '>', after).where('key', '<=', last);
  const stored = await copies.where('state', 'in', ['whole', 'damaged']).execute();
  const lost = stored.filter(({ key, sizeBytes }) => sizes.get(key) !== sizeBytes).map(({ key }) => key);
  for (const keys of chunks(lost)) {
    await db.updateTable('copies').set({ state: 'begun' }).where('key', 'in', keys).execute();
  }
  return lost.length;
}

/** Makes the new archive the catalog's. Returns the move as it stands then. */
export async function switchArchive(db: Database): Promise<Move> {
  const move = (await readMeta(db, 'move'))!;
  if (move.isSwitched) return move;
  const faulty = db.selectFrom('copies').where('state', 'in', ['damaged', 'lacking']);
  const { count } = await faulty.select(({ fn }) => fn.countAll<number>().as('count')).executeTakeFirstOrThrow();
  const switched = { ...move, from: (await readMeta(db, 'archive'))!, isSwitched: true, faultCount: count };
  await setMove(db, switched);
  await writeMeta(db, { archive: move.to });
  return switched;
}
