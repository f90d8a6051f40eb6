// Reads whatever frames a journal still has, also past damage and without its header.
import { crc32c } from '../protocol/crc32c.ts';
import { readInt64 } from '../protocol/int64.ts';
import { entriesAreWhole, FRAME_HEADER_BYTES, HEADER_BYTES, JOURNAL_VERSION } from '../storage/journal/format.ts';
import { readFrameHeader, readHeader, type Frame, type JournalHeader } from '../storage/journal/format.ts';
import { JOURNAL_CAPACITY_BYTES } from '../storage/journal/journal-file.ts';
import { fileRange, fileSize, readSalvaging } from '../storage/segment/segment-bytes.ts';
import { alignUp, DISK_BLOCK_BYTES } from '../system/disk.ts';
import { VarveError } from '../system/errors.ts';

/** That of CRC32C, with its bits reversed. */
const POLYNOMIAL = 0x82f63b78;

export interface FoundFrame extends Frame {
  isWhole: boolean;
}

export interface JournalRemains {
  /** Nothing if it is damaged, or the file is missing. */
  header: JournalHeader | undefined;
  ring: Buffer;
  /** Those of the last run that the ring still has, by position. The sealed ones are among them. */
  frames: FoundFrame[];
  /** What is wrong with the file as a whole. */
  problem?: string;
}

export function frameEnd({ position, sizeBytes }: Frame): number {
  return position + alignUp(sizeBytes);
}

/** Runs the checksum of a frame's header backwards, to the salt that seeded it. */
function saltOf(bytes: Buffer): number {
  let state = ~bytes.readUInt32BE(0);
  for (let at = FRAME_HEADER_BYTES - 1; at >= 4; at--) {
    for (let bit = 0; bit < 8; bit++) state = state < 0 ? ((state ^ POLYNOMIAL) << 1) | 1 : state << 1;
    state ^= bytes[at]!;
  }
  return ~state >>> 0;
}

/** The places that claim to hold a frame which belongs there. */
function* starts(ring: Buffer): Generator<Buffer> {
  for (let at = 0; at < ring.length; at += DISK_BLOCK_BYTES) {
    const sizeBytes = ring.readUInt32BE(at + 20);
    const fits = sizeBytes >= FRAME_HEADER_BYTES && at + sizeBytes <= ring.length;
    if (fits && readInt64(ring, at + 4) % ring.length === at) yield ring.subarray(at, at + sizeBytes);
  }
}

/** That of the newest frame whose entries bear it out. */
function recoverSalt(ring: Buffer): number | undefined {
  const newestFirst = [...starts(ring)].sort((a, b) => readInt64(b, 4) - readInt64(a, 4));
  const sound = newestFirst.find(
    (each) => crc32c(each.subarray(FRAME_HEADER_BYTES), saltOf(each)) === each.readUInt32BE(24),
  );
  return sound && saltOf(sound);
}

function framesOf(ring: Buffer, salt: number | undefined): FoundFrame[] {
  if (salt === undefined) return [];
  const frames: FoundFrame[] = [];
  for (const bytes of starts(ring)) {
    const frame = readFrameHeader(bytes, salt);
    if (frame) frames.push({ ...frame, isWhole: entriesAreWhole(bytes, frame, salt) });
  }
  frames.sort((a, b) => a.position - b.position);
  // What lies before this may be written over in part.
  const oldest = frames.length > 0 ? frameEnd(frames.at(-1)!) - ring.length : 0;
  return frames.filter(({ position }) => position >= oldest);
}

export async function readJournal(path: string): Promise<JournalRemains> {
  const fileBytes = await fileSize(path);
  const nothing = { ring: Buffer.alloc(DISK_BLOCK_BYTES), frames: [] };
  if (fileBytes === undefined) return { ...nothing, header: undefined, problem: 'is missing' };
  const header = readHeader(await fileRange(path)(0, HEADER_BYTES));
  if (header && header.version > JOURNAL_VERSION) {
    const message = `${path} has format ${header.version}, and this Varve reads up to ${JOURNAL_VERSION}.`;
    throw new VarveError('usage', `${message} Run a newer Varve.`);
  }
  if (header?.closed) return { ...nothing, header };
  const likelyBytes = Math.min(alignUp(Math.max(fileBytes - HEADER_BYTES, 1)), JOURNAL_CAPACITY_BYTES);
  const ring = await readSalvaging(path, HEADER_BYTES, Buffer.allocUnsafeSlow(header?.capacityBytes ?? likelyBytes));
  const frames = framesOf(ring, header?.salt ?? recoverSalt(ring));
  if (!header) return { header, ring, frames, problem: 'has a damaged header' };
  return { header, ring, frames, problem: fileBytes < HEADER_BYTES + ring.length ? 'is cut short' : undefined };
}
