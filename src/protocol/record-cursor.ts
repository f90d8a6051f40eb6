import { Attribute, BATCH_HEADER_BYTES, batchAttributes, batchBaseOffset, BatchField } from './batch.ts';
import { batchMaxTimestamp, Compression } from './batch.ts';
import { inflate } from './compression.ts';
import { ErrorCode, KafkaError } from './errors.ts';
import { readInt64 } from './int64.ts';

export interface RecordHeader {
  key: string;
  value: Buffer | null;
}

export interface RawHeader {
  key: Buffer;
  value: Buffer | null;
}

type HeaderVisitor = (keyStart: number, keySize: number, valueStart: number, valueSize: number) => void;

function invalid(reason: string): KafkaError {
  return new KafkaError(ErrorCode.INVALID_RECORD, `Invalid record: ${reason}.`);
}

/** The bytes that the last varint took. */
const last = { width: 0 };

/** A zigzag varint. Those of one and two bytes, nearly all, stay in integer arithmetic. It is small enough to inline. */
function varint(bytes: Buffer, at: number, bits: number): number {
  let zigzag = bytes[at]!;
  last.width = 1;
  if (!(zigzag < 0x80)) {
    const second = bytes[at + 1]!;
    if (!(second < 0x80)) return longVarint(bytes, at, bits);
    zigzag = (zigzag & 0x7f) | (second << 7);
    last.width = 2;
  }
  return (zigzag >> 1) ^ -(zigzag & 1);
}

function longVarint(bytes: Buffer, start: number, bits: number): number {
  let half = 0;
  for (let at = start, scale = 0.5; at < bytes.length; bits -= 7, scale *= 128) {
    const byte = bytes[at++]!;
    // Java's consumer would fail on a longer one, or read another number.
    if (bits < 7 && byte >>> bits !== 0) throw invalid('a number is too large for its field');
    half += Math.floor((byte & 0x7f) * scale);
    last.width = at - start;
    if (byte < 0x80) return bytes[start]! & 1 ? -half - 1 : half;
  }
  throw invalid('it ends in the middle of a field');
}

/** Steps through a batch's records, checking their structure, without making an object for any. */
export class RecordCursor {
  offsetDelta = -1;
  /** The time that the producer gave the record. */
  createTime = -1;
  /** -1 for null, as is `valueSize`. */
  keySize = -1;
  valueSize = -1;
  keyStart = 0;
  valueStart = 0;
  /** Of the whole record. */
  start = 0;
  /** The memory that the positions point into. */
  readonly bytes: Buffer;
  readonly #batch: Buffer;
  readonly #baseTimestamp: number;
  #left: number;
  #at: number;

  /** A caller that is done with the records before anything else is inflated may pass `inflateBriefly`. */
  constructor(batch: Buffer, inflateWith = inflate) {
    const compression = batchAttributes(batch) & Attribute.compression;
    const plain = compression === Compression.none;
    this.bytes = plain ? batch : inflateWith(compression, batch.subarray(BATCH_HEADER_BYTES));
    this.#at = plain ? BATCH_HEADER_BYTES : 0;
    this.#batch = batch;
    this.#baseTimestamp = readInt64(batch, BatchField.baseTimestamp);
    this.#left = batch.readInt32BE(BatchField.recordCount);
  }

  get offset(): number {
    return batchBaseOffset(this.#batch) + this.offsetDelta;
  }

  /** The time that a consumer sees. */
  get timestamp(): number {
    return batchAttributes(this.#batch) & Attribute.logAppendTime ? batchMaxTimestamp(this.#batch) : this.createTime;
  }

  get key(): Buffer | null {
    return this.#slice(this.keyStart, this.keySize);
  }

  get value(): Buffer | null {
    return this.#slice(this.valueStart, this.valueSize);
  }

  get end(): number {
    return this.#at;
  }

  /** The whole record as it is encoded. */
  get encoded(): Buffer {
    return this.bytes.subarray(this.start, this.#at);
  }

  get headers(): RecordHeader[] {
    return this.firstHeaders(Infinity).headers.map(({ key, value }) => ({ key: key.toString(), value }));
  }

  /** Up to `limit` headers, and how many there are. A record can have millions. */
  firstHeaders(limit: number): { headers: RawHeader[]; count: number } {
    const headers: RawHeader[] = [];
    const count = this.eachHeader((keyStart, keySize, valueStart, valueSize) => {
      if (headers.length >= limit) return;
      headers.push({ key: this.#slice(keyStart, keySize)!, value: this.#slice(valueStart, valueSize) });
    });
    return { headers, count };
  }

  get hasHeaders(): boolean {
    return varint(this.bytes, this.#headersStart, 32) > 0;
  }

  /** Shows where in `bytes` each header lies, and returns how many there are. */
  eachHeader(visit: HeaderVisitor): number {
    return this.#walkHeaders(this.#headersStart, visit);
  }

  /** Moves to the next record, or returns false after the last. */
  next(): boolean {
    if (this.#left <= 0) {
      if (this.#at !== this.bytes.length) throw invalid('the batch holds more than its record count says');
      return false;
    }
    this.#left--;
    const { bytes } = this;
    // Positions stay in local variables, which takes half the time of keeping them in a field.
    let at = (this.start = this.#at);
    const size = varint(bytes, at, 32);
    at += last.width;
    const end = at++ + size;
    if (end > bytes.length) throw invalid('it runs past the end of its batch');
    this.createTime = this.#baseTimestamp + varint(bytes, at, 64);
    this.offsetDelta = varint(bytes, (at += last.width), 32);
    const keySize = (this.keySize = varint(bytes, (at += last.width), 32));
    this.keyStart = at += last.width;
    if (keySize > 0) at += keySize;
    const valueSize = (this.valueSize = varint(bytes, at, 32));
    this.valueStart = at += last.width;
    if (valueSize > 0) at += valueSize;
    if (at < end && bytes[at] === 0) this.#at = at + 1;
    else this.#walkHeaders(at);
    if (this.#at !== end) throw invalid('its fields do not add up to its size');
    return true;
  }

  get #headersStart(): number {
    return this.valueStart + Math.max(this.valueSize, 0);
  }

  /** Returns how many there are. */
  #walkHeaders(at: number, visit?: HeaderVisitor): number {
    const { bytes } = this;
    const count = varint(bytes, at, 32);
    if (count < 0) throw invalid('its header count is negative');
    at += last.width;
    for (let index = 0; index < count; index++) {
      const keySize = varint(bytes, at, 32);
      if (keySize < 0) throw invalid('a header has no key');
      const keyStart = at + last.width;
      const valueSize = varint(bytes, (at = keyStart + keySize), 32);
      at += last.width;
      visit?.(keyStart, keySize, at, valueSize);
      if (valueSize > 0) at += valueSize;
    }
    this.#at = at;
    return count;
  }

  #slice(start: number, size: number): Buffer | null {
    return size < 0 ? null : this.bytes.subarray(start, start + size);
  }
}
