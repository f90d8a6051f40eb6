import { readInt64 } from './int64.ts';
import { UUID_BYTES } from './uuid.ts';

export const NO_BYTES: Buffer = Buffer.alloc(0);

/** The bytes are not a message of the stated type and version. */
export class MalformedError extends Error {}

/** Reads Kafka's primitive types. Every read is checked against the end of the message. */
export class Reader {
  /** Whether lengths are varints and structs end in tagged fields. */
  flexible = false;
  /** How many more array elements the message may hold. One byte on the wire can cost an object in memory. */
  elementsLeft = Infinity;
  /** How many elements one of an outermost array counts as. Each names something that has to be looked up. */
  outerWeight = 1;
  /** How much of the message has been read as views, which cost no memory. */
  viewedBytes = 0;
  readonly #bytes: Buffer;
  readonly #end: number;
  #at: number;

  constructor(bytes: Buffer, start = 0, end = bytes.length) {
    this.#bytes = bytes;
    this.#at = start;
    this.#end = end;
  }

  get remaining(): number {
    return this.#end - this.#at;
  }

  bool(): boolean {
    return this.int8() !== 0;
  }

  int8(): number {
    return this.#bytes.readInt8(this.#take(1));
  }

  int16(): number {
    return this.#bytes.readInt16BE(this.#take(2));
  }

  int32(): number {
    return this.#bytes.readInt32BE(this.#take(4));
  }

  int64(): number {
    return readInt64(this.#bytes, this.#take(8));
  }

  float64(): number {
    return this.#bytes.readDoubleBE(this.#take(8));
  }

  bigint(): bigint {
    const near = this.int64();
    return Number.isSafeInteger(near) ? BigInt(near) : this.#bytes.readBigInt64BE(this.#at - 8);
  }

  uuid(): string {
    return this.#bytes.toString('base64url', this.#take(UUID_BYTES), this.#at);
  }

  string(): string {
    const size = this.flexible ? this.#varint() - 1 : this.int16();
    if (size > 0x7fff) throw new MalformedError(`a string of ${size} bytes is over the limit of 32767`);
    const text = this.#bytes.toString('utf8', this.#take(size), this.#at);
    // Each byte that is not UTF-8 becomes three, and a reply may have to quote the string.
    if (3 * size > 0x7fff && Buffer.byteLength(text) > 0x7fff) throw new MalformedError('a long string is not UTF-8');
    return text;
  }

  /** A copy, safe to keep. */
  bytes(): Buffer {
    return Buffer.from(this.#view());
  }

  /** A copy of all that is left. */
  rest(): Buffer {
    return Buffer.from(this.#bytes.subarray(this.#take(this.remaining), this.#at));
  }

  /** A view of the message's own memory. */
  records(): Buffer {
    const view = this.#view();
    this.viewedBytes += view.length;
    return view;
  }

  array<T>(readOne: (reader: Reader, version: number) => T, version: number): T[] {
    const count = this.#length();
    if (count < 0 || count > this.remaining) throw new MalformedError(`an array claims ${count} elements`);
    const weight = this.outerWeight;
    if ((this.elementsLeft -= count * weight) < 0)
      throw new MalformedError('the message holds too many array elements');
    const items: T[] = [];
    this.outerWeight = 1;
    for (let i = 0; i < count; i++) items.push(readOne(this, version));
    this.outerWeight = weight;
    return items;
  }

  /** Consumes a null if one is next. `width` is the size of the length (1 for a struct's marker) in old versions. */
  takeNull(width: 1 | 2 | 4): boolean {
    const start = this.#at;
    const isNull = this.flexible && width > 1 ? this.#varint() === 0 : this.#bytes.readInt8(this.#take(width)) < 0;
    if (!isNull) this.#at = start;
    return isNull;
  }

  /** Consumes an empty list of tagged fields, so that the usual case makes no closure. */
  hasTags(): boolean {
    if (!this.flexible) return false;
    if (this.int8() === 0) return false;
    this.#at--;
    return true;
  }

  tags(readOne?: (tag: number, reader: Reader) => void): void {
    for (let count = this.#varint(); count > 0; count--) {
      const tag = this.#varint();
      const start = this.#take(this.#varint());
      if (!readOne) continue;
      const field = new Reader(this.#bytes, start, this.#at);
      field.flexible = true;
      field.elementsLeft = this.elementsLeft;
      readOne(tag, field);
      this.elementsLeft = field.elementsLeft;
    }
  }

  #view(): Buffer {
    return this.#bytes.subarray(this.#take(this.#length()), this.#at);
  }

  #length(): number {
    return this.flexible ? this.#varint() - 1 : this.int32();
  }

  #varint(): number {
    let value = 0;
    for (let shift = 0; shift < 35; shift += 7) {
      const byte = this.#bytes[this.#take(1)]!;
      value |= (byte & 0x7f) << shift;
      if (byte < 0x80) return value >>> 0;
    }
    throw new MalformedError('a varint runs past five bytes');
  }

  #take(size: number): number {
    const at = this.#at;
    if (size < 0) throw new MalformedError('a field that cannot be null has a negative length');
    if (size > this.#end - at) throw new MalformedError(`a field of ${size} bytes runs past the end of the message`);
    this.#at = at + size;
    return at;
  }
}
