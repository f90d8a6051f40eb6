// Snappy comes as one raw block (librdkafka, sarama) or as blocks in xerial's framing (Java).
import { lazyAddon, MAX_INFLATED_BYTES, tooLarge, type CompressionCodec } from './codec.ts';
import { MAX_BLOCK_BYTES, scratch } from './scratch.ts';
import { inflateSnappyBlock } from './snappy-block.ts';

const addon = lazyAddon<typeof import('snappy')>('snappy');

/** The magic, then the framing's version and the oldest version that can read it. */
const XERIAL_HEADER = Buffer.from('\x82SNAPPY\0\0\0\0\x01\0\0\0\x01', 'latin1');
const XERIAL_MAGIC_BYTES = 8;
const XERIAL_BLOCK_BYTES = 32 * 1024;
/** The densest element copies 64 bytes and takes three. */
const MAX_RATIO = 22;
// Memory that the addon owns is freed only when the event loop turns, so one request could pile up gigabytes.
const IN_NODE_MEMORY = { copyOutputData: true };

/** Returns the size that a block claims, once it is known to be safe to allocate. */
function inflatedSize(block: Buffer): number {
  let size = 0;
  for (let at = 0; at < 5 && at < block.length; at++) {
    size += (block[at]! & 0x7f) * 128 ** at;
    if (block[at]! >= 0x80) continue;
    if (size > MAX_INFLATED_BYTES) throw tooLarge();
    if (size <= block.length * MAX_RATIO) return size;
    break;
  }
  throw new Error('a block does not start with its size');
}

/** The addon allocates for each block, which costs more than inflating it. So it gets only those that do not fit. */
function inflateBlock(block: Buffer, output: Buffer, put: number): number {
  const size = inflatedSize(block);
  if (Math.max(size, block.length) > MAX_BLOCK_BYTES) {
    return (addon().uncompressSync(block, IN_NODE_MEMORY) as Buffer).copy(output, put);
  }
  const elements = block.subarray(block.findIndex((byte) => byte < 0x80) + 1);
  const start = output === scratch ? put : 0;
  inflateSnappyBlock(elements, start, start + size);
  return output === scratch ? size : scratch.copy(output, put, 0, size);
}

function* blocksOf(bytes: Buffer): Generator<Buffer, void, void> {
  const isFramed =
    bytes.length >= XERIAL_HEADER.length &&
    XERIAL_HEADER.compare(bytes, 0, XERIAL_MAGIC_BYTES, 0, XERIAL_MAGIC_BYTES) === 0;
  if (!isFramed) return yield bytes;
  if (bytes.readInt32BE(XERIAL_MAGIC_BYTES) < 1) throw new Error('its framing has no valid version');
  for (let at = XERIAL_HEADER.length; at < bytes.length;) {
    const end = at + 4 > bytes.length ? Infinity : at + 4 + bytes.readUInt32BE(at);
    if (end > bytes.length) throw new Error('it ends in the middle of a block');
    yield bytes.subarray(at + 4, end);
    at = end;
  }
}

export const snappy: CompressionCodec = {
  inflate(bytes) {
    let size = 0;
    for (const block of blocksOf(bytes)) size += inflatedSize(block);
    if (size > MAX_INFLATED_BYTES) throw tooLarge();
    const output = size <= MAX_BLOCK_BYTES ? scratch : Buffer.allocUnsafe(size);
    let put = 0;
    for (const block of blocksOf(bytes)) put += inflateBlock(block, output, put);
    return output.subarray(0, size);
  },

  deflate(bytes) {
    const parts: Buffer[] = [XERIAL_HEADER];
    for (let at = 0; at < bytes.length; at += XERIAL_BLOCK_BYTES) {
      const block = addon().compressSync(bytes.subarray(at, at + XERIAL_BLOCK_BYTES), IN_NODE_MEMORY);
      const size = Buffer.allocUnsafe(4);
      size.writeUInt32BE(block.length);
      parts.push(size, block);
    }
    return Buffer.concat(parts);
  },
};
