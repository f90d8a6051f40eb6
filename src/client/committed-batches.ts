import { Attribute, BATCH_MAGIC, batchAttributes, batchBaseOffset, batchEndOffset } from '../protocol/batch.ts';
import { BatchField, batchProducerId, computeBatchCrc, splitBatches } from '../protocol/batch.ts';
import { NO_BYTES } from '../protocol/reader.ts';
import { VarveError } from '../system/errors.ts';

/** What matters here of one partition's part of a Fetch reply. */
export interface Fetched {
  partitionIndex: number;
  records: Buffer | null;
  abortedTransactions: readonly { producerId: number; firstOffset: number }[] | null;
}

export function damage(partition: number, offset: number, reason: string): VarveError {
  return new VarveError('damaged', `Partition ${partition} is damaged at offset ${offset}. ${reason}`);
}

/** The batches of one partition's reply, checked, and without transaction markers and aborted transactions. */
export function* committedBatches({ partitionIndex, records, abortedTransactions }: Fetched): Generator<Buffer> {
  const ahead = (abortedTransactions ?? []).toSorted((a, b) => b.firstOffset - a.firstOffset);
  const aborting = new Set<number>();
  for (const batch of splitBatches(records ?? NO_BYTES)) {
    const offset = batchBaseOffset(batch);
    if (batch[BatchField.magic] !== BATCH_MAGIC)
      throw damage(partitionIndex, offset, 'The batch has an unknown format.');
    if (batch.readUInt32BE(BatchField.crc) !== computeBatchCrc(batch)) {
      throw damage(partitionIndex, offset, 'The batch fails its checksum.');
    }
    while ((ahead.at(-1)?.firstOffset ?? Infinity) < batchEndOffset(batch)) aborting.add(ahead.pop()!.producerId);
    const attributes = batchAttributes(batch);
    if (attributes & Attribute.control) aborting.delete(batchProducerId(batch));
    else if (!(attributes & Attribute.transactional && aborting.has(batchProducerId(batch)))) yield batch;
  }
}
