// The addon only deflates. Its decoder has no output limit, takes blocks that Java's consumer refuses, and frees its
// output only when the event loop turns, so one request could pile up gigabytes. Checking each block before handing
// it over would cost nearly as much as inflating it here.
import { lazyAddon, MAX_INFLATED_BYTES, tooLarge, type CompressionCodec } from './codec.ts';
import { inflateLz4Block } from './lz4-block.ts';
import { MAX_BLOCK_BYTES, OVERRUN_BYTES, scratch, SCRATCH_BYTES } from './scratch.ts';
import { xxhash32 } from './xxhash32.ts';

const addon = lazyAddon<typeof import('lz4-napi')>('lz4-napi');

const MAGIC = 0x184d2204;
const Flag = { version: 0x40, independent: 0x20, blockChecksum: 0x10, contentSize: 0x08, contentChecksum: 0x04 };
const OPTIONAL_FLAGS = Flag.blockChecksum | Flag.contentSize | Flag.contentChecksum;
const STORED_BLOCK = 0x80000000;
/** Output is copied out of the scratch once there is this much, which leaves room for any block. */
const PART_BYTES = SCRATCH_BYTES - MAX_BLOCK_BYTES - OVERRUN_BYTES;

function checksumOf(bytes: Buffer): number {
  return xxhash32(new DataView(bytes.buffer, bytes.byteOffset), 0, bytes.length);
}

class Frame {
  readonly #input: Buffer;
  readonly #flags: number;
  readonly #maxBlockBytes: number;
  readonly #contentSize: number | undefined;
  #at = 0;

  constructor(bytes: Buffer) {
    this.#input = bytes;
    if (this.#word() !== MAGIC) throw new Error('it is not an LZ4 frame');
    const descriptor = this.#take(2);
    this.#flags = bytes[descriptor]!;
    if (!(this.#flags & Flag.independent)) throw new Error('Kafka requires independent blocks, and these are linked');
    const sizeCode = bytes[descriptor + 1]!;
    if ((this.#flags & ~OPTIONAL_FLAGS) !== (Flag.version | Flag.independent) || (sizeCode & 0xcf) !== 0x40) {
      throw new Error('its frame has an unknown version or option');
    }
    this.#maxBlockBytes = 256 * 4 ** (sizeCode >>> 4);
    if (this.#flags & Flag.contentSize) this.#contentSize = this.#word() + this.#word() * 2 ** 32;
    const checksum = (checksumOf(bytes.subarray(descriptor, this.#at)) >>> 8) & 0xff;
    if (bytes[this.#take(1)] !== checksum) throw new Error('its header fails its checksum');
  }

  inflate(): Buffer {
    const content = this.#blocks();
    if ((this.#contentSize ?? content.length) !== content.length) throw new Error('its size is not as its header says');
    if (this.#flags & Flag.contentChecksum) this.#verify(content);
    // Java ignores such bytes and librdkafka does not, so consumers would disagree about the batch.
    if (this.#at !== this.#input.length) throw new Error('bytes follow its frame');
    return content;
  }

  #blocks(): Buffer {
    const parts: Buffer[] = [];
    let total = 0;
    let held = 0;
    let sawEmpty = false;
    for (let header = this.#word(); header !== 0; header = this.#word()) {
      const size = this.#block(header, held) - held;
      if (sawEmpty && size > 0) throw new Error("data follows an empty block, where Java's consumer would stop");
      sawEmpty ||= size === 0;
      if ((total += size) > MAX_INFLATED_BYTES) throw tooLarge();
      if ((held += size) < PART_BYTES) continue;
      parts.push(Buffer.from(scratch.subarray(0, held)));
      held = 0;
    }
    const last = scratch.subarray(0, held);
    return parts.length === 0 ? last : Buffer.concat([...parts, last]);
  }

  #block(header: number, put: number): number {
    const size = header & ~STORED_BLOCK;
    if (size > this.#maxBlockBytes) throw new Error('a block is larger than its header allows');
    const block = this.#input.subarray(this.#take(size), this.#at);
    if (this.#flags & Flag.blockChecksum) this.#verify(block);
    if (header >= STORED_BLOCK) return put + block.copy(scratch, put);
    return inflateLz4Block(block, put, put + this.#maxBlockBytes);
  }

  #verify(bytes: Buffer): void {
    if (this.#word() !== checksumOf(bytes)) throw new Error('it fails its checksum');
  }

  #word(): number {
    return this.#input.readUInt32LE(this.#take(4));
  }

  #take(size: number): number {
    if ((this.#at += size) > this.#input.length) throw new Error('it ends in the middle of its frame');
    return this.#at - size;
  }
}

export const lz4: CompressionCodec = {
  inflate: (bytes) => new Frame(bytes).inflate(),
  deflate: (bytes) => addon().compressFrameSync(bytes),
};
