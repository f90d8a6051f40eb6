// What a restore reads to learn of the transactions at the ragged end of a cluster's archive.
import type { PartitionId, PlacedExtent, ProducerRow } from '../rows.ts';
import type { Database } from '../schema.ts';
import { ofPartition } from '../statements.ts';

export type OpenPart = Omit<ProducerRow, 'batches' | 'coordinatorEpoch'>;

/** Each producer that has a transaction open in a partition, as of the last seal. */
export function openTransactions(db: Database): Promise<OpenPart[]> {
  const producers = db
    .selectFrom('producers')
    .select(['topicId', 'partition', 'producerId', 'epoch', 'writtenAtMs', 'transactionStart']);
  // A partial index serves only a condition that is written out.
  return producers.where((eb) => eb('transactionStart', '>=', eb.lit(0))).execute();
}

/** The partitions that may have been given a marker from this time on. */
export function markedSince(db: Database, sinceMs: number): Promise<PartitionId[]> {
  const producers = db.selectFrom('producers').select(['topicId', 'partition']).distinct();
  return producers.where('coordinatorEpoch', '>=', 0).where('writtenAtMs', '>=', sinceMs).execute();
}

/** A partition's extents that were sealed from this time on, in order. */
export function extentsSince(db: Database, id: PartitionId, sinceMs: number): Promise<Omit<PlacedExtent, 'local'>[]> {
  const extents = db.selectFrom('extents').innerJoin('segments', 'segments.id', 'extents.segmentId');
  const sealed = extents.selectAll('extents').select(['key', 'writtenAtMs']).where(ofPartition(id));
  return sealed.where('writtenAtMs', '>=', sinceMs).orderBy('endOffset').execute();
}
