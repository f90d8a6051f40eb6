// A checkpoint is a run of changes that rebuild the catalog from nothing, so that a restore can start there. A large one
// reserves its numbers in the change log and fills them from a snapshot, in steps between which others may write.
import { sql } from '../kysely.ts';
import { brokerState, logChange, putChange, readMeta, writeMeta, type OpenCheckpoint } from '../meta.ts';
import type { Change } from '../rows.ts';
import type { Database } from '../schema.ts';
import { readPage, snapshotOf, type Snapshot } from '../snapshot.ts';
import { TABLE_NAMES, ARCHIVED_TABLES } from '../tables.ts';

const ROWS_PER_CHANGE = 5000;
/** Enough for 80 billion rows. */
const RESERVED_CHANGES = 2 ** 24;
/** Holds the place of a checkpoint's end, and stays if that is given up. */
const NOTHING: Change = { type: 'retire', segmentIds: [], keys: [] };
/** Bounds how long old manifests stay in a quiet archive. */
const MAX_AGE_MS = 24 * 60 * 60_000;

async function logStart(db: Database, atMs: number, limit: number): Promise<OpenCheckpoint> {
  const { leaderEpoch, nextProducerId, nextSegmentId, horizonMs } = await brokerState(db);
  const first = await logChange(db, { type: 'checkpoint', leaderEpoch, nextProducerId, nextSegmentId, horizonMs });
  return { first, next: first + 1, atMs, page: { table: TABLE_NAMES[0]!, after: [], limit } };
}

/** Logs the next page, and moves `open` on. Returns whether there may be more. */
async function logPage(db: Database, open: OpenCheckpoint, source: Pick<Snapshot, 'read'>): Promise<boolean> {
  const { table, limit } = open.page;
  const { key, columns } = ARCHIVED_TABLES[table];
  const rows = await source.read(db, open.page);
  if (rows.length > 0)
    await putChange(db, open.next++, { type: 'rows', table, columns: columns.map(({ name }) => name), rows });
  const following = TABLE_NAMES[TABLE_NAMES.indexOf(table) + 1];
  if (rows.length === limit) open.page.after = rows.at(-1)!.slice(0, key.length);
  else if (following) open.page = { table: following, after: [], limit };
  else return false;
  return true;
}

/** Takes the changes out again, unless it has got to its end. */
async function close(db: Database, { first, atMs }: OpenCheckpoint, isWhole: boolean): Promise<void> {
  const end = first + RESERVED_CHANGES;
  const changes = db.deleteFrom('changes').where('number', '>=', isWhole ? end : first);
  await changes.where('number', '<=', end).execute();
  await putChange(db, end, isWhole ? { type: 'checkpoint-end' } : NOTHING);
  await writeMeta(db, { openCheckpoint: null, ...(isWhole && { checkpointAtMs: atMs }) });
  await snapshotOf(db).drop(db);
}

/** One whose snapshot went with a process or a connection is given up, and is then due again. */
async function takeStep(db: Database, open: OpenCheckpoint): Promise<void> {
  const snapshot = snapshotOf(db);
  if (!(await snapshot.isHeld(db, open.first))) return close(db, open, false);
  await ((await logPage(db, open, snapshot)) ? writeMeta(db, { openCheckpoint: open }) : close(db, open, true));
}

async function begin(db: Database, nowMs: number, limit: number): Promise<void> {
  if (!(await snapshotOf(db).take(db, await readMeta(db, 'nextChange')))) return;
  const openCheckpoint = await logStart(db, nowMs, limit);
  const checkpointEnd = openCheckpoint.first + RESERVED_CHANGES;
  await putChange(db, checkpointEnd, NOTHING);
  await writeMeta(db, { openCheckpoint, checkpointEnd, nextChange: checkpointEnd + 1 });
}

async function exceeds(db: Database, rowCount: number): Promise<boolean> {
  const all = TABLE_NAMES.map((table) => `select 1 from "${table}"`).join(' union all ');
  return (await sql.raw(`${all} limit 1 offset ${rowCount}`).execute(db)).rows.length > 0;
}

/** Logs the whole catalog as it is now, in this one transaction. Returns the number of the last change. */
export async function logCheckpoint(db: Database, nowMs: number): Promise<number> {
  const earlier = await readMeta(db, 'openCheckpoint');
  if (earlier) await close(db, earlier, false);
  const open = await logStart(db, nowMs, ROWS_PER_CHANGE);
  while (await logPage(db, open, { read: readPage }));
  await putChange(db, open.next, { type: 'checkpoint-end' });
  await writeMeta(db, { checkpointEnd: open.next, checkpointAtMs: nowMs, nextChange: open.next + 1 });
  return open.next;
}

/** The last number that may be published. A publisher that has nothing else to do takes an open checkpoint a step on. */
export async function lastFinishedChange(db: Database): Promise<number> {
  const open = await readMeta(db, 'openCheckpoint');
  if (!open) return Infinity;
  const earlier = db.selectFrom('changes').select('number').where('number', '<', open.first).limit(1);
  if (!(await earlier.executeTakeFirst())) await takeStep(db, open);
  return (await readMeta(db, 'openCheckpoint')) ? open.first - 1 : Infinity;
}

export async function isCheckpointUnpublished(db: Database): Promise<boolean> {
  const end = db
    .selectFrom('changes')
    .select('number')
    .where('number', '=', await readMeta(db, 'checkpointEnd'));
  return (await end.execute()).length > 0;
}

/**
 * One is due when the manifests since the last outweigh it and `minBytes`, so a restore reads at most about twice the
 * state. A call logs about `rowsPerStep` rows at most. Call again for as long as it returns true.
 */
export async function logCheckpointIfDue(
  db: Database,
  nowMs: number,
  minBytes: number,
  rowsPerStep = ROWS_PER_CHANGE,
): Promise<boolean> {
  const open = await readMeta(db, 'openCheckpoint');
  if (open) return takeStep(db, open).then(() => true);
  const { checkpointBytes, laterBytes } = await readMeta(db, 'weights');
  const lastAtMs = await readMeta(db, 'checkpointAtMs');
  if (lastAtMs === 0) await writeMeta(db, { checkpointAtMs: nowMs });
  const isOld = lastAtMs > 0 && laterBytes > 0 && nowMs - lastAtMs >= MAX_AGE_MS;
  if (!isOld && laterBytes < Math.max(checkpointBytes, minBytes)) return false;
  if (await isCheckpointUnpublished(db)) return false;
  await ((await exceeds(db, rowsPerStep)) ? begin(db, nowMs, rowsPerStep) : logCheckpoint(db, nowMs));
  return true;
}
