import { Attribute, batchAttributes, batchBaseOffset, batchMaxTimestamp } from '../protocol/batch.ts';
import { refusal } from '../protocol/errors.ts';
import { RecordCursor } from '../protocol/record-cursor.ts';
import { committedBatches, damage } from './committed-batches.ts';
import type { Piece } from './fetch-pieces.ts';
import type { Range } from './ranges.ts';

const NO_VIEW: DataView = new DataView(new ArrayBuffer(0));

/** Where a reader's records go. It copies what it needs, because the cursor moves on. */
export interface RecordSink {
  /** Returns false when `drain` must be awaited before the next. */
  add(cursor: RangeCursor): boolean;
  /** Passes on what it holds, and resolves when there is room for more. */
  drain(): Promise<void>;
}

/** Steps through those records of a partition's batches that lie in a range, each once. */
export class RangeCursor {
  readonly range: Range;
  /** The offset from which records are still wanted. */
  position: number;
  // These describe the record that `next` has found.
  offset = -1;
  timeMs = -1;
  record: RecordCursor | undefined = undefined;
  /** Of `record.bytes`, for copying a word at a time. */
  view = NO_VIEW;
  #baseOffset = 0;
  #appendTimeMs: number | undefined = undefined;
  #fromMs: number;
  readonly #toMs: number;

  constructor(range: Range) {
    this.range = range;
    this.position = range.start;
    this.#fromMs = range.fromMs ?? -Infinity;
    this.#toMs = range.toMs ?? Infinity;
  }

  get isDone(): boolean {
    return this.position >= this.range.end;
  }

  open(batch: Buffer): void {
    this.#baseOffset = batchBaseOffset(batch);
    this.#appendTimeMs = batchAttributes(batch) & Attribute.logAppendTime ? batchMaxTimestamp(batch) : undefined;
    const { bytes } = (this.record = this.reading(batch, () => new RecordCursor(batch)));
    this.view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  }

  /** Reports records that cannot be decoded as damage to this batch. */
  reading<Result>(batch: Buffer, read: () => Result): Result {
    try {
      return read();
    } catch (error) {
      throw this.#damage(batchBaseOffset(batch), error);
    }
  }

  /** Moves on within the open batch, or lets go of that and returns false. */
  next(): boolean {
    const { record, range } = this;
    try {
      while (record?.next()) {
        const offset = this.#baseOffset + record.offsetDelta;
        if (offset < this.position) continue;
        const timeMs = this.#appendTimeMs ?? record.createTime;
        if (timeMs >= this.#toMs && offset < range.end) range.end = offset;
        if (offset >= range.end) {
          this.position = Math.max(this.position, range.end);
          break;
        }
        this.position = offset + 1;
        if (timeMs < this.#fromMs) continue;
        this.#fromMs = -Infinity;
        this.offset = offset;
        this.timeMs = timeMs;
        return true;
      }
    } catch (error) {
      throw this.#damage(this.#baseOffset, error);
    }
    this.close();
    return false;
  }

  close(): void {
    this.record = undefined;
    this.view = NO_VIEW;
  }

  /** Hands a whole piece to the sink. What comes before a damaged batch is handed over, and nothing after it. */
  async pour({ fetched, next }: Piece, sink: RecordSink): Promise<void> {
    for (const batch of committedBatches(fetched)) {
      this.open(batch);
      while (this.#fill(sink)) await sink.drain();
      if (this.isDone) break;
    }
    // Past markers, aborted records and the gaps that compaction leaves.
    this.position = Math.max(this.position, Math.min(next, this.range.end));
  }

  /** Apart from `pour`, because V8 optimises a plain loop far better than one that awaits. */
  #fill(sink: RecordSink): boolean {
    while (this.next()) if (!sink.add(this)) return true;
    return false;
  }

  #damage(offset: number, error: unknown): Error {
    return damage(this.range.partition, offset, refusal(error).message);
  }
}
