// The journal's bytes: a header block, then a ring of frames. docs/format.md describes them.
import {
  BATCH_HEADER_BYTES,
  BatchField,
  batchSize,
  computeBatchCrc,
  crcThrough,
  LARGE_BATCH_BYTES,
} from '../../protocol/batch.ts';
import { crc32c } from '../../protocol/crc32c.ts';
import { readInt64, writeInt64 } from '../../protocol/int64.ts';
import { UUID_BYTES } from '../../protocol/uuid.ts';
import { DISK_BLOCK_BYTES } from '../../system/disk.ts';

export const JOURNAL_VERSION = 1;
export const HEADER_BYTES = DISK_BLOCK_BYTES;
export const FRAME_HEADER_BYTES = 28;
/** A topic id and a partition, before each batch. */
export const ENTRY_HEADER_BYTES = UUID_BYTES + 4;

const MAGIC = 'VARVEJNL';
const HEADER_CRC_AT = 52;
const MAX_CAPACITY_BYTES = 256 * 1024 * 1024;

export interface JournalHeader {
  version: number;
  /** Seeds every checksum, and is drawn anew at each open, so that a frame from an earlier run never passes. */
  salt: number;
  /** Where this run's first frame goes. Positions only grow; a frame lies at its position modulo the capacity. */
  startPosition: number;
  capacityBytes: number;
  /** Whether the run stopped cleanly, which leaves no frames to look for. */
  closed: boolean;
  clusterId: string;
}

export function writeHeader(block: Buffer, header: JournalHeader): void {
  block.fill(0).write(MAGIC);
  block.writeUInt32BE(header.version, 8);
  block.writeUInt32BE(header.salt, 12);
  writeInt64(block, header.startPosition, 16);
  writeInt64(block, header.capacityBytes, 24);
  block.writeUInt32BE(Number(header.closed), 32);
  block.write(header.clusterId, 36, 'base64url');
  block.writeUInt32BE(crc32c(block.subarray(0, HEADER_CRC_AT)), HEADER_CRC_AT);
}

export function readHeader(block: Buffer): JournalHeader | undefined {
  if (block.toString('latin1', 0, MAGIC.length) !== MAGIC) return undefined;
  if (block.readUInt32BE(HEADER_CRC_AT) !== crc32c(block.subarray(0, HEADER_CRC_AT))) return undefined;
  const header = {
    version: block.readUInt32BE(8),
    salt: block.readUInt32BE(12),
    startPosition: readInt64(block, 16),
    capacityBytes: readInt64(block, 24),
    closed: block.readUInt32BE(32) === 1,
    clusterId: block.toString('base64url', 36, HEADER_CRC_AT),
  };
  // A ring of this size is about to be allocated.
  const { capacityBytes } = header;
  const isRing = capacityBytes > 0 && capacityBytes <= MAX_CAPACITY_BYTES && capacityBytes % DISK_BLOCK_BYTES === 0;
  return isRing || header.version > JOURNAL_VERSION ? header : undefined;
}

export interface Frame {
  position: number;
  /** Where the frame before it ended. That one was synced before this one was written. */
  previousEnd: number;
  /** With its header, without its padding. */
  sizeBytes: number;
}

function entriesCrc(bytes: Buffer, end: number, salt: number): number {
  let crc = salt;
  let from = FRAME_HEADER_BYTES;
  for (let at = from + ENTRY_HEADER_BYTES; at + LARGE_BATCH_BYTES <= end;) {
    const sizeBytes = batchSize(bytes, at);
    if (sizeBytes >= LARGE_BATCH_BYTES) [crc, from] = [crcThrough(crc, bytes, from, at), at + sizeBytes];
    at += sizeBytes + ENTRY_HEADER_BYTES;
  }
  return crc32c(bytes.subarray(from, end), crc);
}

/** `bytes` starts at the frame, whose entries are in place. */
export function writeFrameHeader(bytes: Buffer, frame: Frame, salt: number): void {
  writeInt64(bytes, frame.position, 4);
  writeInt64(bytes, frame.previousEnd, 12);
  bytes.writeUInt32BE(frame.sizeBytes, 20);
  bytes.writeUInt32BE(entriesCrc(bytes, frame.sizeBytes, salt), 24);
  bytes.writeUInt32BE(crc32c(bytes.subarray(4, FRAME_HEADER_BYTES), salt), 0);
}

export function readFrameHeader(bytes: Buffer, salt: number): Frame | undefined {
  if (bytes.readUInt32BE(0) !== crc32c(bytes.subarray(4, FRAME_HEADER_BYTES), salt)) return undefined;
  return { position: readInt64(bytes, 4), previousEnd: readInt64(bytes, 12), sizeBytes: bytes.readUInt32BE(20) };
}

/** Whether they pass the frame's checksum, and are batches that fill the frame and pass their own. */
export function entriesAreWhole(bytes: Buffer, { sizeBytes }: Frame, salt: number): boolean {
  if (sizeBytes > bytes.length) return false;
  if (bytes.readUInt32BE(24) !== crc32c(bytes.subarray(FRAME_HEADER_BYTES, sizeBytes), salt)) return false;
  let at = FRAME_HEADER_BYTES;
  while (at + ENTRY_HEADER_BYTES + BATCH_HEADER_BYTES <= sizeBytes) {
    const batchAt = at + ENTRY_HEADER_BYTES;
    at = batchAt + batchSize(bytes, batchAt);
    if (at < batchAt + BATCH_HEADER_BYTES || at > sizeBytes) return false;
    if (computeBatchCrc(bytes.subarray(batchAt, at)) !== bytes.readUInt32BE(batchAt + BatchField.crc)) return false;
  }
  return at === sizeBytes;
}

export function entryHeader(topicId: string, partition: number): Buffer {
  const header = Buffer.allocUnsafe(ENTRY_HEADER_BYTES);
  header.write(topicId, 'base64url');
  header.writeInt32BE(partition, UUID_BYTES);
  return header;
}

export interface Entry {
  topicId: string;
  partition: number;
  /** Where its batch starts in the ring. */
  batchAt: number;
}

export function* readEntries(ring: Buffer, frame: Frame): Generator<Entry> {
  const start = frame.position % ring.length;
  for (let at = start + FRAME_HEADER_BYTES; at < start + frame.sizeBytes;) {
    const batchAt = at + ENTRY_HEADER_BYTES;
    const topicId = ring.toString('base64url', at, at + UUID_BYTES);
    yield { topicId, partition: ring.readInt32BE(at + UUID_BYTES), batchAt };
    at = batchAt + batchSize(ring, batchAt);
  }
}

/** The first position at or after this one that lies at the start of the ring. */
export function lapStart(position: number, capacityBytes: number): number {
  return Math.ceil(position / capacityBytes) * capacityBytes;
}
