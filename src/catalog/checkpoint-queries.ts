// A checkpoint is a run of changes that rebuild the catalog from nothing, so that a restore can start there.
import { CompiledQuery } from './kysely.ts';
import { brokerState, logChange, readMeta, writeMeta } from './meta.ts';
import type { TableRows } from './rows.ts';
import type { Database } from './schema.ts';
import { ARCHIVED_TABLES, quoted, type ArchivedTable } from './tables.ts';

const ROWS_PER_CHANGE = 5000;
/** Bounds how long old manifests stay in a quiet archive. */
const MAX_AGE_MS = 24 * 60 * 60_000;

async function* rowsOf(db: Database, table: ArchivedTable): AsyncGenerator<TableRows> {
  const { key, columns: all } = ARCHIVED_TABLES[table];
  const columns = all.map(({ name }) => name);
  const order = quoted(columns.slice(0, key.length));
  for (let last: unknown[] = []; ;) {
    const where = last.length > 0 ? `where (${order}) > (${last.map(() => '?').join(',')})` : '';
    const text = `select ${quoted(columns)} from "${table}" ${where} order by ${order} limit ${ROWS_PER_CHANGE}`;
    const rows = (await db.executeQuery<object>(CompiledQuery.raw(text, last))).rows.map(Object.values);
    if (rows.length === 0) return;
    yield { table, columns, rows };
    last = rows.at(-1)!.slice(0, key.length);
  }
}

/** Logs the whole catalog as it is now. Returns the number of the last change. */
export async function logCheckpoint(db: Database, nowMs: number): Promise<number> {
  const { leaderEpoch, nextProducerId, nextSegmentId, horizonMs } = await brokerState(db);
  await logChange(db, { type: 'checkpoint', leaderEpoch, nextProducerId, nextSegmentId, horizonMs });
  for (const table of Object.keys(ARCHIVED_TABLES) as ArchivedTable[]) {
    for await (const rows of rowsOf(db, table)) await logChange(db, { type: 'rows', ...rows });
  }
  const checkpointEnd = await logChange(db, { type: 'checkpoint-end' });
  await writeMeta(db, { checkpointEnd, checkpointAtMs: nowMs });
  return checkpointEnd;
}

export async function isCheckpointUnpublished(db: Database): Promise<boolean> {
  const end = db
    .selectFrom('changes')
    .select('number')
    .where('number', '=', await readMeta(db, 'checkpointEnd'));
  return (await end.execute()).length > 0;
}

/** One is due when the manifests since the last outweigh it and `minBytes`, so a restore reads at most about twice the state. */
export async function logCheckpointIfDue(db: Database, nowMs: number, minBytes: number): Promise<boolean> {
  const { checkpointBytes, laterBytes } = await readMeta(db, 'weights');
  const lastAtMs = await readMeta(db, 'checkpointAtMs');
  if (lastAtMs === 0) await writeMeta(db, { checkpointAtMs: nowMs });
  const isOld = lastAtMs > 0 && laterBytes > 0 && nowMs - lastAtMs >= MAX_AGE_MS;
  if (!isOld && laterBytes < Math.max(checkpointBytes, minBytes)) return false;
  if (await isCheckpointUnpublished(db)) return false;
  await logCheckpoint(db, nowMs);
  return true;
}
