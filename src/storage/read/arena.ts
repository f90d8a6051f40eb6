import { alignUp } from '../../system/disk.ts';

interface Hole {
  start: number;
  end: number;
}

/**
 * One stretch of shared memory, handed out in parts. V8 counts every buffer that is made, or that comes back from
 * another thread, towards a full collection: one for each 64 MB read. It does not count shared memory.
 */
export class Arena {
  readonly #sizeBytes: number;
  /** In order, and never side by side. */
  readonly #holes: Hole[];
  #memory: SharedArrayBuffer | undefined;

  constructor(sizeBytes: number) {
    this.#sizeBytes = sizeBytes;
    this.#holes = [{ start: 0, end: sizeBytes }];
  }

  /** Nothing if no hole is large enough. */
  take(sizeBytes: number): Buffer | undefined {
    const takenBytes = alignUp(sizeBytes);
    const index = this.#holes.findIndex(({ start, end }) => end - start >= takenBytes);
    const hole = this.#holes[index];
    if (!hole) return undefined;
    const part = Buffer.from((this.#memory ??= new SharedArrayBuffer(this.#sizeBytes)), hole.start, sizeBytes);
    if ((hole.start += takenBytes) === hole.end) this.#holes.splice(index, 1);
    return part;
  }

  /** Takes a part just as it was handed out. */
  giveBack({ byteOffset, length }: Buffer): void {
    const holes = this.#holes;
    const hole = { start: byteOffset, end: byteOffset + alignUp(length) };
    let index = holes.findLastIndex(({ start }) => start < byteOffset) + 1;
    if (holes[index]?.start === hole.end) hole.end = holes.splice(index, 1)[0]!.end;
    if (holes[index - 1]?.end === hole.start) hole.start = holes.splice(--index, 1)[0]!.start;
    holes.splice(index, 0, hole);
  }
}
