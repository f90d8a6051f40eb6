import {
  Attribute,
  batchAttributes,
  BATCH_HEADER_BYTES,
  BATCH_MAGIC,
  BATCH_PREFIX_BYTES,
  BatchField,
  Compression,
} from './batch.ts';
import { updateBatchCrc } from './batch.ts';
import { deflate } from './compression.ts';
import { writeInt64 } from './int64.ts';
import type { RecordHeader } from './record-cursor.ts';
import { Writer } from './writer.ts';

export interface RecordInput {
  key?: Buffer | null;
  value?: Buffer | null;
  headers?: readonly RecordHeader[];
  timestamp: number;
}

export interface BatchOptions {
  compression?: Compression;
  /** Flags from `Attribute`. */
  attributes?: number;
  producerId?: number;
  producerEpoch?: number;
  baseSequence?: number;
}

function writeVarint(writer: Writer, value: number): void {
  let rest = value < 0 ? -2 * value - 1 : 2 * value;
  for (; rest > 0x7f; rest = Math.floor(rest / 128)) writer.int8((rest % 128) | 0x80);
  writer.int8(rest);
}

function writeField(writer: Writer, bytes: Buffer | null | undefined): void {
  writeVarint(writer, bytes?.length ?? -1);
  if (bytes) writer.raw(bytes);
}

function encodeRecord(record: RecordInput, offsetDelta: number, baseTimestamp: number): Buffer {
  const writer = new Writer();
  writer.int8(0);
  writeVarint(writer, record.timestamp - baseTimestamp);
  writeVarint(writer, offsetDelta);
  writeField(writer, record.key);
  writeField(writer, record.value);
  writeVarint(writer, record.headers?.length ?? 0);
  for (const { key, value } of record.headers ?? []) {
    writeField(writer, Buffer.from(key));
    writeField(writer, value);
  }
  return writer.toBuffer();
}

/** Encodes records as a producer would: one batch, with base offset 0. */
export function buildBatch(records: readonly RecordInput[], options: BatchOptions = {}): Buffer {
  const { compression = Compression.none, attributes = 0 } = options;
  const baseTimestamp = records[0]?.timestamp ?? -1;
  const maxTimestamp = records.reduce((max, { timestamp }) => Math.max(max, timestamp), -1);
  const body = new Writer();
  records.forEach((record, index) => writeField(body, encodeRecord(record, index, baseTimestamp)));
  const stored = compression === Compression.none ? body.toChunks() : [deflate(compression, body.toBuffer())];

  const batch = Buffer.concat([Buffer.alloc(BATCH_HEADER_BYTES), ...stored]);
  batch.writeInt32BE(batch.length - BATCH_PREFIX_BYTES, BatchField.length);
  batch.writeInt32BE(-1, BatchField.leaderEpoch);
  batch.writeInt8(BATCH_MAGIC, BatchField.magic);
  batch.writeInt16BE(attributes | compression, BatchField.attributes);
  batch.writeInt32BE(records.length - 1, BatchField.lastOffsetDelta);
  writeInt64(batch, baseTimestamp, BatchField.baseTimestamp);
  writeInt64(batch, maxTimestamp, BatchField.maxTimestamp);
  writeInt64(batch, options.producerId ?? -1, BatchField.producerId);
  batch.writeInt16BE(options.producerEpoch ?? -1, BatchField.producerEpoch);
  batch.writeInt32BE(options.baseSequence ?? -1, BatchField.baseSequence);
  batch.writeInt32BE(records.length, BatchField.recordCount);
  updateBatchCrc(batch);
  return batch;
}

/** A batch with the header of another, around these encoded records. The caller brings its CRC up to date. */
export function withRecords(batch: Buffer, records: Buffer, compression: Compression, level?: number): Buffer {
  const body = compression === Compression.none ? records : deflate(compression, records, level);
  const result = Buffer.concat([batch.subarray(0, BATCH_HEADER_BYTES), body]);
  result.writeInt32BE(result.length - BATCH_PREFIX_BYTES, BatchField.length);
  result.writeInt16BE((batchAttributes(batch) & ~Attribute.compression) | compression, BatchField.attributes);
  return result;
}
