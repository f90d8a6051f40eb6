// A segment's bytes: for each extent its blocks and index, then a directory and a footer. docs/format.md describes them.
import type { Extent, PartitionId } from '../../catalog/rows.ts';
import { crc32c } from '../../protocol/crc32c.ts';
import { readInt64, writeInt64 } from '../../protocol/int64.ts';
import { VarveError } from '../../system/errors.ts';

export const SEGMENT_VERSION = 1;
export const CHECKSUM_BYTES = 4;
export const FOOTER_BYTES = 24;

const MAGIC = 'VARVESEG';
const INDEX_ENTRY_BYTES = 24;
const DIRECTORY_ENTRY_BYTES = 60;

/** Whole batches of one partition, followed by a checksum. */
export interface Block {
  baseOffset: number;
  maxTimestamp: number;
  position: number;
  /** With the checksum. */
  sizeBytes: number;
}

export function segmentName(id: number): string {
  return String(id).padStart(12, '0');
}

const identity = Buffer.alloc(28);

/** A checksum starts from whose bytes it covers, so that good bytes from the wrong place fail too. */
export function checksumSeed({ topicId, partition }: PartitionId, baseOffset: number): number {
  identity.write(topicId, 'base64url');
  identity.writeInt32BE(partition, 16);
  writeInt64(identity, baseOffset, 20);
  return crc32c(identity);
}

/** Fills in the last four bytes. */
function withChecksum(bytes: Buffer, seed: number): Buffer {
  bytes.writeUInt32BE(crc32c(bytes.subarray(0, -CHECKSUM_BYTES), seed), bytes.length - CHECKSUM_BYTES);
  return bytes;
}

/** Returns the bytes before the checksum, if it holds. */
function checked(bytes: Buffer, seed: number, describe: () => string): Buffer {
  const content = bytes.subarray(0, -CHECKSUM_BYTES);
  if (bytes.length >= CHECKSUM_BYTES && crc32c(content, seed) === bytes.readUInt32BE(content.length)) return content;
  throw new VarveError('damaged', `${describe()} fails its checksum.`);
}

export function decodeBlock(bytes: Buffer, extent: Extent, block: Block): Buffer {
  const describe = (): string => `The block at byte ${block.position} of segment ${extent.segmentId}`;
  return checked(bytes, checksumSeed(extent, block.baseOffset), describe);
}

export function encodeIndex(id: PartitionId, blocks: Block[]): Buffer {
  const bytes = Buffer.allocUnsafe(blocks.length * INDEX_ENTRY_BYTES + CHECKSUM_BYTES);
  blocks.forEach((block, index) => {
    const at = index * INDEX_ENTRY_BYTES;
    writeInt64(bytes, block.baseOffset, at);
    writeInt64(bytes, block.maxTimestamp, at + 8);
    bytes.writeUInt32BE(block.position, at + 16);
    bytes.writeUInt32BE(block.sizeBytes, at + 20);
  });
  return withChecksum(bytes, checksumSeed(id, blocks[0]!.baseOffset));
}

function entries<T>(bytes: Buffer, entryBytes: number, read: (at: number) => T): T[] {
  return Array.from({ length: bytes.length / entryBytes }, (_, index) => read(index * entryBytes));
}

export function decodeIndex(stored: Buffer, extent: Extent): Block[] {
  const describe = (): string => `The index at byte ${extent.indexPosition} of segment ${extent.segmentId}`;
  const bytes = checked(stored, checksumSeed(extent, extent.baseOffset), describe);
  if (bytes.length === 0 || bytes.length % INDEX_ENTRY_BYTES !== 0) {
    throw new VarveError('damaged', `${describe()} lists no whole blocks.`);
  }
  return entries(bytes, INDEX_ENTRY_BYTES, (at) => ({
    baseOffset: readInt64(bytes, at),
    maxTimestamp: readInt64(bytes, at + 8),
    position: bytes.readUInt32BE(at + 16),
    sizeBytes: bytes.readUInt32BE(at + 20),
  }));
}

