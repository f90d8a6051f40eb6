import { join } from 'node:path';
import pLimit from 'p-limit';
import { zeros, type Disk } from '../../system/disk.ts';

/**
 * Files of zeros that hold on to some of the disk, to be given up when something else fills the rest. They outlive a
 * stop, so that a start on a full disk has room too.
 */
export class Ballast {
  readonly #disk: Disk;
  readonly #folder: string;
  readonly #pieceBytes: number;
  readonly #oneAtATime = pLimit(1);
  #names: string[] = [];

  constructor(disk: Disk, dataDir: string, pieceBytes: number) {
    this.#disk = disk;
    this.#folder = join(dataDir, 'ballast');
    this.#pieceBytes = pieceBytes;
  }

  get sizeBytes(): number {
    return this.#names.length * this.#pieceBytes;
  }

  async load(): Promise<void> {
    const names = await this.#disk.list(this.#folder).catch(() => []);
    this.#names = names.filter((name) => /^\d+$/.test(name)).sort((a, b) => Number(a) - Number(b));
  }

  addPiece(): Promise<void> {
    return this.#oneAtATime(async () => {
      if (this.#names.length === 0) await this.#disk.makeFolder(this.#folder);
      const name = String(Number(this.#names.at(-1) ?? 0) + 1);
      const path = join(this.#folder, name);
      try {
        const file = await this.#disk.open(path, 'new');
        await file.write(zeros(this.#pieceBytes), 0).finally(() => file.close());
        this.#names.push(name);
      } catch (error) {
        await this.#disk.remove(path);
        throw error;
      }
    });
  }

  /** Gives up this much, or all that is left. Returns whether it freed some. */
  release(sizeBytes: number): Promise<boolean> {
    return this.#oneAtATime(async () => {
      const names = this.#names.splice(-Math.max(1, Math.ceil(sizeBytes / this.#pieceBytes)));
      for (const name of names) await this.#disk.remove(join(this.#folder, name));
      return names.length > 0;
    });
  }
}
