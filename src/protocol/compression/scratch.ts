// Memory that every inflation may overwrite, which spares each batch an allocation and a copy. A page of it costs
// nothing until it is written. Blocks are decoded from one part of it into the other: V8 compiles access to a view
// that is a private constant into plain loads and stores, twice as fast as to one that is passed in or exported.
import { copyInto } from '../../system/memory.ts';

/** LZ4's largest block. */
export const MAX_BLOCK_BYTES = 4 * 1024 * 1024;
export const SCRATCH_BYTES = MAX_BLOCK_BYTES + 1024 * 1024;
/** Short copies move whole words, and so may read and write this far past their end. */
export const OVERRUN_BYTES = 16;
const LONG_COPY_BYTES = 128;

const memory = Buffer.allocUnsafeSlow(SCRATCH_BYTES + MAX_BLOCK_BYTES + OVERRUN_BYTES);
const view = new DataView(memory.buffer);

/** The part for output. */
export const scratch = memory.subarray(0, SCRATCH_BYTES);

export function isInScratch(bytes: Buffer): boolean {
  return bytes.buffer === memory.buffer;
}

/** Copies in a block of at most MAX_BLOCK_BYTES, and returns where it starts. */
export function stage(block: Buffer): number {
  copyInto(memory, SCRATCH_BYTES, block);
  return SCRATCH_BYTES;
}

export const byteAt = (at: number): number => view.getUint8(at);
export const uint16At = (at: number): number => view.getUint16(at, true);
export const int32At = (at: number): number => view.getInt32(at, true);

/** A float is the widest word that is fast. Only a NaN may lose bits on the way, so that goes in halves. */
const copyWord = (to: number, from: number): void => {
  const word = view.getFloat64(from, true);
  if (word === word) view.setFloat64(to, word, true);
  else copyHalves(to, from);
};

const copyHalves = (to: number, from: number): void => {
  view.setInt32(to, view.getInt32(from, true), true);
  view.setInt32(to + 4, view.getInt32(from + 4, true), true);
};

/** Copies from the staged block, or from output that lies at least a word back. `| 0` spares a check for overflow. */
const copyWords = (to: number, from: number, size: number): void => {
  copyWord(to, from);
  for (let done = 8; done < size; done = (done + 8) | 0) copyWord((to + done) | 0, (from + done) | 0);
};

export function copyLiterals(to: number, from: number, size: number): void {
  if (size < LONG_COPY_BYTES) copyWords(to, from, size);
  else memory.copyWithin(to, from, from + size);
}

/** A match may overlap its own output, which then repeats. */
export function copyMatch(to: number, distance: number, size: number): void {
  if (distance >= 8 && size < LONG_COPY_BYTES) copyWords(to, (to - distance) | 0, size);
  else repeat(to, to - distance, size);
}

function repeat(to: number, from: number, size: number): void {
  if (size < LONG_COPY_BYTES) {
    for (let done = 0; done < size; done++) memory[to + done] = memory[from + done]!;
    return;
  }
  // Each pass can copy twice as much as the last.
  for (let done = 0; done < size; done += to + done - from) {
    memory.copyWithin(to + done, from, Math.min(to + done, from + size - done));
  }
}
