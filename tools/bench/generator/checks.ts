// A figure counts only if the broker did the work, so every reply passes through here.
import { BATCH_HEADER_BYTES, BatchField, batchBaseOffset, batchEndOffset } from '../../../src/protocol/batch.ts';
import { errorName } from '../../../src/protocol/errors.ts';
import type { Reader } from '../../../src/protocol/reader.ts';

/** The last version whose reply has a fixed size per partition, and so is read without making objects. */
export const PRODUCE_VERSION = 7;

export function checkCode(errorCode: number, api: string, partition?: number): void {
  if (errorCode === 0) return;
  const where = partition === undefined ? '' : ` on partition ${partition}`;
  throw new Error(`${api} failed${where} with ${errorName(errorCode)}`);
}

/** Checks the reply to a request of `batches` batches for one topic, and passes on each partition that it names. */
export function checkProduceReply(reader: Reader, batches: number, onAcknowledged: (partition: number) => void): void {
  if (reader.int32() !== 1) throw new Error('a Produce reply does not name exactly one topic');
  for (let nameBytes = reader.int16(); nameBytes > 0; nameBytes--) reader.int8();
  const answered = reader.int32();
  if (answered !== batches) throw new Error(`a Produce reply answers ${answered} of ${batches} batches`);
  for (let i = 0; i < batches; i++) {
    const partition = reader.int32();
    checkCode(reader.int16(), 'Produce', partition);
    if (reader.int64() < 0) throw new Error(`partition ${partition} acknowledged a batch without an offset`);
    reader.int64(); // log append time
    reader.int64(); // log start offset
    onAcknowledged(partition);
  }
}

/** Checks that a fetched batch starts at `offset` and has the size and header of `sent`. Returns the next offset. */
export function checkFetchedBatch(batch: Buffer, sent: Buffer, partition: number, offset: number): number {
  const baseOffset = batchBaseOffset(batch);
  if (baseOffset !== offset) throw new Error(`partition ${partition} gave offset ${baseOffset} in place of ${offset}`);
  // Hashing the records would take the broker's CPU. The header, with its CRC, shows which batch this is.
  const order = batch.compare(sent, BatchField.magic, BATCH_HEADER_BYTES, BatchField.magic, BATCH_HEADER_BYTES);
  if (order !== 0 || batch.length !== sent.length) {
    throw new Error(`the batch at offset ${offset} of partition ${partition} is not the one that was sent`);
  }
  return batchEndOffset(batch);
}

export function checkEndOffsets(ends: readonly number[], acknowledged: readonly number[]): void {
  for (const [partition, records] of acknowledged.entries()) {
    if (ends[partition] === records) continue;
    throw new Error(`partition ${partition} ends at ${ends[partition]}, but acknowledged ${records} records`);
  }
}

/** Whether each partition has exactly one owner, and no share exceeds another by more than one. */
export function isFairlyShared(shares: readonly (readonly number[])[], partitionCount: number): boolean {
  const sizes = shares.map(({ length }) => length);
  if (Math.max(...sizes) - Math.min(...sizes) > 1) return false;
  const owned = Int32Array.from(shares.flat()).sort();
  return owned.length === partitionCount && owned.every((partition, index) => partition === index);
}
