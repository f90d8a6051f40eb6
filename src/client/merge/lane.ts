import { Attribute, BATCH_HEADER_BYTES, batchAttributes, batchBaseOffset } from '../../protocol/batch.ts';
import { batchEndOffset, BatchField } from '../../protocol/batch.ts';
import { inflateBriefly } from '../../protocol/compression.ts';
import { RecordCursor } from '../../protocol/record-cursor.ts';
import { committedBatches } from '../committed-batches.ts';
import { detached, ownCopy, type Piece, type Want } from '../fetch-pieces.ts';
import type { RangeCursor } from '../range-cursor.ts';

/** The one that is being read, and the next. */
const MAX_PIECES = 2;

interface Slice {
  /** Uncompressed, in memory of its own. */
  batch: Buffer;
  /** Of the first record that did not fit. */
  restOffset: number | undefined;
}

/** The records from `offset` on that fit in `maxBytes`, and at least one. */
function sliceBatch(batch: Buffer, offset: number, maxBytes: number): Slice {
  const record = new RecordCursor(batch, inflateBriefly);
  const fromDelta = offset - batchBaseOffset(batch);
  let [start, end, count] = [0, 0, 0];
  let restOffset: number | undefined;
  while (restOffset === undefined && record.next()) {
    if (record.offsetDelta < fromDelta) continue;
    if (count === 0) start = record.start;
    if (count > 0 && record.end - start > maxBytes) restOffset = record.offset;
    else [end, count] = [record.end, count + 1];
  }
  const slice = ownCopy([batch.subarray(0, BATCH_HEADER_BYTES), record.bytes.subarray(start, end)]);
  slice.writeInt16BE(batchAttributes(batch) & ~Attribute.compression, BatchField.attributes);
  slice.writeInt32BE(count, BatchField.recordCount);
  return { batch: slice, restOffset };
}

/**
 * One partition's records for a merge, in about three times `pieceBytes` of memory however they were batched. What
 * does not fit is dropped, and fetched again when its turn comes.
 */
export class Lane {
  readonly cursor: RangeCursor;
  /** Its cursor has the time of its next record, which is too large to hold until it is due. */
  isParked = false;
  /** Whether its next batch is likely to be larger than a piece, and so comes only at the head of a Fetch. */
  needsOwnFetch = false;
  readonly #pieceBytes: number;
  readonly #pieces: Piece[] = [];
  #batches: Iterator<Buffer, undefined> | undefined;
  /** A batch that inflates to more than one slice. */
  #unfinished: Buffer | undefined;
  #fetchOffset: number;

  constructor(cursor: RangeCursor, pieceBytes: number) {
    this.cursor = cursor;
    this.#pieceBytes = pieceBytes;
    this.#fetchOffset = cursor.position;
  }

  get want(): Want {
    return { range: this.cursor.range, offset: this.#fetchOffset, maxBytes: this.#pieceBytes };
  }

  /** Whether to fetch for it before it runs dry. */
  get hasRoom(): boolean {
    const { end, likelyEnd = Infinity } = this.cursor.range;
    const mayHaveMore = this.#fetchOffset < end && (this.#fetchOffset <= likelyEnd || this.#pieces.length === 0);
    return mayHaveMore && this.#pieces.length < MAX_PIECES && !this.needsOwnFetch;
  }

  /** Takes a piece that it did not wait for, if that fits. */
  offer(piece: Piece): void {
    if (piece.offset !== this.#fetchOffset) return;
    if (piece.next > piece.offset && piece.fetched.records!.length <= this.#pieceBytes) this.take(piece);
    else this.needsOwnFetch = true;
  }

  take(piece: Piece): void {
    const isOversize = piece.fetched.records!.length > this.#pieceBytes;
    this.#pieces.push(isOversize ? piece : detached(piece));
    this.#fetchOffset = piece.next;
    this.needsOwnFetch = isOversize;
  }

  /** For when the cursor's batch has run out. A parked lane is asked once its record is due. */
  advance(): 'ready' | 'dry' | 'done' {
    const { cursor } = this;
    while (!cursor.isDone) {
      const batch = this.#nextBatch();
      if (!batch) {
        cursor.position = Math.max(cursor.position, Math.min(this.#fetchOffset, cursor.range.end));
        if (cursor.isDone) break;
        return 'dry';
      }
      cursor.open(this.#fit(batch));
      if (!cursor.next()) continue;
      const { start, end } = cursor.record!;
      this.isParked = !this.isParked && end - start > 2 * this.#pieceBytes;
      if (this.isParked) {
        cursor.close();
        this.#dropFrom((cursor.position = cursor.offset));
      }
      return 'ready';
    }
    this.#dropFrom(cursor.range.end);
    return 'done';
  }

  #nextBatch(): Buffer | undefined {
    let batch = this.#unfinished;
    while (!batch && this.#pieces.length > 0) {
      this.#batches ??= committedBatches(this.#pieces[0]!.fetched);
      if ((batch = this.#batches.next().value)) break;
      this.#pieces.shift();
      this.#batches = undefined;
    }
    return batch;
  }

  #fit(batch: Buffer): Buffer {
    const isOversize = this.#pieces[0]!.fetched.records!.length > this.#pieceBytes;
    if (!isOversize && !(batchAttributes(batch) & Attribute.compression)) return batch;
    // A lane that drops its pieces has their room too.
    const maxBytes = isOversize ? (MAX_PIECES + 1) * this.#pieceBytes : this.#pieceBytes;
    const { position } = this.cursor;
    const { batch: slice, restOffset } = this.cursor.reading(batch, () => sliceBatch(batch, position, maxBytes));
    this.#unfinished = restOffset === undefined ? undefined : batch;
    if (isOversize) this.#dropFrom(restOffset ?? Math.max(batchEndOffset(batch), position));
    return slice;
  }

  #dropFrom(offset: number): void {
    this.#pieces.length = 0;
    this.#batches = this.#unfinished = undefined;
    this.#fetchOffset = offset;
    this.needsOwnFetch = true;
  }
}
