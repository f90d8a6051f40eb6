// Where the bytes of an upload come from.
import { stat } from 'node:fs/promises';
import pLimit from 'p-limit';
import { alignedMemory, alignUp, systemDisk } from '../../../system/disk.ts';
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

async function readPart(buffer: Buffer, path: string, position: number, fileBytes: number): Promise<Buffer> {
  const file = await systemDisk.open(path, 'scan');
  const bytes = buffer.subarray(0, fileBytes - position);
  const readBytes = await file.read(buffer.subarray(0, alignUp(bytes.length)), position).finally(() => file.close());
  if (readBytes < bytes.length) throw new Error('it became shorter');
  return bytes;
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
          const buffer = this.#free.pop() ?? alignedMemory(PART_BYTES);
          try {
            return await use(await readPart(buffer, path, index * PART_BYTES, size).catch(fail));
          } finally {
            this.#free.push(buffer);
          }
        }),
    };
  }
}
