/** The same memory, for copies of long runs and of single words. */
export interface Memory {
  bytes: Buffer;
  view: DataView;
}

export function memoryOf(bytes: Buffer): Memory {
  return { bytes, view: new DataView(bytes.buffer, bytes.byteOffset, bytes.length) };
}

/** Short copies move whole words, and so may write this far past their end. */
export const OVERRUN_BYTES = 8;
const LONG_COPY_BYTES = 96;
// The format keeps matches away from a block's end, and the decoder under Java's consumer depends on that.
const LAST_LITERALS = 5;
const LAST_MATCH_MARGIN = 12;

function malformed(): Error {
  return new Error('a block is malformed');
}

/** Inflates the block from `at` to `end` into `output` at `start`, up to `limit`. Returns where its output ends. */
export function inflateBlock(
  input: Memory,
  at: number,
  end: number,
  output: Memory,
  start: number,
  limit: number,
): number {
  const { bytes: source, view: from } = input;
  const { bytes: target, view: to } = output;
  for (let put = start; ;) {
    const token = source[at++]!;
    let literals = token >>> 4;
    for (let more = literals === 15; more && at < end; more = source[at++] === 255) literals += source[at]!;
    const isLast = at + literals === end;
    if (
      isLast
        ? put + literals > limit
        : at + literals + 3 + LAST_LITERALS > end || put + literals + LAST_MATCH_MARGIN > limit
    ) {
      throw malformed();
    }
    if (isLast) return put + source.copy(target, put, at, end);
    if (literals >= LONG_COPY_BYTES) source.copy(target, put, at, at + literals);
    else {
      for (let i = 0; i < literals; i += 8) {
        to.setInt32(put + i, from.getInt32(at + i, true), true);
        to.setInt32(put + i + 4, from.getInt32(at + i + 4, true), true);
      }
    }
    at += literals;
    put += literals;

    const match = put - from.getUint16(at, true);
    at += 2;
    let size = (token & 15) + 4;
    for (let more = size === 19; more && at < end; more = source[at++] === 255) size += source[at]!;
    if (match < start || match === put || at + LAST_LITERALS > end || put + size + LAST_LITERALS > limit)
      throw malformed();
    if (size >= LONG_COPY_BYTES) {
      // A match may overlap its own output, which then repeats: each pass can copy twice as much as the last.
      for (let done = 0; done < size; done += put + done - match) {
        target.copyWithin(put + done, match, Math.min(put + done, match + size - done));
      }
    } else if (put - match >= 4) {
      for (let i = 0; i < size; i += 8) {
        to.setInt32(put + i, to.getInt32(match + i, true), true);
        to.setInt32(put + i + 4, to.getInt32(match + i + 4, true), true);
      }
    } else {
      for (let i = 0; i < size; i++) target[put + i] = target[match + i]!;
    }
    put += size;
  }
}
