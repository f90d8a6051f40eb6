import { malformedBlock } from './codec.ts';
import * as scratch from './scratch.ts';

// As constants, these are inlined without a check at each call.
const { byteAt, copyLiterals, copyMatch, int32At, stage, uint16At } = scratch;

/** A literal's tag holds a length below this. From here on it says how many bytes do. */
const FIRST_LONG_LITERAL = 60;

/** Inflates a block's elements, which follow its size, so that they fill the scratch from `start` to `limit`. */
export function inflateSnappyBlock(elements: Buffer, start: number, limit: number): void {
  let at = stage(elements) | 0;
  const end = (at + elements.length) | 0;
  let put = start | 0;
  while (at < end) {
    const tag = byteAt(at);
    const kind = tag & 3;
    let size = (tag >>> 2) + 1;
    at = (at + 1) | 0;
    if (kind === 0) {
      if (size > FIRST_LONG_LITERAL) {
        const sizeBytes = size - FIRST_LONG_LITERAL;
        size = ((int32At(at) & (-1 >>> (32 - 8 * sizeBytes))) + 1) | 0;
        at = (at + sizeBytes) | 0;
        if (size <= 0) throw malformedBlock();
      }
      if (size > ((end - at) | 0) || size > ((limit - put) | 0)) throw malformedBlock();
      copyLiterals(put, at, size);
      at = (at + size) | 0;
    } else {
      let distance: number;
      if (kind === 1) {
        size = ((tag >>> 2) & 7) + 4;
        distance = ((tag >>> 5) << 8) | byteAt(at);
      } else distance = kind === 2 ? uint16At(at) : int32At(at);
      at = (at + (1 << (kind - 1))) | 0;
      if (distance <= 0 || distance > ((put - start) | 0) || size > ((limit - put) | 0)) throw malformedBlock();
      copyMatch(put, distance, size);
    }
    put = (put + size) | 0;
  }
  if (at !== end || put !== limit) throw malformedBlock();
}
