// Lists a journal's entries in order, with what can be told of those in its damaged stretches.
import { BATCH_HEADER_BYTES, BATCH_MAGIC, batchBaseOffset, batchEndOffset } from '../protocol/batch.ts';
import { BatchField, batchSize, computeBatchCrc } from '../protocol/batch.ts';
import { UUID_BYTES } from '../protocol/uuid.ts';
import { ENTRY_HEADER_BYTES, FRAME_HEADER_BYTES, HEADER_BYTES, lapStart } from '../storage/journal/format.ts';
import { readEntries, type Entry } from '../storage/journal/format.ts';
import { alignUp } from '../system/disk.ts';
import { frameEnd, type JournalRemains } from './journal-frames.ts';

export type Item =
  /** `whole` is from a sound frame, `carved` passes its own checksum in a damaged one, and `damaged` does not. */
  | (Entry & { state: 'whole' | 'carved' | 'damaged' })
  /** Bytes of the file in which no entry can be made out. */
  | { state: 'unreadable'; fromByte: number; sizeBytes: number };

export type IsKnown = (topicId: string, partition: number) => boolean;

function entryAt(ring: Buffer, at: number, end: number, isKnown: IsKnown): (Entry & Item) | undefined {
  const batchAt = at + ENTRY_HEADER_BYTES;
  if (batchAt + BATCH_HEADER_BYTES > end || ring[batchAt + BatchField.magic] !== BATCH_MAGIC) return undefined;
  const [sizeBytes, baseOffset] = [batchSize(ring, batchAt), batchBaseOffset(ring, batchAt)];
  if (sizeBytes < BATCH_HEADER_BYTES || batchAt + sizeBytes > end) return undefined;
  if (baseOffset < 0 || batchEndOffset(ring, batchAt) <= baseOffset) return undefined;
  const [topicId, partition] = [ring.toString('base64url', at, at + UUID_BYTES), ring.readInt32BE(at + UUID_BYTES)];
  if (!isKnown(topicId, partition)) return undefined;
  const batch = ring.subarray(batchAt, batchAt + sizeBytes);
  const isSound = computeBatchCrc(batch) === batch.readUInt32BE(BatchField.crc);
  return { topicId, partition, batchAt, state: isSound ? 'carved' : 'damaged' };
}

/** Whether no entry fits between these: only the padding of a frame, and the header of the next. */
function isPadding(ring: Buffer, from: number, to: number): boolean {
  const paddingEnd = alignUp(from);
  return (
    to <= paddingEnd + FRAME_HEADER_BYTES && ring.subarray(from, Math.min(to, paddingEnd)).every((byte) => byte === 0)
  );
}

function carve(ring: Buffer, start: number, end: number, isKnown: IsKnown): Item[] {
  const items: Item[] = [];
  let readTo = start;
  function reach(at: number): void {
    if (at <= readTo || isPadding(ring, readTo, at)) return;
    items.push({ state: 'unreadable', fromByte: HEADER_BYTES + readTo, sizeBytes: at - readTo });
  }
  for (let at = start; at < end;) {
    const entry = entryAt(ring, at, end, isKnown);
    if (entry) {
      reach(at);
      items.push(entry);
      readTo = entry.batchAt + batchSize(ring, entry.batchAt);
    }
    // The length of a damaged batch may be wrong, and hide the next.
    at = entry?.state === 'carved' ? readTo : at + 1;
  }
  reach(end);
  return items;
}

/** For frames whose headers are lost. They may lie on both sides of the ring's end. */
function* carveBetween(ring: Buffer, from: number, to: number, isKnown: IsKnown): Generator<Item> {
  for (let position = Math.max(from, to - ring.length); position < to;) {
    const end = Math.min(to, lapStart(position + 1, ring.length));
    const start = position % ring.length;
    yield* carve(ring, start, start + end - position, isKnown);
    position = end;
  }
}

/** From a position on. A last flush that is torn was never acknowledged, and is left out. */
export function* journalItems(
  { ring, frames, problem }: JournalRemains,
  from: number,
  isKnown: IsKnown,
): Generator<Item> {
  let end = from;
  for (const frame of frames.filter(({ position }) => position >= from)) {
    yield* carveBetween(ring, end, frame.previousEnd, isKnown);
    end = frameEnd(frame);
    if (frame.isWhole) {
      for (const entry of readEntries(ring, frame)) yield { ...entry, state: 'whole' };
    } else if (problem ?? frame !== frames.at(-1)) {
      const start = frame.position % ring.length;
      const items = carve(ring, start + FRAME_HEADER_BYTES, start + frame.sizeBytes, isKnown);
      // If every batch is sound, the damage is in a partition or an offset, which only the frame's checksum covers.
      const isExplained = items.some(({ state }) => state !== 'carved');
      for (const item of items) yield isExplained || item.state !== 'carved' ? item : { ...item, state: 'damaged' };
    }
  }
}
