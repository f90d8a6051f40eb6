// Stored bytes that have been read into memory as they are.
import type { Extent, PlacedExtent } from '../../catalog/rows.ts';
import { decodeIndex, type Block } from '../../storage/segment/format.ts';

/** A range of a segment, and its place `at` in memory. It ends with the extent's index, unless it names its `blocks`. */
export interface Piece<Source extends Extent = PlacedExtent> {
  extent: Source;
  position: number;
  sizeBytes: number;
  at: number;
  blocks?: Block[] | undefined;
}

export function storedBytes({ position, sizeBytes, indexPosition, indexBytes }: PlacedExtent): number {
  return indexBytes === 0 ? sizeBytes : indexPosition + indexBytes - position;
}

export function bytesOf(
  memory: Buffer,
  piece: Piece<Extent>,
  { position, sizeBytes }: Omit<Piece, 'extent' | 'at'>,
): Buffer {
  const start = piece.at + position - piece.position;
  return memory.subarray(start, start + sizeBytes);
}

export function blocksOf(memory: Buffer, piece: Piece<Extent>): Block[] {
  const { extent, blocks } = piece;
  if (blocks || extent.indexBytes === 0) return blocks ?? [extent];
  return decodeIndex(bytesOf(memory, piece, { position: extent.indexPosition, sizeBytes: extent.indexBytes }), extent);
}

const NUMBERS_PER_PIECE = 12;

/** Pieces on their way to another thread. As objects, they would cost more to send than small ones do to copy. */
export interface PackedPieces {
  numbers: Float64Array;
  /** By place in the list, and only where it changes. */
  topicIds: Map<number, string>;
  blocks: Map<number, Block[]>;
}

export function pack(pieces: Piece[]): PackedPieces {
  const numbers = new Float64Array(pieces.length * NUMBERS_PER_PIECE);
  const packed: PackedPieces = { numbers, topicIds: new Map(), blocks: new Map() };
  pieces.forEach(({ extent: of, position, sizeBytes, at, blocks }, index) => {
    if (of.topicId !== pieces[index - 1]?.extent.topicId) packed.topicIds.set(index, of.topicId);
    if (blocks) packed.blocks.set(index, blocks);
    let next = index * NUMBERS_PER_PIECE;
    for (const each of [of.partition, of.baseOffset, of.endOffset, of.maxTimestamp, of.segmentId])
      numbers[next++] = each;
    for (const each of [of.position, of.sizeBytes, of.indexPosition, of.indexBytes]) numbers[next++] = each;
    for (const each of [position, sizeBytes, at]) numbers[next++] = each;
  });
  return packed;
}

export function unpack({ numbers, topicIds, blocks }: PackedPieces): Piece<Extent>[] {
  let topicId = '';
  let next = 0;
  const take = (): number => numbers[next++]!;
  return Array.from({ length: numbers.length / NUMBERS_PER_PIECE }, (_, index) => ({
    extent: {
      topicId: (topicId = topicIds.get(index) ?? topicId),
      partition: take(),
      baseOffset: take(),
      endOffset: take(),
      maxTimestamp: take(),
      segmentId: take(),
      position: take(),
      sizeBytes: take(),
      indexPosition: take(),
      indexBytes: take(),
    },
    position: take(),
    sizeBytes: take(),
    at: take(),
    blocks: blocks.get(index),
  }));
}
