// Writes a given key, which an earlier attempt may have left half written. No store is asked to overwrite.
import type { Disk } from '../../system/disk.ts';
import { VarveError } from '../../system/errors.ts';
import { storedSize, type ObjectStore } from '../object-store.ts';

const COMPARE_BYTES = 4 * 1024 * 1024;

export interface Content {
  sizeBytes: number;
  read(position: number, sizeBytes: number): Promise<Uint8Array>;
  put(store: ObjectStore, key: string): Promise<void>;
}

export function bytesContent(bytes: Uint8Array): Content {
  return {
    sizeBytes: bytes.length,
    read: (position, sizeBytes) => Promise.resolve(bytes.subarray(position, position + sizeBytes)),
    put: (store, key) => store.put(key, bytes),
  };
}

export function fileContent(disk: Disk, path: string, sizeBytes: number): Content {
  async function read(position: number, count: number): Promise<Uint8Array> {
    const bytes = Buffer.allocUnsafe(count);
    const file = await disk.open(path, 'read');
    return bytes.subarray(0, await file.read(bytes, position).finally(() => file.close()));
  }
  return { sizeBytes, read, put: (store, key) => store.putFile(key, path) };
}

async function holdsSame(store: ObjectStore, key: string, content: Content): Promise<boolean> {
  for (let at = 0; at < content.sizeBytes; at += COMPARE_BYTES) {
    const count = Math.min(COMPARE_BYTES, content.sizeBytes - at);
    const [stored, wanted] = await Promise.all([store.get(key, at, count), content.read(at, count)]);
    if (Buffer.compare(stored, wanted) !== 0) return false;
  }
  return true;
}

/** Keeps an object that is right already. Anything else there, such as an unfinished upload, is deleted first. */
export async function writeOnce(store: ObjectStore, key: string, content: Content, wasTried: boolean): Promise<void> {
  const found = await storedSize(store, key);
  if (found === content.sizeBytes && (await holdsSame(store, key, content))) return;
  if (found !== undefined || wasTried) await store.delete([key]);
  await content.put(store, key);
  if ((await storedSize(store, key)) === content.sizeBytes) return;
  throw new VarveError('unavailable', `The new archive took ${key} but does not list all of it. Check its log.`);
}
