import { open, stat } from 'node:fs/promises';
import { systemCode } from '../../system/errors.ts';

const PIECE_BYTES = 4 * 1024 * 1024;

export type ReadRange = (position: number, sizeBytes: number) => Promise<Buffer>;

/** One copy of a segment, for a reader that goes through it once: large reads, each begun before it is needed. */
export class SegmentBytes {
  readonly sizeBytes: number;
  readonly #read: ReadRange;
  readonly #pieces = new Map<number, Promise<Buffer>>();

  constructor(read: ReadRange, sizeBytes: number) {
    this.#read = read;
    this.sizeBytes = sizeBytes;
  }

  /** Moves on to these bytes. It returns fewer at the end of the copy. */
  async next(position: number, sizeBytes: number): Promise<Buffer> {
    const end = Math.min(position + sizeBytes, this.sizeBytes);
    const first = Math.floor(position / PIECE_BYTES);
    for (const index of this.#pieces.keys()) if (index < first) this.#pieces.delete(index);
    const wanted = [];
    for (let index = first; index * PIECE_BYTES < end; index++) wanted.push(this.#piece(index));
    const ahead = first + wanted.length;
    if (ahead * PIECE_BYTES < this.sizeBytes) void this.#piece(ahead);
    const parts = (await Promise.all(wanted)).map((piece, index) => {
      const start = (first + index) * PIECE_BYTES;
      return piece.subarray(Math.max(position - start, 0), end - start);
    });
    return parts.length === 1 ? parts[0]! : Buffer.concat(parts);
  }

  /** As `next` for an index or a directory, which lies beyond the blocks that are read after it. */
  readonly peek: ReadRange = async (position, sizeBytes) => {
    const end = Math.min(position + sizeBytes, this.sizeBytes);
    if (end <= position) return Buffer.alloc(0);
    const index = Math.floor(position / PIECE_BYTES);
    const start = index * PIECE_BYTES;
    const isAtHand = this.sizeBytes <= PIECE_BYTES || (this.#pieces.has(index) && end <= start + PIECE_BYTES);
    if (!isAtHand) return this.#read(position, end - position);
    return (await this.#piece(index)).subarray(position - start, end - start);
  };

  #piece(index: number): Promise<Buffer> {
    let piece = this.#pieces.get(index);
    if (!piece) {
      const start = index * PIECE_BYTES;
      this.#pieces.set(index, (piece = this.#read(start, Math.min(PIECE_BYTES, this.sizeBytes - start))));
      piece.catch(() => {}); // Its failure is met when it is needed.
    }
    return piece;
  }
}

/** Nothing if there is no such file. */
export async function fileSize(path: string): Promise<number | undefined> {
  try {
    return (await stat(path)).size;
  } catch (error) {
    if (systemCode(error) !== 'ENOENT') throw error;
    return undefined;
  }
}

const SECTOR_BYTES = 4096;

/** What the file lacks, and each sector that the disk cannot read, comes as zeros, which fail their checksum. */
export async function readSalvaging(path: string, position: number, into: Buffer): Promise<Buffer> {
  const file = await open(path, 'r');
  try {
    for (let at = 0, stepBytes = into.length; at < into.length;) {
      const sizeBytes = Math.min(stepBytes, into.length - at);
      try {
        const { bytesRead } = await file.read(into, at, sizeBytes, position + at);
        if (bytesRead === 0) return into.fill(0, at);
        at += bytesRead;
      } catch (error) {
        if (systemCode(error) !== 'EIO') throw error;
        if (stepBytes <= SECTOR_BYTES) into.fill(0, at, (at += sizeBytes));
        stepBytes = SECTOR_BYTES;
      }
    }
    return into;
  } finally {
    await file.close();
  }
}

export function fileRange(path: string): ReadRange {
  return (position, sizeBytes) => readSalvaging(path, position, Buffer.allocUnsafe(sizeBytes));
}