/** The directory and the footer, by which a segment describes itself without the catalog. */
export function encodeTrailer(segmentId: number, extents: Extent[]): Buffer {
  const footerAt = extents.length * DIRECTORY_ENTRY_BYTES;
  const bytes = Buffer.allocUnsafe(footerAt + FOOTER_BYTES);
  extents.forEach((extent, index) => {
    const at = index * DIRECTORY_ENTRY_BYTES;
    bytes.write(extent.topicId, at, 'base64url');
    bytes.writeInt32BE(extent.partition, at + 16);
    writeInt64(bytes, extent.baseOffset, at + 20);
    writeInt64(bytes, extent.endOffset, at + 28);
    writeInt64(bytes, extent.maxTimestamp, at + 36);
    bytes.writeUInt32BE(extent.position, at + 44);
    bytes.writeUInt32BE(extent.sizeBytes, at + 48);
    bytes.writeUInt32BE(extent.indexPosition, at + 52);
    bytes.writeUInt32BE(extent.indexBytes, at + 56);
  });
  bytes.writeUInt32BE(extents.length, footerAt);
  bytes.writeUInt32BE(segmentId % 2 ** 32, footerAt + 4);
  bytes.writeUInt32BE(SEGMENT_VERSION, footerAt + 8);
  bytes.write(MAGIC, footerAt + 12);
  return withChecksum(bytes, 0);
}

/** A trailer that would pass with a known version in its footer is damaged there, and not newer. */
function refuseNewer(stored: Buffer, segmentId: number): void {
  const footerAt = stored.length - FOOTER_BYTES;
  const version = stored.readUInt32BE(footerAt + 8);
  if (version <= SEGMENT_VERSION || stored.toString('latin1', footerAt + 12, footerAt + 20) !== MAGIC) return;
  const asKnown = Buffer.from(stored);
  asKnown.writeUInt32BE(SEGMENT_VERSION, footerAt + 8);
  if (withChecksum(asKnown, 0).subarray(-CHECKSUM_BYTES).equals(stored.subarray(-CHECKSUM_BYTES))) return;
  const message = `Segment ${segmentId} has format ${version}, and this Varve reads up to ${SEGMENT_VERSION}.`;
  throw new VarveError('usage', `${message} Run a newer Varve.`);
}

/** Fails as `damaged`, or as `usage` if the segment's format is newer than this build. */
export async function readDirectory(
  read: (position: number, sizeBytes: number) => Promise<Buffer>,
  segmentId: number,
  fileBytes: number,
): Promise<Extent[]> {
  if (fileBytes < FOOTER_BYTES) throw new VarveError('damaged', `Segment ${segmentId} is cut short.`);
  const count = (await read(fileBytes - FOOTER_BYTES, FOOTER_BYTES)).readUInt32BE(0);
  const claimedBytes = count * DIRECTORY_ENTRY_BYTES + FOOTER_BYTES;
  const trailerBytes = claimedBytes <= fileBytes ? claimedBytes : FOOTER_BYTES;
  return decodeTrailer(await read(fileBytes - trailerBytes, trailerBytes), segmentId);
}

function decodeTrailer(stored: Buffer, segmentId: number): Extent[] {
  refuseNewer(stored, segmentId);
  checked(stored, 0, () => `The directory of segment ${segmentId}`);
  const bytes = stored.subarray(0, -FOOTER_BYTES);
  if (stored.readUInt32BE(bytes.length + 4) !== segmentId % 2 ** 32) {
    throw new VarveError('damaged', `The file of segment ${segmentId} holds another segment.`);
  }
  return entries(bytes, DIRECTORY_ENTRY_BYTES, (at) => ({
    topicId: bytes.toString('base64url', at, at + 16),
    partition: bytes.readInt32BE(at + 16),
    baseOffset: readInt64(bytes, at + 20),
    endOffset: readInt64(bytes, at + 28),
    maxTimestamp: readInt64(bytes, at + 36),
    segmentId,
    position: bytes.readUInt32BE(at + 44),
    sizeBytes: bytes.readUInt32BE(at + 48),
    indexPosition: bytes.readUInt32BE(at + 52),
    indexBytes: bytes.readUInt32BE(at + 56),
  }));
}
