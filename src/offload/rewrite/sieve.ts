import { Attribute, batchAttributes, BatchField, Compression, updateBatchCrc } from '../../protocol/batch.ts';
import { withRecords } from '../../protocol/build-batch.ts';
import { writeInt64 } from '../../protocol/int64.ts';
import { NO_BYTES } from '../../protocol/reader.ts';
import { RecordCursor } from '../../protocol/record-cursor.ts';
import { copyInto } from '../../system/memory.ts';

const scratch = Buffer.allocUnsafeSlow(256 * 1024);

/** The header keeps its base offset, last offset delta and sequence, so that a consumer steps over what is gone. */
function holding(batch: Buffer, records: Buffer, count: number, maxTimestamp: number): Buffer {
  const codec = count > 0 ? batchAttributes(batch) & Attribute.compression : Compression.none;
  const kept = withRecords(batch, records, codec as Compression);
  kept.writeInt32BE(count, BatchField.recordCount);
  writeInt64(kept, maxTimestamp, BatchField.maxTimestamp);
  updateBatchCrc(kept);
  return kept;
}

export function emptied(batch: Buffer): Buffer {
  return holding(batch, NO_BYTES, 0, -1);
}

/** Returns the batch itself if all of its records stay, and nothing if none does. It makes no object for a record. */
export function sieve(batch: Buffer, stays: (record: RecordCursor) => boolean): Buffer | undefined {
  const record = new RecordCursor(batch);
  const { bytes } = record;
  // Records move up within a copy, which is far cheaper for each than a copy from one buffer to another.
  const kept = bytes.length <= scratch.length ? scratch : Buffer.allocUnsafe(bytes.length);
  copyInto(kept, 0, bytes);
  let count = 0;
  let sizeBytes = 0;
  let maxTimestamp = -1;
  while (record.next()) {
    if (!stays(record)) continue;
    kept.copyWithin(sizeBytes, record.start, record.end);
    sizeBytes += record.end - record.start;
    maxTimestamp = Math.max(maxTimestamp, record.timestamp);
    count++;
  }
  if (count === 0) return undefined;
  const isWhole = count === batch.readInt32BE(BatchField.recordCount);
  return isWhole ? batch : holding(batch, kept.subarray(0, sizeBytes), count, maxTimestamp);
}
