import type { Disk, DiskFile } from '../../system/disk.ts';

interface Opened {
  file: Promise<DiskFile>;
  userCount: number;
}

/** Keeps a file open while reads of it overlap or follow at once. That spares two trips to an I/O thread. */
export class OpenFiles {
  readonly #disk: Disk;
  readonly #opened = new Map<string, Opened>();

  constructor(disk: Disk) {
    this.#disk = disk;
  }

  /** Stands in for the disk's own. Closing returns at once. */
  async open(path: string, mode: 'read'): Promise<Pick<DiskFile, 'read' | 'close'>> {
    const opened = this.#opened.get(path) ?? { file: this.#disk.open(path, mode), userCount: 0 };
    this.#opened.set(path, opened);
    opened.userCount++;
    const file = await opened.file.catch((error: unknown) => {
      if (this.#opened.get(path) === opened) this.#opened.delete(path);
      throw error;
    });
    const release = (): void => {
      if (--opened.userCount > 0) return;
      this.#opened.delete(path);
      // Nothing was written, so nothing can be lost.
      file.close().catch(() => {});
    };
    return {
      read: (into, position) => file.read(into, position),
      close: () => Promise.resolve(void setImmediate(release)),
    };
  }
}
