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
import { NO_BYTES } from './reader.ts';

export interface HeaderInput {
  /** Bytes let a name that is not UTF-8 be copied as it is. */
  key: string | Buffer;
  value: Buffer | null;
}

export interface RecordInput {
  key?: Buffer | null;
  value?: Buffer | null;
  headers?: readonly HeaderInput[];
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

/** Of its memory, between two batches. */
const MAX_KEPT_BYTES = 16 * 1024;
const NO_HEADERS: readonly HeaderInput[] = [];

const bytesOf = (name: string | Buffer): Buffer => (typeof name === 'string' ? Buffer.from(name) : name);
const zigzag = (value: number): number => (value < 0 ? -2 * value - 1 : 2 * value);

function varintBytes(value: number): number {
  let sizeBytes = 1;
  for (let limit = 0x80, rest = zigzag(value); rest >= limit; limit *= 0x80) sizeBytes++;
  return sizeBytes;
}

function fieldBytes(bytes: Buffer | null | undefined): number {
  return bytes ? varintBytes(bytes.length) + bytes.length : 1;
}

/** This and the next return the position after what they wrote. */
function writeVarint(into: Buffer, at: number, value: number): number {
  let rest = zigzag(value);
  for (; rest >= 0x80; rest = Math.floor(rest / 128)) into[at++] = (rest & 0x7f) | 0x80;
  into[at] = rest;
  return at + 1;
}

function writeField(into: Buffer, at: number, bytes: Buffer | null | undefined): number {
  if (!bytes) return writeVarint(into, at, -1);
  at = writeVarint(into, at, bytes.length);
  into.set(bytes, at);
  return at + bytes.length;
}

/** Takes records one at a time, and copies their bytes at once. It can be used again for the next batch. */
export class BatchBuilder {
  #memory = NO_BYTES;
  #at = BATCH_HEADER_BYTES;
  #count = 0;
  #baseTimestamp = -1;
  #maxTimestamp = -1;

  get count(): number {
    return this.#count;
  }

  /** Before compression. */
  get sizeBytes(): number {
    return this.#at;
  }

  add(record: Omit<RecordInput, 'timestamp'>, timestamp: number): void {
    if (this.#count === 0) this.#baseTimestamp = timestamp;
    const { headers = NO_HEADERS } = record;
    const timestampDelta = timestamp - this.#baseTimestamp;
    let sizeBytes = 1 + varintBytes(timestampDelta) + varintBytes(this.#count) + varintBytes(headers.length);
    sizeBytes += fieldBytes(record.key) + fieldBytes(record.value);
    for (const { key, value } of headers) sizeBytes += fieldBytes(bytesOf(key)) + fieldBytes(value);

    const into = this.#memoryFor(varintBytes(sizeBytes) + sizeBytes);
    let at = writeVarint(into, this.#at, sizeBytes);
    into[at++] = 0;
    at = writeVarint(into, at, timestampDelta);
    at = writeVarint(into, at, this.#count++);
    at = writeField(into, at, record.key);
    at = writeField(into, at, record.value);
    at = writeVarint(into, at, headers.length);
    for (const { key, value } of headers) at = writeField(into, writeField(into, at, bytesOf(key)), value);
    this.#at = at;
    this.#maxTimestamp = Math.max(this.#maxTimestamp, timestamp);
  }

  /** Returns what takes back the records that are added from now on. */
  mark(): () => void {
    const at = this.#at;
    const count = this.#count;
    const maxTimestamp = this.#maxTimestamp;
    return () => {
      [this.#at, this.#count, this.#maxTimestamp] = [at, count, maxTimestamp];
      if (count === 0) this.#memory = NO_BYTES;
    };
  }

  /** One batch, with base offset 0. */
  finish(options: BatchOptions = {}): Buffer {
    const { compression = Compression.none, attributes = 0 } = options;
    const memory = this.#memoryFor(0);
    const batch =
      compression === Compression.none
        ? Buffer.from(memory.subarray(0, this.#at))
        : withRecords(memory, memory.subarray(BATCH_HEADER_BYTES, this.#at), compression);
    writeInt64(batch, 0, BatchField.baseOffset);
    batch.writeInt32BE(batch.length - BATCH_PREFIX_BYTES, BatchField.length);
    batch.writeInt32BE(-1, BatchField.leaderEpoch);
    batch.writeInt8(BATCH_MAGIC, BatchField.magic);
    batch.writeInt16BE(attributes | compression, BatchField.attributes);
    batch.writeInt32BE(this.#count - 1, BatchField.lastOffsetDelta);
    writeInt64(batch, this.#count > 0 ? this.#baseTimestamp : -1, BatchField.baseTimestamp);
    writeInt64(batch, this.#maxTimestamp, BatchField.maxTimestamp);
    writeInt64(batch, options.producerId ?? -1, BatchField.producerId);
    batch.writeInt16BE(options.producerEpoch ?? -1, BatchField.producerEpoch);
    batch.writeInt32BE(options.baseSequence ?? -1, BatchField.baseSequence);
    batch.writeInt32BE(this.#count, BatchField.recordCount);
    updateBatchCrc(batch);
    if (memory.length > MAX_KEPT_BYTES) this.#memory = NO_BYTES;
    this.#at = BATCH_HEADER_BYTES;
    this.#count = 0;
    this.#maxTimestamp = -1;
    return batch;
  }

  #memoryFor(moreBytes: number): Buffer {
    const former = this.#memory;
    if (this.#at + moreBytes <= former.length) return former;
    this.#memory = Buffer.allocUnsafe(Math.max(this.#at + moreBytes, 2 * former.length)).fill(0, 0, BATCH_HEADER_BYTES);
    former.copy(this.#memory);
    return this.#memory;
  }
}

/** Encodes records as a producer would. */
export function buildBatch(records: readonly RecordInput[], options?: BatchOptions): Buffer {
  const builder = new BatchBuilder();
  for (const record of records) builder.add(record, record.timestamp);
  return builder.finish(options);
}

/** A batch with the header of another, around these encoded records. The caller brings its CRC up to date. */
export function withRecords(batch: Buffer, records: Buffer, compression: Compression, level?: number): Buffer {
  const body = compression === Compression.none ? records : deflate(compression, records, level);
  const result = Buffer.concat([batch.subarray(0, BATCH_HEADER_BYTES), body]);
  result.writeInt32BE(result.length - BATCH_PREFIX_BYTES, BatchField.length);
  result.writeInt16BE((batchAttributes(batch) & ~Attribute.compression) | compression, BatchField.attributes);
  return result;
}
