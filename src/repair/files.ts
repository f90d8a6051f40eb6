import { open, readdir } from 'node:fs/promises';
import { systemCode } from '../system/errors.ts';

/** None if there is no such folder. */
export async function namesIn(folder: string): Promise<string[]> {
  return readdir(folder).catch((error: unknown) => {
    if (systemCode(error) !== 'ENOENT' && systemCode(error) !== 'ENOTDIR') throw error;
    return [];
  });
}

export async function writeSynced(path: string, content: string | AsyncIterable<Buffer>): Promise<void> {
  const file = await open(path, 'w');
  try {
    for await (const part of typeof content === 'string' ? [content] : content) await file.writeFile(part);
    await file.sync();
  } finally {
    await file.close();
  }
}
