// The header of a record batch (magic 2). Accessors take a position, so that walking batches makes no objects.
import { crc32c, joinCrcs } from './crc32c.ts';
import { readInt64 } from './int64.ts';

/** Where each field of the header starts. */
export const BatchField = {
  baseOffset: 0,
  length: 8,
  leaderEpoch: 12,
  magic: 16,
  crc: 17,
  attributes: 21,
  lastOffsetDelta: 23,
  baseTimestamp: 27,
  maxTimestamp: 35,
  producerId: 43,
  producerEpoch: 51,
  baseSequence: 53,
  recordCount: 57,
} as const;

export const BATCH_HEADER_BYTES = 61;
/** The length field counts the bytes after itself. */
export const BATCH_PREFIX_BYTES = 12;
export const BATCH_MAGIC = 2;

export const Attribute = { compression: 0x07, logAppendTime: 0x08, transactional: 0x10, control: 0x20 } as const;
export const Compression = { none: 0, gzip: 1, snappy: 2, lz4: 3, zstd: 4 } as const;
export type Compression = (typeof Compression)[keyof typeof Compression];

export function batchSize(bytes: Buffer, at = 0): number {
  return BATCH_PREFIX_BYTES + bytes.readInt32BE(at + BatchField.length);
}

export function batchBaseOffset(bytes: Buffer, at = 0): number {
  return readInt64(bytes, at + BatchField.baseOffset);
}

/** The offset after the batch's last. */
export function batchEndOffset(bytes: Buffer, at = 0): number {
  return batchBaseOffset(bytes, at) + bytes.readInt32BE(at + BatchField.lastOffsetDelta) + 1;
}

export function batchMaxTimestamp(bytes: Buffer, at = 0): number {
  return readInt64(bytes, at + BatchField.maxTimestamp);
}

export function batchLeaderEpoch(bytes: Buffer, at = 0): number {
  return bytes.readInt32BE(at + BatchField.leaderEpoch);
}

export function batchAttributes(bytes: Buffer, at = 0): number {
  return bytes.readInt16BE(at + BatchField.attributes);
}

export function batchProducerId(bytes: Buffer, at = 0): number {
  return readInt64(bytes, at + BatchField.producerId);
}

export function computeBatchCrc(batch: Buffer): number {
  return crc32c(batch.subarray(BatchField.attributes));
}

/** From this size on, `crcThrough` is quicker than reading the batch. */
export const LARGE_BATCH_BYTES = 16 * 1024;

/**
 * Carries a checksum on from `from` to the end of the batch at `at`, whose own CRC stands in for its records. Should
 * they have changed in memory since they were checked, the result shows that too.
 */
export function crcThrough(seed: number, bytes: Buffer, from: number, at: number): number {
  const head = crc32c(bytes.subarray(from, at + BatchField.attributes), seed);
  return joinCrcs(head, bytes.readUInt32BE(at + BatchField.crc), batchSize(bytes, at) - BatchField.attributes);
}

export function updateBatchCrc(batch: Buffer): void {
  batch.writeUInt32BE(computeBatchCrc(batch), BatchField.crc);
}

/** Yields each whole batch. Kafka may end a fetch with part of one, which is left out. */
export function* splitBatches(bytes: Buffer): Generator<Buffer> {
  for (let at = 0; at + BATCH_HEADER_BYTES <= bytes.length;) {
    const end = at + batchSize(bytes, at);
    if (end > bytes.length || end < at + BATCH_HEADER_BYTES) return;
    yield bytes.subarray(at, end);
    at = end;
  }
}

/** Whether any of these whole batches has a record. */
export function holdsRecords(bytes: Buffer): boolean {
  for (let at = 0; at < bytes.length; at += batchSize(bytes, at)) {
    if (bytes.readInt32BE(at + BatchField.recordCount) > 0) return true;
  }
  return false;
}
