import { borrow, giveBack } from '../system/buffer-pool.ts';
import { MalformedError } from './reader.ts';

const SIZE_BYTES = 4;
const MIN_BUFFER_BYTES = 128 * 1024;

// Reads on one thread never overlap, so every connection with nothing left over reads into the same memory.
const shared: Buffer = Buffer.allocUnsafeSlow(MIN_BUFFER_BYTES);

/**
 * Cuts a socket's bytes into size-prefixed frames. The socket reads straight into `space()`, so a large frame is
 * never reassembled. A frame's memory is reused after the next call to `space()`.
 */
export class FrameBuffer {
  bytes = shared;
  readonly #maxFrameBytes: number;
  #start = 0;
  #end = 0;

  constructor(maxFrameBytes: number) {
    this.#maxFrameBytes = maxFrameBytes;
  }

  /** Where in `bytes` the next frame's content starts. */
  get frameStart(): number {
    return this.#start + SIZE_BYTES;
  }

  /** Where the next frame ends, or -1 while it is incomplete. */
  frameEnd(): number {
    if (this.#end - this.#start < SIZE_BYTES) return -1;
    const size = this.bytes.readInt32BE(this.#start);
    if (size < 0 || size > this.#maxFrameBytes) {
      throw new MalformedError(`a frame claims ${size} bytes, and the limit is ${this.#maxFrameBytes}`);
    }
    return this.frameStart + size <= this.#end ? this.frameStart + size : -1;
  }

  consume(frameEnd: number): void {
    this.#start = frameEnd;
  }

  received(sizeBytes: number): void {
    this.#end += sizeBytes;
  }

  /** The memory for the next read. Call it after every read, before any other socket reads. */
  space(): Buffer {
    const held = this.#end - this.#start;
    if (held === 0) {
      if (this.bytes !== shared) giveBack(this.bytes);
      this.#start = this.#end = 0;
      return (this.bytes = shared);
    }
    const claimed = held < SIZE_BYTES ? 0 : Math.min(this.bytes.readInt32BE(this.#start), this.#maxFrameBytes);
    // Stopping just past the next frame's size lets that frame, too, be read into place.
    const frameBytes = claimed + 2 * SIZE_BYTES;
    const wanted = Math.max(MIN_BUFFER_BYTES, frameBytes > held ? frameBytes : held + SIZE_BYTES);
    if (this.bytes === shared || wanted > this.bytes.length) {
      const own = borrow(wanted);
      this.bytes.copy(own, 0, this.#start, this.#end);
      if (this.bytes !== shared) giveBack(this.bytes);
      this.bytes = own;
    } else if (this.#start > 0) {
      this.bytes.copyWithin(0, this.#start, this.#end);
    }
    this.#start = 0;
    this.#end = held;
    return this.bytes.subarray(held, wanted);
  }
}
