// Stored bytes that have been read into memory as they are.
import type { PlacedExtent } from '../../catalog/rows.ts';
import { decodeIndex, type Block } from '../../storage/segment/format.ts';

/** A range of a segment, and its place `at` in memory. It ends with the extent's index, unless it names its `blocks`. */
export interface Piece {
  extent: PlacedExtent;
  position: number;
  sizeBytes: number;
  at: number;
  blocks?: Block[];
}

export function storedBytes({ position, sizeBytes, indexPosition, indexBytes }: PlacedExtent): number {
  return indexBytes === 0 ? sizeBytes : indexPosition + indexBytes - position;
}

export function bytesOf(memory: Buffer, piece: Piece, { position, sizeBytes }: Omit<Piece, 'extent' | 'at'>): Buffer {
  const start = piece.at + position - piece.position;
  return memory.subarray(start, start + sizeBytes);
}

export function blocksOf(memory: Buffer, piece: Piece): Block[] {
  const { extent, blocks } = piece;
  if (blocks || extent.indexBytes === 0) return blocks ?? [extent];
  return decodeIndex(bytesOf(memory, piece, { position: extent.indexPosition, sizeBytes: extent.indexBytes }), extent);
}
