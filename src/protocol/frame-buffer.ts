import { borrow, borrowedBytes, giveBack } from '../system/buffer-pool.ts';
import { MalformedError } from './reader.ts';

const SIZE_BYTES = 4;
/** The first two bytes of one. */
const TLS_HANDSHAKE = 0x1603;
export const MAX_READ_BYTES = 128 * 1024;
/** Less room than this is not worth a read of its own, unless it ends a frame. */
const MIN_ROOM_BYTES = 16 * 1024;

// Reads on one thread never overlap, so every connection without room of its own reads into the same memory.
const shared: Buffer = Buffer.allocUnsafeSlow(MAX_READ_BYTES);

/**
 * Cuts a socket's bytes into size-prefixed frames. Given room, the socket reads straight into place, so a large frame
 * is never reassembled. A frame's memory is reused after the next call to `space()` or `trim()`.
 */
export class FrameBuffer {
  bytes = shared;
  maxFrameBytes: number;
  #start = 0;
  #end = 0;
  /** Whether the next read goes to the shared memory, and must be copied from there. */
  #appends = false;

  constructor(maxFrameBytes: number) {
    this.maxFrameBytes = maxFrameBytes;
  }

  /** Where in `bytes` the next frame's content starts. */
  get frameStart(): number {
    return this.#start + SIZE_BYTES;
  }

  /** Where in `bytes` that which has arrived ends. */
  get receivedEnd(): number {
    return this.#end;
  }

  /** What has arrived and is not consumed. */
  get heldBytes(): number {
    return this.#end - this.#start;
  }

  /** The memory that it has to itself. */
  get ownBytes(): number {
    return this.bytes === shared ? 0 : this.bytes.length;
  }

  /** What the next frame claims to need. Stopping just past the size that follows lets that frame be read into place. */
  get wholeBytes(): number {
    const claimed = this.heldBytes < SIZE_BYTES ? 0 : this.bytes.readInt32BE(this.#start);
    return Math.max(0, Math.min(claimed, this.maxFrameBytes)) + 2 * SIZE_BYTES;
  }

  /** Where the next frame ends, or -1 while it is incomplete. */
  frameEnd(): number {
    if (this.#end - this.#start < SIZE_BYTES) return -1;
    const size = this.bytes.readInt32BE(this.#start);
    if (size < 0 || size > this.maxFrameBytes) {
      if (size >> 16 === TLS_HANDSHAKE) throw new MalformedError('it began TLS on a plaintext port. Turn its TLS off');
      throw new MalformedError(`a frame claims ${size} bytes, and the limit is ${this.maxFrameBytes}`);
    }
    return this.frameStart + size <= this.#end ? this.frameStart + size : -1;
  }

  consume(frameEnd: number): void {
    this.#start = frameEnd;
  }

  received(sizeBytes: number): void {
    if (this.#appends && this.bytes !== shared) {
      if (this.#end + sizeBytes > this.bytes.length) this.#fit(this.heldBytes + sizeBytes);
      shared.copy(this.bytes, this.#end, 0, sizeBytes);
    }
    this.#end += sizeBytes;
  }

  /**
   * The memory for the next read. Call it after every read, before any other socket reads. It takes up to `aheadBytes`
   * for a frame that has not arrived yet. Otherwise memory follows the bytes, at most `readBytes` at a time.
   */
  space(aheadBytes = Infinity, readBytes = MAX_READ_BYTES): Buffer {
    const held = this.heldBytes;
    const wanted = Math.max(MAX_READ_BYTES, this.wholeBytes);
    const needed = Math.min(wanted, held + MIN_ROOM_BYTES);
    // A frame that is whole is consumed between reads, and its memory must then be free to go.
    this.#appends = held === 0 || held + SIZE_BYTES >= this.wholeBytes || Math.min(wanted, aheadBytes) < needed;
    if (this.#appends) {
      this.trim(aheadBytes);
      return readBytes < MAX_READ_BYTES ? shared.subarray(0, readBytes) : shared;
    }
    const fits = this.ownBytes >= needed && this.ownBytes <= borrowedBytes(aheadBytes);
    this.#fit(fits ? needed : Math.min(wanted, aheadBytes), !fits);
    return this.bytes.subarray(held, Math.min(wanted, this.bytes.length));
  }

  /** Gives back what it does not need beyond `keptBytes`, unless a read is to go there. */
  trim(keptBytes = 0): void {
    if (!this.#appends) return;
    const held = this.heldBytes;
    if (held === 0) return this.#replace(shared);
    if (this.bytes === shared || this.bytes.length > Math.max(keptBytes, 2 * held)) this.#fit(held, true);
  }

  /** Drops all that it holds, once nothing more can be read. */
  release(): void {
    this.#start = this.#end;
    this.#replace(shared);
  }

  /** Moves what it holds to the start of memory of its own that has this size. */
  #fit(sizeBytes: number, isNew = sizeBytes > this.bytes.length): void {
    if (isNew) return this.#replace(borrow(sizeBytes));
    if (this.#start > 0) this.bytes.copyWithin(0, this.#start, this.#end);
    this.#end -= this.#start;
    this.#start = 0;
  }

  #replace(bytes: Buffer): void {
    if (this.#end > this.#start) this.bytes.copy(bytes, 0, this.#start, this.#end);
    if (this.bytes !== shared) giveBack(this.bytes);
    this.bytes = bytes;
    this.#end -= this.#start;
    this.#start = 0;
  }
}
