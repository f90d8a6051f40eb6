// Where the bytes of an upload come from.
import { stat } from 'node:fs/promises';
import pLimit from 'p-limit';
import { systemDisk } from '../../../system/disk.ts';
import { sourceUnreadable } from '../failures.ts';

/** CORTX wants equal parts, in multiples of its unit size. */
export const PART_BYTES = 8 * 1024 * 1024;
export const PARALLEL_PARTS = 4;

export interface Source {
  sizeBytes: number;
  /** Lends part `index`, counted from 0, until `use` settles. */
  withPart<Result>(index: number, use: (bytes: Uint8Array) => Promise<Result>): Promise<Result>;
}

export function memorySource(bytes: Uint8Array): Source {
  return {
    sizeBytes: bytes.length,
    withPart: (index, use) => use(bytes.subarray(index * PART_BYTES, (index + 1) * PART_BYTES)),
  };
}

async function fill(bytes: Buffer, path: string, position: number): Promise<void> {
  const file = await systemDisk.open(path, 'read');
  const readBytes = await file.read(bytes, position).finally(() => file.close());
  if (readBytes < bytes.length) throw new Error('it became shorter');
}

/** Reads files through a few buffers that all uploads share and reuse. */
export class FileSources {
  readonly #limit = pLimit(PARALLEL_PARTS);
  readonly #free: Buffer[] = [];

  async open(path: string): Promise<Source> {
    const fail = (error: unknown): Promise<never> => Promise.reject(sourceUnreadable(path, error));
    const { size } = await stat(path).catch(fail);
    return {
      sizeBytes: size,
      withPart: (index, use) =>
        this.#limit(async () => {
          const buffer = this.#free.pop() ?? Buffer.allocUnsafeSlow(PART_BYTES);
          try {
            const bytes = buffer.subarray(0, size - index * PART_BYTES);
            await fill(bytes, path, index * PART_BYTES).catch(fail);
            return await use(bytes);
          } finally {
            this.#free.push(buffer);
          }
        }),
    };
  }
}
