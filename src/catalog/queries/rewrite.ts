// Removes and replaces extents.
import { PASSING, REWRITTEN } from '../apply-extents.ts';
import { recordChange } from '../apply.ts';
import type { Cleaning, PartitionId, Rewrite } from '../rows.ts';
import type { Database } from '../schema.ts';
import { ofPartition, parseCleaning } from '../statements.ts';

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
    ...parseCleaning(cleaning),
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

/** Moves a partition's start forward, to an offset that is sealed. */
export async function trimPartition(
  db: Database,
  { topicId, partition }: PartitionId,
  startOffset: number,
): Promise<void> {
  const id = { topicId, partition };
  const row = await db.selectFrom('partitions').select('startOffset').where(ofPartition(id)).executeTakeFirst();
  if (row && row.startOffset < startOffset) await recordChange(db, { type: 'trim', ...id, startOffset });
}

export async function commitRewrite(db: Database, rewrite: Rewrite, wasEvicted = false): Promise<void> {
  await recordChange(db, { type: 'rewrite', ...rewrite });
  const origin = wasEvicted ? PASSING : REWRITTEN;
  for (const { id } of rewrite.segments)
    await db.updateTable('segments').set({ origin }).where('id', '=', id).execute();
}
