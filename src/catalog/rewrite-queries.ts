// Removes and replaces extents.
import { logChange } from './meta.ts';
import type { Cleaning, PartitionId, Rewrite } from './rows.ts';
import type { Database } from './schema.ts';
import { addSegments, chunks, liveTopicFilter, ofPartition } from './statements.ts';

/** A partition as of its last seal. */
export interface SealedPartition extends PartitionId, Cleaning {
  startOffset: number;
  endOffset: number;
}

/** Those of a topic's partitions that hold sealed records. */
export async function sealedPartitions(db: Database, topicId: string): Promise<SealedPartition[]> {
  const holding = db.selectFrom('partitions').selectAll().where('topicId', '=', topicId);
  return (await holding.whereRef('startOffset', '<', 'endOffset').execute()).map(({ cleaning, ...row }) => ({
    ...row,
    ...(cleaning === null ? { passes: [], dueAtMs: null } : (JSON.parse(cleaning) as Cleaning)),
  }));
}

/** The size of a partition's extents that end after `offset`. */
export async function sealedBytes(db: Database, id: PartitionId, offset = 0): Promise<number> {
  const extents = db.selectFrom('extents').where(ofPartition(id)).where('endOffset', '>', offset);
  return (await extents.select(({ fn }) => fn.sum<number | null>('sizeBytes').as('bytes')).execute())[0]!.bytes ?? 0;
}

/** Below this offset every transaction's outcome is sealed. */
export async function sealedStableOffset(db: Database, id: PartitionId): Promise<number> {
  const end = await db.selectFrom('partitions').select('endOffset').where(ofPartition(id)).executeTakeFirst();
  const open = db.selectFrom('producers').where(ofPartition(id)).where('transactionStart', '>=', 0);
  const oldest = await open.select('transactionStart').orderBy('transactionStart').limit(1).executeTakeFirst();
  return oldest?.transactionStart ?? end?.endOffset ?? 0;
}

/** Removes the extents that end after `from` and by `to`, and the transactions that were aborted there. */
async function removeRange(db: Database, id: PartitionId, from: number, to: number): Promise<void> {
  const ended = db.deleteFrom('aborted').where(ofPartition(id)).where('markerOffset', '>=', from);
  await ended.where('markerOffset', '<', to).execute();
  const extents = db.deleteFrom('extents').where(ofPartition(id)).where('endOffset', '>', from);
  const removed = await extents.where('endOffset', '<=', to).returning('segmentId').execute();
  for (const ids of chunks(removed.map(({ segmentId }) => segmentId))) {
    const unused = db
      .updateTable('segments')
      .set({ pinned: 0 })
      .where('id', 'in', ids)
      .where((eb) =>
        eb.not(eb.exists(eb.selectFrom('extents').select('segmentId').whereRef('segmentId', '=', 'segments.id'))),
      );
    await unused.execute();
  }
}

/** Moves a partition's start forward, to an offset that is sealed. */
export async function trimPartition(
  db: Database,
  { topicId, partition }: PartitionId,
  startOffset: number,
): Promise<void> {
  const id = { topicId, partition };
  const moved = db.updateTable('partitions').set({ startOffset }).where(ofPartition(id));
  if ((await moved.where('startOffset', '<', startOffset).executeTakeFirstOrThrow()).numUpdatedRows === 0n) return;
  await removeRange(db, id, 0, startOffset);
  await logChange(db, { type: 'trim', ...id, startOffset });
}

export async function commitRewrite(db: Database, { segments, ...rewrite }: Rewrite): Promise<void> {
  const isLive = await liveTopicFilter(db, [...rewrite.extents, ...rewrite.cleanings]);
  const extents = [];
  await addSegments(db, segments);
  for (const extent of rewrite.extents.filter(isLive)) {
    const row = await db.selectFrom('partitions').select('startOffset').where(ofPartition(extent)).execute();
    // Its records may have been deleted while it was written.
    if (extent.endOffset <= row[0]!.startOffset) continue;
    await removeRange(db, extent, extent.baseOffset, extent.endOffset);
    await db.insertInto('extents').values(extent).execute();
    extents.push(extent);
  }
  const cleanings = rewrite.cleanings.filter(isLive);
  for (const { passes, dueAtMs, ...id } of cleanings) {
    await db
      .updateTable('partitions')
      .set({ cleaning: JSON.stringify({ passes, dueAtMs }) })
      .where(ofPartition(id))
      .execute();
  }
  await logChange(db, { type: 'rewrite', segments, extents, cleanings });
}
