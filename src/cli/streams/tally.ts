import type { RangeCursor, RecordSink } from '../../client/range-cursor.ts';
import { formatCount, formatSize } from '../output.ts';
import { Progress } from '../progress.ts';

/** Counts the records on their way to a sink, and can show the replay's progress. */
export class Tally implements RecordSink {
  records = 0;
  valueBytes = 0;
  readonly #sink: RecordSink;
  readonly #progress: Progress | undefined;
  /** Counted in offsets, so compaction and aborted records make it too high. */
  readonly #expected: number;

  constructor(sink: RecordSink, cursors: RangeCursor[], showsProgress: boolean) {
    this.#sink = sink;
    this.#progress = showsProgress ? new Progress() : undefined;
    this.#expected = cursors.reduce(
      (sum, { range }) => sum + Math.max((range.likelyEnd ?? range.end) - range.start, 0),
      0,
    );
  }

  add(cursor: RangeCursor): boolean {
    this.records++;
    this.valueBytes += Math.max(cursor.record!.valueSize, 0);
    return this.#sink.add(cursor);
  }

  drain(): Promise<void> {
    this.#progress?.show(
      () => `${formatCount(this.records, 'record')}, ${formatSize(this.valueBytes)}`,
      this.records < this.#expected ? this.records / this.#expected : undefined,
    );
    return this.#sink.drain();
  }

  close(): void {
    this.#progress?.clear();
  }
}
