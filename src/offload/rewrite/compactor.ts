import type { AbortedRange, Extent, PartitionId, RewrittenExtent } from '../../catalog/rows.ts';
import { batchBaseOffset, batchEndOffset, splitBatches } from '../../protocol/batch.ts';
import { CHECKSUM_BYTES, decodeBlock } from '../../storage/segment/format.ts';
import { createSegment } from '../../storage/segment/segment-files.ts';
import type { SegmentWriter } from '../../storage/segment/segment-writer.ts';
import { alignedMemory, type Disk } from '../../system/disk.ts';
import { messageOf } from '../../system/errors.ts';
import { asBuffer } from '../../system/memory.ts';
import { Compaction, withoutFront, type PassSettings } from './compaction.ts';
import { blocksOf, bytesOf, unpack, type PackedPieces, type Piece } from './piece.ts';

const STAGING_BYTES = 2 * 1024 * 1024;

interface OpenSegment {
  writer: SegmentWriter;
  staging: Buffer;
  /** For each extent so far. */
  cutOffsets: (number | undefined)[];
}

function* batchesOf(memory: Buffer, pieces: Piece<Extent>[]): Generator<Buffer> {
  for (const piece of pieces) {
    for (const block of blocksOf(memory, piece)) {
      yield* splitBatches(bytesOf(memory, piece, block).subarray(0, -CHECKSUM_BYTES));
    }
  }
}

/** The heavy half of a rewrite: checking blocks, hashing keys, filtering batches and writing them. It runs on a thread of its own. */
export class Compactor {
  readonly #disk: Disk;
  readonly #folder: string;
  readonly #open = new Map<number, OpenSegment>();
  readonly #spareStaging: Buffer[] = [];
  #pass: Compaction | undefined;
  #extent: { segment: OpenSegment; id: PartitionId; offset: number; endOffset: number } | undefined;

  constructor(disk: Disk, folder: string) {
    this.#disk = disk;
    this.#folder = folder;
  }

  startPass(settings: PassSettings): Promise<void> {
    this.#pass = new Compaction(settings);
    return Promise.resolve();
  }

  learn(bytes: Uint8Array, aborted: AbortedRange[]): Promise<number | undefined> {
    return Promise.resolve(this.#pass!.learn(asBuffer(bytes), aborted));
  }

  startTrial(): Promise<void> {
    return Promise.resolve(this.#pass!.startTrial());
  }

  wouldChange(bytes: Uint8Array, aborted: AbortedRange[], extentEnd: number): Promise<boolean> {
    return Promise.resolve(this.#pass!.wouldChange(asBuffer(bytes), aborted, extentEnd));
  }

  /** Starts the segment too, unless it is open. Records before `offset` are deleted ones, and are left out. */
  async startExtent(segmentId: number, id: PartitionId, offset: number): Promise<void> {
    if (!this.#open.has(segmentId)) {
      const staging = this.#spareStaging.pop() ?? alignedMemory(STAGING_BYTES);
      const writer = await createSegment(this.#disk, this.#folder, segmentId, staging);
      this.#open.set(segmentId, { writer, staging, cutOffsets: [] });
    }
    this.#extent = { segment: this.#open.get(segmentId)!, id, offset, endOffset: offset };
  }

  copy(bytes: Uint8Array, aborted: AbortedRange[], extentEnd: number): Promise<void> {
    return this.#add(this.#pass!.filter(asBuffer(bytes), aborted, extentEnd));
  }

  /** Returns the place in the list, and the fault, of each piece that fails a checksum. */
  check(shared: Uint8Array, pieces: PackedPieces): Promise<[number, string][]> {
    const memory = asBuffer(shared);
    const faults: [number, string][] = [];
    unpack(pieces).forEach((piece, index) => {
      try {
        // A piece that is only an index holds none of the blocks that it lists.
        const held = blocksOf(memory, piece).filter(({ position }) => position >= piece.position);
        for (const block of held) decodeBlock(bytesOf(memory, piece, block), piece.extent, block);
      } catch (error) {
        faults.push([index, messageOf(error)]);
      }
    });
    return Promise.resolve(faults);
  }

  /** Takes every batch of a piece that has been checked. */
  copyPiece(shared: Uint8Array, piece: Piece): Promise<void> {
    return this.#add(batchesOf(asBuffer(shared), [piece]));
  }

  /** Makes one extent of each run, which takes the next so many pieces. */
  async copyRuns(
    segmentId: number,
    shared: Uint8Array,
    packed: PackedPieces,
    runs: { baseOffset: number; pieceCount: number }[],
  ): Promise<void> {
    const memory = asBuffer(shared);
    const all = unpack(packed);
    let next = 0;
    for (const { baseOffset, pieceCount } of runs) {
      const pieces = all.slice(next, (next += pieceCount));
      await this.startExtent(segmentId, pieces[0]!.extent, baseOffset);
      await this.#add(batchesOf(memory, pieces));
      await this.endExtent(pieces.at(-1)!.extent.endOffset);
    }
  }

  /** Returns the segment's size so far. */
  async endExtent(dueEndOffset: number): Promise<number> {
    const { segment, endOffset } = this.#extent!;
    // An extent replaces all within its offsets, so one that ends elsewhere must never be swapped in.
    if (endOffset !== dueEndOffset) throw new Error(`A new extent ends at ${endOffset}, and not at ${dueEndOffset}.`);
    await segment.writer.endExtent();
    return segment.writer.sizeBytes;
  }

  keptExpirable(): Promise<boolean> {
    return Promise.resolve(this.#pass!.keptExpirable);
  }

  async finishSegment(segmentId: number): Promise<{ sizeBytes: number; extents: RewrittenExtent[] }> {
    const { writer, cutOffsets } = this.#open.get(segmentId)!;
    const { sizeBytes, extents } = await writer.finish().finally(() => this.#closeSegment(segmentId));
    return { sizeBytes, extents: extents.map((extent, index) => ({ ...extent, cutOffset: cutOffsets[index] })) };
  }

  async closeSegments(): Promise<void> {
    for (const segmentId of this.#open.keys()) await this.#closeSegment(segmentId);
  }

  close(): Promise<void> {
    return this.closeSegments();
  }

  async #closeSegment(segmentId: number): Promise<void> {
    const { writer, staging } = this.#open.get(segmentId)!;
    this.#open.delete(segmentId);
    await writer.close();
    this.#spareStaging.push(staging);
  }

  async #add(batches: Iterable<Buffer>): Promise<void> {
    const extent = this.#extent!;
    const { segment, id, offset } = extent;
    for (const batch of batches) {
      if (batchEndOffset(batch) <= offset) continue;
      // A batch that is cut keeps its header, and so its base offset.
      const isCut = batchBaseOffset(batch) < offset;
      if (extent.endOffset === offset) {
        segment.writer.startExtent(id, isCut ? batchBaseOffset(batch) : offset);
        segment.cutOffsets.push(isCut ? offset : undefined);
      }
      extent.endOffset = batchEndOffset(batch);
      const writing = segment.writer.add(isCut ? withoutFront(batch, offset) : batch);
      if (writing) await writing;
    }
  }
}
