import { constants } from 'node:fs';
import { copyFile, link } from 'node:fs/promises';
import type { Disk, DiskFile } from '../../system/disk.ts';
import { systemCode } from '../../system/errors.ts';

/** Another file system, or one without hard links. */
const CANNOT_LINK = ['EXDEV', 'EPERM', 'ENOTSUP', 'ENOSYS', 'EMLINK'];
const COMPARE_BYTES = 1024 * 1024;

async function haveSameBytes(first: DiskFile, second: DiskFile): Promise<boolean> {
  const [left, right] = [Buffer.allocUnsafe(COMPARE_BYTES), Buffer.allocUnsafe(COMPARE_BYTES)];
  for (let position = 0; ; position += COMPARE_BYTES) {
    const [leftBytes, rightBytes] = await Promise.all([first.read(left, position), second.read(right, position)]);
    if (!left.subarray(0, leftBytes).equals(right.subarray(0, rightBytes))) return false;
    if (leftBytes < COMPARE_BYTES) return true;
  }
}

/** Gives the file `from` the new name `to` as well; where that cannot be, copies it and compares the two. */
export async function linkOrCopy(disk: Disk, from: string, to: string): Promise<void> {
  try {
    return await link(from, to);
  } catch (error) {
    if (!CANNOT_LINK.includes(systemCode(error) ?? '')) throw error;
  }
  await copyFile(from, to, constants.COPYFILE_EXCL | constants.COPYFILE_FICLONE);
  const original = await disk.open(from, 'read');
  try {
    const copy = await disk.open(to, 'read');
    const isSame = await haveSameBytes(original, copy).finally(() => copy.close());
    if (!isSame) throw new Error(`its copy of ${from} differs from the original`);
  } finally {
    await original.close();
  }
}
