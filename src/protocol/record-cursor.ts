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

function invalid(reason: string): KafkaError {
  return new KafkaError(ErrorCode.INVALID_RECORD, `Invalid record: ${reason}.`);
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
    this.#at = this.valueStart + Math.max(this.valueSize, 0);
    return { headers, count: this.#walkHeaders(headers, limit) };
  }

  /** Moves to the next record, or returns false after the last. */
  next(): boolean {
    if (this.#left <= 0) {
      if (this.#at !== this.bytes.length) throw invalid('the batch holds more than its record count says');
      return false;
    }
    this.#left--;
    this.start = this.#at;
    const size = this.#varint();
    const end = this.#at++ + size;
    if (end > this.bytes.length) throw invalid('it runs past the end of its batch');
    this.createTime = this.#baseTimestamp + this.#varint(64);
    this.offsetDelta = this.#varint();
    this.keySize = this.#varint();
    this.keyStart = this.#skip(this.keySize);
    this.valueSize = this.#varint();
    this.valueStart = this.#skip(this.valueSize);
    this.#walkHeaders();
    if (this.#at !== end) throw invalid('its fields do not add up to its size');
    return true;
  }

  #walkHeaders(into?: RawHeader[], limit = 0): number {
    const count = this.#varint();
    if (count < 0) throw invalid('its header count is negative');
    for (let index = 0; index < count; index++) {
      const keySize = this.#varint();
      if (keySize < 0) throw invalid('a header has no key');
      const keyStart = this.#skip(keySize);
      const valueSize = this.#varint();
      const valueStart = this.#skip(valueSize);
      if (index < limit)
        into!.push({ key: this.#slice(keyStart, keySize)!, value: this.#slice(valueStart, valueSize) });
    }
    return count;
  }

  #slice(start: number, size: number): Buffer | null {
    return size < 0 ? null : this.bytes.subarray(start, start + size);
  }

  #skip(size: number): number {
    const start = this.#at;
    if (size > 0) this.#at = start + size;
    return start;
  }

  /** A zigzag varint. Those of one and two bytes, nearly all, stay in integer arithmetic. */
  #varint(bits = 32): number {
    const bytes = this.bytes;
    const at = this.#at;
    if (at + 1 < bytes.length) {
      const first = bytes[at]!;
      if (first < 0x80) {
        this.#at = at + 1;
        return (first >>> 1) ^ -(first & 1);
      }
      const second = bytes[at + 1]!;
      if (second < 0x80) {
        this.#at = at + 2;
        return (((first & 0x7f) | (second << 7)) >>> 1) ^ -(first & 1);
      }
    }
    return this.#longVarint(bits);
  }

  #longVarint(bits: number): number {
    const first = this.bytes[this.#at] ?? 0;
    let half = 0;
    for (let scale = 0.5; this.#at < this.bytes.length; bits -= 7, scale *= 128) {
      const byte = this.bytes[this.#at++]!;
      // Java's consumer would fail on a longer one, or read another number.
      if (bits < 7 && byte >>> bits !== 0) throw invalid('a number is too large for its field');
      half += Math.floor((byte & 0x7f) * scale);
      if (byte < 0x80) return first & 1 ? -half - 1 : half;
    }
    throw invalid('it ends in the middle of a field');
  }
}
