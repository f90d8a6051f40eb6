// Cuts a file or a pipe into lines, as editors and shells save them.
import { isUtf8 } from 'node:buffer';
import { formatSize } from '../../system/format.ts';

export const MAX_LINE_BYTES = 64 * 1024 * 1024;
const [TAB, NEWLINE, RETURN, END_OF_FILE, SPACE] = [0x09, 0x0a, 0x0d, 0x1a, 0x20];
const UTF16_MARKS: Record<string, string> = { fffe: 'utf-16le', feff: 'utf-16be' };
const AS_BYTES = 'or add --raw to send its bytes as they are.';

/** Its message goes on from "Line 5 ". */
export class BadLine extends Error {}

async function* decodeUtf16(chunks: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
  let decoder: InstanceType<typeof TextDecoder> | undefined;
  let head: Buffer | undefined = Buffer.alloc(0);
  const decode = (bytes?: Buffer): Buffer => {
    try {
      return Buffer.from(decoder!.decode(bytes, { stream: bytes !== undefined }));
    } catch {
      throw new BadLine('or a later one is not valid UTF-16. Save the file again, as UTF-8.');
    }
  };
  for await (let chunk of chunks) {
    if (head) {
      chunk = Buffer.concat([head, chunk]);
      head = chunk.length === 1 && chunk[0]! >= 0xfe ? chunk : undefined;
      if (head) continue;
      const encoding = UTF16_MARKS[chunk.toString('hex', 0, 2)];
      if (encoding) decoder = new TextDecoder(encoding, { fatal: true });
    }
    yield decoder ? decode(chunk) : chunk;
  }
  yield decoder ? decode() : (head ?? Buffer.alloc(0));
}

/** Yields blocks of whole lines as soon as they are whole. Only the last may lack its newline. */
export async function* lineBlocks(chunks: AsyncIterable<Buffer>, isRaw: boolean): AsyncGenerator<Buffer> {
  let held: Buffer[] = [];
  let heldBytes = 0;
  for await (const chunk of isRaw ? chunks : decodeUtf16(chunks)) {
    const end = chunk.lastIndexOf(NEWLINE) + 1;
    if (heldBytes + (end > 0 ? chunk.indexOf(NEWLINE) : chunk.length) > MAX_LINE_BYTES) {
      throw new BadLine(`is longer than ${formatSize(MAX_LINE_BYTES)}. Check that each record ends in a newline.`);
    }
    if (end > 0) {
      yield Buffer.concat([...held, chunk.subarray(0, end)]);
      [held, heldBytes] = [[], 0];
    }
    held.push(chunk.subarray(end));
    heldBytes += chunk.length - end;
  }
  if (heldBytes > 0) yield Buffer.concat(held);
}

/** Whether a block's last line lacks its newline. */
export function isOpenEnded(block: Buffer): boolean {
  return block.at(-1) !== NEWLINE;
}

function checkText(line: Buffer): void {
  if (line.includes(0) && (line[0] === 0 || line[1] === 0)) {
    throw new BadLine(`looks like UTF-32, or UTF-16 without a byte order mark. Save the file as UTF-8, ${AS_BYTES}`);
  }
  if (line[0] === 0x1f && line[1] === 0x8b) throw new BadLine('looks like gzip. Pipe the file through zcat.');
  if (line.includes(0)) throw new BadLine(`has a NUL byte, so it is not text. Save the file as UTF-8, ${AS_BYTES}`);
  if (!isUtf8(line))
    throw new BadLine(`is not UTF-8. Convert the file, as with "iconv -f WINDOWS-1252 -t UTF-8", ${AS_BYTES}`);
  if (line.includes(RETURN)) {
    throw new BadLine(
      `has a carriage return inside it. If that ends lines here, pipe the file through "tr '\\r' '\\n'", ${AS_BYTES}`,
    );
  }
}

/** Steps through a block's lines. */
export class LineCursor {
  readonly #block: Buffer;
  /** Whether the block as a whole is text, so that its lines need no check each. */
  readonly #isText: boolean;
  readonly #hasReturns: boolean;
  readonly #isRaw: boolean;
  #start = 0;
  #end = -1;

  constructor(block: Buffer, isRaw: boolean) {
    this.#block = block;
    this.#isRaw = isRaw;
    this.#isText = isRaw || (isUtf8(block) && !block.includes(0));
    this.#hasReturns = !isRaw && block.includes(RETURN);
  }

  next(): boolean {
    this.#start = this.#end + 1;
    if (this.#start >= this.#block.length) return false;
    const newline = this.#block.indexOf(NEWLINE, this.#start);
    this.#end = newline < 0 ? this.#block.length : newline;
    return true;
  }

  /** Without a byte order mark and a carriage return, and nothing if it is blank. */
  line(): Buffer | undefined {
    const block = this.#block;
    let start = this.#start;
    let end = this.#end;
    if (this.#isRaw) return block.subarray(start, end);
    // Files that were joined have a mark each.
    while (block[start] === 0xef && block[start + 1] === 0xbb && block[start + 2] === 0xbf) start += 3;
    if (end === block.length && block[end - 1] === END_OF_FILE) end--;
    while (end > start && block[end - 1] === RETURN) end--;
    let first = start;
    while (first < end && (block[first] === SPACE || block[first] === TAB)) first++;
    if (first >= end) return undefined;
    const line = block.subarray(start, end);
    if (!this.#isText || (this.#hasReturns && line.includes(RETURN))) checkText(line);
    return line;
  }
}
