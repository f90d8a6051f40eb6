import type { RangeCursor, RecordSink } from '../../client/range-cursor.ts';
import { print } from '../output.ts';
import { writeJsonLine } from './json-writer.ts';
import { LineBuffer } from './line-buffer.ts';

const NEWLINE = 0x0a;

function writeValueLine(out: LineBuffer, { record, view }: RangeCursor): void {
  const sizeBytes = Math.max(record!.valueSize, 0);
  out.reserve(sizeBytes + 1);
  out.copy(record!.bytes, view, record!.valueStart, sizeBytes);
  out.byte(NEWLINE);
}

/** Prints records, one a line: their values, or all of each as JSON. */
export class Printer implements RecordSink {
  readonly #out = new LineBuffer();
  readonly #isJson: boolean;
  readonly #write: typeof print;

  constructor(isJson: boolean, write = print) {
    this.#isJson = isJson;
    this.#write = write;
  }

  add(cursor: RangeCursor): boolean {
    if (this.#isJson) writeJsonLine(this.#out, cursor);
    else writeValueLine(this.#out, cursor);
    return !this.#out.isFull;
  }

  async drain(): Promise<void> {
    if (this.#out.at > 0) await this.#write(this.#out.take());
  }
}
