// Seals, and what they leave behind: partitions' state and extents.
import type { SelectQueryBuilder } from 'kysely';
import { recordChange } from '../apply.ts';
import { readMeta, writeMeta } from '../meta.ts';
import type { AbortedRange, PartitionId, PartitionState, PlacedExtent, RecentBatch, Seal } from '../rows.ts';
import type { Database, Tables } from '../schema.ts';
import { amongPartitions, ofPartition } from '../statements.ts';

/** Safe to repeat after a commit whose outcome is unknown. `sinceMs` is when its oldest record was appended. */
export async function commitSeal(
  db: Database,
  seal: Seal,
  producersExpireAtMs: number,
  sinceMs?: number,
): Promise<void> {
  if ((await readMeta(db, 'journalPosition')) >= seal.journalPosition) return;
  if (seal.segments.length > 0) await recordChange(db, { type: 'seal', ...seal });
  for (const { id, writtenAtMs } of seal.segments) {
    const waitedMs = writtenAtMs - (sinceMs ?? writtenAtMs);
    await db.updateTable('segments').set({ waitedMs }).where('id', '=', id).execute();
  }
  await expireProducers(db, producersExpireAtMs);
  await writeMeta(db, { journalPosition: seal.journalPosition });
}

export async function expireProducers(db: Database, silentSinceMs: number): Promise<void> {
  await db.deleteFrom('producers').where('writtenAtMs', '<', silentSinceMs).where('transactionStart', '<', 0).execute();
}

/** Returns the first of `count` ids that will never be given out again. */
export async function reserveProducerIds(db: Database, count: number): Promise<number> {
  const first = await readMeta(db, 'nextProducerId');
  await recordChange(db, { type: 'producer-ids', next: first + count });
  return first;
}

/** The state of each of these partitions at the last seal, in the order asked. */
export async function statesOf(db: Database, ids: PartitionId[]): Promise<PartitionState[]> {
  const keyOf = ({ topicId, partition }: PartitionId): string => `${partition} ${topicId}`;
  const states = new Map<string, PartitionState>(
    ids.map((id) => [keyOf(id), { startOffset: 0, endOffset: 0, producers: [], abortedEnd: 0, epochStarts: [] }]),
  );
  const stateOf = (row: PartitionId): PartitionState => states.get(keyOf(row))!;
  const isAsked = amongPartitions(db, ids);
  const ends = db.selectFrom('partitions').select((eb) => [
    'topicId',
    'partition',
    'startOffset',
    'endOffset',
    eb
      .selectFrom('aborted')
      .select(({ fn }) => fn.max<number | null>('markerOffset').as('offset'))
      .whereRef('aborted.topicId', '=', 'partitions.topicId')
      .whereRef('aborted.partition', '=', 'partitions.partition')
      .as('lastAborted'),
  ]);
  for (const row of await ends.where(isAsked).execute()) {
    const { startOffset, endOffset, lastAborted } = row;
    Object.assign(stateOf(row), { startOffset, endOffset, abortedEnd: (lastAborted ?? -1) + 1 });
  }
  const epochs = db.selectFrom('epochs').selectAll().where(isAsked).orderBy('startOffset');
  for (const row of await epochs.execute()) stateOf(row).epochStarts.push(row);
  for (const row of await db.selectFrom('producers').selectAll().where(isAsked).execute()) {
    stateOf(row).producers.push({ ...row, batches: JSON.parse(row.batches) as RecentBatch[] });
  }
  return ids.map(stateOf);
}

/** As `statesOf`, for the partitions of one topic. */
export function partitionStates(db: Database, topicId: string, indexes: number[]): Promise<PartitionState[]> {
  const ids = indexes.map((partition) => ({ topicId, partition }));
  return statesOf(db, ids);
}

/** The sealed aborted transactions that have records between these offsets. */
export async function abortedWithin(db: Database, id: PartitionId, from: number, to: number): Promise<AbortedRange[]> {
  const later = db
    .selectFrom('aborted')
    .selectAll()
    .where(ofPartition(id))
    .where('markerOffset', '>=', from)
    .orderBy('markerOffset');
  const last = await later.where('stableOffset', '>=', to).limit(1).executeTakeFirst();
  const bounded = last ? later.where('markerOffset', '<=', last.markerOffset) : later;
  return bounded.where('firstOffset', '<', to).execute();
}

type PlacedRow = Omit<PlacedExtent, 'local'> & { local: number };
type ExtentQuery = SelectQueryBuilder<Tables, 'extents' | 'segments', PlacedRow>;

function selectExtents(db: Database, id: PartitionId): ExtentQuery {
  return db
    .selectFrom('extents')
    .innerJoin('segments', 'segments.id', 'extents.segmentId')
    .selectAll('extents')
    .select(['key', 'local', 'writtenAtMs'])
    .where(ofPartition(id));
}

async function placed(query: ExtentQuery, limit: number): Promise<PlacedExtent[]> {
  const rows = await query.orderBy('endOffset').limit(limit).execute();
  return rows.map((row) => ({ ...row, local: row.local === 1 }));
}

/** The extents from the one that holds `offset`, in order; only those that reach `timestamp`, if it is given. */
export function extentsFrom(
  db: Database,
  id: PartitionId,
  from: { offset: number; timestamp?: number },
  limit: number,
): Promise<PlacedExtent[]> {
  const query = selectExtents(db, id).where('endOffset', '>', from.offset);
  return placed(from.timestamp === undefined ? query : query.where('maxTimestamp', '>=', from.timestamp), limit);
}

export interface PartitionSummary {
  /** -1 if nothing is sealed. */
  maxTimestamp: number;
  /** The offset after the last that is archived, and after the last that is evicted; 0 if there is none. */
  archivedEnd: number;
  evictedEnd: number;
}

export async function summarizePartition(db: Database, id: PartitionId, offset = 0): Promise<PartitionSummary> {
  const row = await selectExtents(db, id)
    .where('endOffset', '>', offset)
    .clearSelect()
    .select(({ fn }) => [
      fn.max<number | null>('maxTimestamp').as('maxTimestamp'),
      fn.max<number | null>('endOffset').filterWhere('published', '=', 1).as('archivedEnd'),
      fn.max<number | null>('endOffset').filterWhere('local', '=', 0).as('evictedEnd'),
    ])
    .executeTakeFirstOrThrow();
  return { maxTimestamp: row.maxTimestamp ?? -1, archivedEnd: row.archivedEnd ?? 0, evictedEnd: row.evictedEnd ?? 0 };
}
