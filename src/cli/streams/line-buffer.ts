const WRITE_BYTES = 256 * 1024;
/** From this size on a call into Node is quicker than a loop. */
const NATIVE_COPY_BYTES = 256;
const ZERO = 0x30;

/** Fixed ASCII text, ready to be written a word at a time. */
export interface Literal {
  words: Int32Array;
  length: number;
}

export function literal(text: string): Literal {
  const bytes = Buffer.from(text.padEnd(4 * Math.ceil(text.length / 4)));
  return {
    words: Int32Array.from({ length: bytes.length / 4 }, (_, i) => bytes.readInt32LE(4 * i)),
    length: text.length,
  };
}

/** Output that is put together without a string or a view for each record. A caller reserves room first. */
export class LineBuffer {
  bytes!: Buffer;
  view!: DataView;
  at = 0;

  constructor() {
    this.#replace(2 * WRITE_BYTES);
  }

  get isFull(): boolean {
    return this.at >= WRITE_BYTES;
  }

  reserve(sizeBytes: number): void {
    if (this.at + sizeBytes <= this.bytes.length) return;
    const former = this.bytes;
    this.#replace(Math.max(this.at + sizeBytes, 2 * former.length));
    former.copy(this.bytes, 0, 0, this.at);
  }

  /** What it holds. That stays as it is until more is added. */
  take(): Buffer {
    const held = this.bytes.subarray(0, this.at);
    this.at = 0;
    return held;
  }

  byte(code: number): void {
    this.bytes[this.at++] = code;
  }

  /** It needs three bytes of room past its end. */
  put({ words, length }: Literal): void {
    const { view, at } = this;
    for (let i = 0; i < words.length; i++) view.setInt32(at + 4 * i, words[i]!, true);
    this.at = at + length;
  }

  text(ascii: string): void {
    this.at += this.bytes.write(ascii, this.at, 'latin1');
  }

  /** `view` is of `source`. */
  copy(source: Buffer, view: DataView, start: number, sizeBytes: number): void {
    const { bytes, view: target, at } = this;
    this.at = at + sizeBytes;
    if (sizeBytes >= NATIVE_COPY_BYTES) return void source.copy(bytes, at, start, start + sizeBytes);
    let done = 0;
    for (; done + 4 <= sizeBytes; done += 4) target.setInt32(at + done, view.getInt32(start + done, true), true);
    for (; done < sizeBytes; done++) bytes[at + done] = source[start + done]!;
  }

  /** A whole number that is not negative. */
  number(value: number): void {
    if (value >= 1e9) {
      this.number(Math.floor(value / 1e9));
      return this.digits(value % 1e9, 9);
    }
    let count = 1;
    for (let limit = 10; value >= limit; limit *= 10) count++;
    this.digits(value, count);
  }

  /** With leading zeros, and up to nine of them. */
  digits(value: number, count: number): void {
    const { bytes, at } = this;
    for (let rest = value | 0, i = at + count - 1; i >= at; i--) {
      const tens = (rest / 10) | 0;
      bytes[i] = ZERO + rest - 10 * tens;
      rest = tens;
    }
    this.at = at + count;
  }

  #replace(sizeBytes: number): void {
    this.bytes = Buffer.allocUnsafeSlow(sizeBytes);
    this.view = new DataView(this.bytes.buffer);
  }
}
