import { malformedBlock } from './codec.ts';
import * as scratch from './scratch.ts';

// As constants, these are inlined without a check at each call.
const { byteAt, copyLiterals, copyMatch, stage, uint16At } = scratch;

// The format keeps matches away from a block's end, and the decoder under Java's consumer depends on that.
const LAST_LITERALS = 5;
const LAST_MATCH_MARGIN = 12;

/** Inflates a block into the scratch at `start`, up to `limit`. Returns where its output ends. */
export function inflateLz4Block(block: Buffer, start: number, limit: number): number {
  let at = stage(block) | 0;
  const end = (at + block.length) | 0;
  const literalsEnd = (end - 3 - LAST_LITERALS) | 0;
  const literalsLimit = (limit - LAST_MATCH_MARGIN) | 0;
  const matchLimit = (limit - LAST_LITERALS) | 0;
  for (let put = start | 0; ;) {
    const token = byteAt(at);
    at = (at + 1) | 0;
    let literals = token >>> 4;
    if (literals === 15) {
      for (let more = 255; more === 255 && at < end; at = (at + 1) | 0) literals = (literals + (more = byteAt(at))) | 0;
    }
    if (((at + literals) | 0) > literalsEnd || ((put + literals) | 0) > literalsLimit) {
      if (at + literals !== end || put + literals > limit) throw malformedBlock();
      return put + block.copy(scratch.scratch, put, block.length - literals);
    }
    copyLiterals(put, at, literals);
    at = (at + literals) | 0;
    put = (put + literals) | 0;

    const distance = uint16At(at);
    at = (at + 2) | 0;
    let size = (token & 15) + 4;
    if (size === 19) {
      for (let more = 255; more === 255 && at < end; at = (at + 1) | 0) size = (size + (more = byteAt(at))) | 0;
      if (at + LAST_LITERALS > end) throw malformedBlock();
    }
    if (distance === 0 || distance > ((put - start) | 0) || ((put + size) | 0) > matchLimit) throw malformedBlock();
    copyMatch(put, distance, size);
    put = (put + size) | 0;
  }
}
