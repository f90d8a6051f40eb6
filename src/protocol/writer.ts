import type { Writable } from 'node:stream';
import { writeBigInt64, writeInt64 } from './int64.ts';
import { NO_BYTES } from './reader.ts';
import { UUID_BYTES } from './uuid.ts';

export type Tag = [tag: number, write: (writer: Writer) => void];

/** Larger values are passed on by reference; smaller ones cost less to copy than to send apart. */
const COPY_BELOW_BYTES = 4096;
const MIN_SLAB_BYTES = 256;
const MAX_SLAB_BYTES = 64 * 1024;
/** Up to this length, a loop over ASCII text costs less than the two calls into Node that measure and write it. */
const SHORT_TEXT_LENGTH = 48;

function isShortAscii(text: string): boolean {
  if (text.length > SHORT_TEXT_LENGTH) return false;
  let bits = 0;
  for (let index = 0; index < text.length; index++) bits |= text.charCodeAt(index);
  return bits < 0x80;
}

function totalLength(buffers: readonly Buffer[]): number {
  let total = 0;
  for (const buffer of buffers) total += buffer.length;
  return total;
}

/** Writes Kafka's primitive types into a list of buffers. */
export class Writer {
  /** Whether lengths are varints and structs end in tagged fields. */
  flexible = false;
  /** The first error code that was written since this was last set to 0. */
  firstError = 0;
  readonly #chunks: Buffer[] = [];
  #chunkedBytes = 0;
  #slab = NO_BYTES;
  #start = 0;
  #at = 0;

  /** A small message that is as long as `expectedBytes` comes out in one piece, which costs less to send. */
  constructor(expectedBytes = 0) {
    if (expectedBytes > MIN_SLAB_BYTES && expectedBytes < COPY_BELOW_BYTES)
      this.#slab = Buffer.allocUnsafe(expectedBytes);
  }

  get sizeBytes(): number {
    return this.#chunkedBytes + this.#at - this.#start;
  }

  bool(value: boolean): void {
    this.int8(value ? 1 : 0);
  }

  int8(value: number): void {
    const at = this.#take(1);
    this.#slab[at] = value;
  }

  int16(value: number): void {
    const at = this.#take(2);
    this.#slab.writeInt16BE(value, at);
  }

  errorCode(code: number): void {
    this.firstError ||= code;
    this.int16(code);
  }

  int32(value: number): void {
    const at = this.#take(4);
    this.#slab.writeInt32BE(value, at);
  }

  int64(value: number): void {
    const at = this.#take(8);
    writeInt64(this.#slab, value, at);
  }

  float64(value: number): void {
    const at = this.#take(8);
    this.#slab.writeDoubleBE(value, at);
  }

  bigint(value: bigint): void {
    const at = this.#take(8);
    writeBigInt64(this.#slab, value, at);
  }

  uuid(value: string): void {
    const at = this.#take(UUID_BYTES);
    if (this.#slab.write(value, at, UUID_BYTES, 'base64url') !== UUID_BYTES) throw new TypeError(`bad id ${value}`);
  }

  string(value: string): void {
    const isShort = isShortAscii(value);
    const size = isShort ? value.length : Buffer.byteLength(value);
    if (size > 0x7fff) throw new RangeError(`a string of ${size} bytes is over the limit of 32767`);
    if (this.flexible) this.#varint(size + 1);
    else this.int16(size);
    const at = this.#take(size);
    const slab = this.#slab;
    if (!isShort) slab.write(value, at);
    else for (let index = 0; index < size; index++) slab[at + index] = value.charCodeAt(index);
  }

  bytes(value: Buffer): void {
    this.length(value.length);
    this.raw(value);
  }

  records(value: Buffer | readonly Buffer[]): void {
    if (Buffer.isBuffer(value)) return this.bytes(value);
    this.length(totalLength(value));
    for (const part of value) this.raw(part);
  }

  length(count: number): void {
    if (this.flexible) this.#varint(count + 1);
    else this.int32(count);
  }

  /** `width` is as in `Reader.takeNull`. A version that has no null gets an empty value. */
  null(width: 1 | 2 | 4, allowed = true): void {
    const length = allowed ? -1 : 0;
    if (width === 1) this.int8(-1);
    else if (width === 2 && !this.flexible) this.int16(length);
    else this.length(length);
  }

  tags(tags?: Tag[]): void {
    if (!this.flexible) return;
    this.#varint(tags?.length ?? 0);
    if (!tags) return;
    for (const [tag, write] of tags) {
      const field = new Writer();
      field.flexible = true;
      write(field);
      this.#varint(tag);
      this.#varint(field.sizeBytes);
      this.raw(field.toBuffer());
    }
  }

  raw(value: Buffer): void {
    if (value.length < COPY_BELOW_BYTES) {
      const at = this.#take(value.length);
      this.#slab.set(value, at);
    } else {
      this.#cut();
      this.#chunks.push(value);
      this.#chunkedBytes += value.length;
    }
  }

  /** Writes what `write` writes, preceded by its size. */
  sized(write: () => void): void {
    const at = this.#take(4);
    const slab = this.#slab;
    const before = this.sizeBytes;
    write();
    slab.writeInt32BE(this.sizeBytes - before, at);
  }

  toChunks(): Buffer[] {
    this.#cut();
    return this.#chunks;
  }

  toBuffer(): Buffer {
    const chunks = this.toChunks();
    return chunks.length === 1 ? chunks[0]! : Buffer.concat(chunks);
  }

  /** As `toBuffer`, and then starts afresh in what is left of its memory. */
  takeBuffer(): Buffer {
    const start = this.#start;
    if (this.#chunks.length === 0) return this.#slab.subarray(start, (this.#start = this.#at));
    const whole = this.toBuffer();
    this.#chunks.length = this.#chunkedBytes = 0;
    return whole;
  }

  /** Hands everything to a stream as one write. `onSent` is called once the stream has done with the memory. */
  sendTo(stream: Writable, onSent?: () => void): void {
    const chunks = this.toChunks();
    const last = chunks.pop();
    if (chunks.length === 0) return void stream.write(last, onSent);
    stream.cork();
    for (const chunk of chunks) stream.write(chunk);
    stream.write(last, onSent);
    stream.uncork();
  }

  #varint(value: number): void {
    for (; value > 0x7f; value >>>= 7) this.int8(value | 0x80);
    this.int8(value);
  }

  #cut(): void {
    if (this.#at === this.#start) return;
    this.#chunks.push(this.#slab.subarray(this.#start, this.#at));
    this.#chunkedBytes += this.#at - this.#start;
    this.#start = this.#at;
  }

  /** May replace the slab, so callers read `#slab` only afterwards. */
  #take(size: number): number {
    if (this.#at + size > this.#slab.length) {
      this.#cut();
      this.#slab = Buffer.allocUnsafe(Math.max(size, MIN_SLAB_BYTES, Math.min(this.#slab.length * 4, MAX_SLAB_BYTES)));
      this.#start = this.#at = 0;
    }
    const at = this.#at;
    this.#at = at + size;
    return at;
  }
}
