// Finds the frames that a run left behind.
import { alignUp, DISK_BLOCK_BYTES, type DiskFile } from '../../system/disk.ts';
import { entriesAreWhole, HEADER_BYTES, lapStart, readFrameHeader, type Frame, type JournalHeader } from './format.ts';

const READ_BYTES = 1024 * 1024;

export interface Scan {
  /** The whole frames that follow on from the sealed position. Their bytes are in the ring. */
  frames: Frame[];
  /** Where the last of them ends. */
  end: number;
  /**
   * - `clean`: nothing follows;
   * - `torn`: one flush follows that was cut short, and so was never acknowledged;
   * - `damaged`: a later frame proves that the one at `end` was synced, yet it cannot be read;
   * - `overtaken`: the ring has lapped the sealed position, so a later seal is unknown to the caller.
   */
  ending: 'clean' | 'torn' | 'damaged' | 'overtaken';
}

/** The intact frame headers at or after `from`, by position. Every block is looked at, so damage hides no frame. */
async function findFrames(file: DiskFile, header: JournalHeader, from: number): Promise<Map<number, Frame>> {
  const frames = new Map<number, Frame>();
  const chunk = Buffer.allocUnsafeSlow(READ_BYTES);
  for (let start = 0, size = READ_BYTES; size === READ_BYTES; start += READ_BYTES) {
    size = await file.read(chunk, HEADER_BYTES + start);
    for (let at = 0; at + DISK_BLOCK_BYTES <= size; at += DISK_BLOCK_BYTES) {
      // Most blocks of a quiet journal were never written.
      if (chunk.readUInt32BE(at + 20) === 0) continue;
      const frame = readFrameHeader(chunk.subarray(at), header.salt);
      if (frame && frame.position >= from && frame.position % header.capacityBytes === start + at) {
        frames.set(frame.position, frame);
      }
    }
  }
  return frames;
}

/** Reads each stretch of frames that touch in one call, since a busy journal holds tens of thousands. */
async function load(file: DiskFile, ring: Buffer, chain: Frame[]): Promise<void> {
  for (const stretch of Object.values(byLap(chain, ring.length))) {
    const start = stretch[0]!.position % ring.length;
    const last = stretch.at(-1)!;
    await file.read(ring.subarray(start, (last.position % ring.length) + last.sizeBytes), HEADER_BYTES + start);
  }
}

function byLap(frames: Frame[], capacityBytes: number): Record<number, Frame[]> {
  const laps: Record<number, Frame[]> = {};
  for (const frame of frames) (laps[Math.floor(frame.position / capacityBytes)] ??= []).push(frame);
  return laps;
}

export async function scanJournal(file: DiskFile, ring: Buffer, header: JournalHeader, from: number): Promise<Scan> {
  const found = await findFrames(file, header, from);
  const endOf = (frame: Frame | undefined): number => (frame ? frame.position + alignUp(frame.sizeBytes) : from);
  const chain: Frame[] = [];
  for (;;) {
    const end = endOf(chain.at(-1));
    const next = found.get(end) ?? found.get(lapStart(end, ring.length));
    if (next?.previousEnd !== end) break;
    chain.push(next);
  }
  await load(file, ring, chain);
  const broken = chain.findIndex(
    (each) => !entriesAreWhole(ring.subarray(each.position % ring.length), each, header.salt),
  );
  const frames = broken < 0 ? chain : chain.slice(0, broken);
  const end = endOf(frames.at(-1));
  const isDamaged = [...found.values()].some(({ previousEnd }) => previousEnd > end);
  const isLapped = chain.length === 0 && [...found.values()].some((frame) => endOf(frame) > from + ring.length);
  if (isLapped) return { frames, end, ending: 'overtaken' };
  return { frames, end, ending: isDamaged ? 'damaged' : broken >= 0 ? 'torn' : 'clean' };
}
