import { Output } from '../storage/segment/output.ts';
import type { Disk } from '../system/disk.ts';
import { asBuffer } from '../system/memory.ts';
import type { ObjectStore, StoredObject } from './object-store.ts';

export const DOWNLOAD_BYTES = 4 * 1024 * 1024;

/** Copies an object to a synced file, in place of any that is there. `staging` is aligned memory. */
export async function download(
  { store, disk }: { store: ObjectStore; disk: Disk },
  { key, sizeBytes }: StoredObject,
  path: string,
  staging: Buffer,
): Promise<void> {
  await disk.remove(path);
  const output = new Output(await disk.open(path, 'new'), staging);
  try {
    for (let at = 0; at < sizeBytes; at += DOWNLOAD_BYTES) {
      await output.add(asBuffer(await store.get(key, at, Math.min(DOWNLOAD_BYTES, sizeBytes - at))));
    }
    await output.finish();
  } finally {
    await output.close();
  }
}
