// The disk of the data directory. A directory that does not exist is not made: the nearest that does stands in for it.
import { randomBytes, randomFillSync } from 'node:crypto';
import { constants } from 'node:fs';
import { lstat, stat, statfs } from 'node:fs/promises';
import { dirname, join, resolve } from 'node:path';
import type { BrokerOptions } from '../options.ts';
import { journalCapacityFor, roomSizes } from '../storage/room/sizes.ts';
import { alignedMemory, DISK_BLOCK_BYTES, openDirect, type Disk, type DiskFile } from '../system/disk.ts';
import { systemCode } from '../system/errors.ts';
import { formatSize } from '../system/format.ts';
import { fail, warning, type Checkup, type Verdict } from './checkup.ts';
import { formatMs, formatSpeed, medianMs, timeMs } from './measure.ts';

const MIB = 1024 * 1024;
const WRITE_BYTES = 4 * MIB;
const PROBE_BYTES = 32 * MIB;
const SLOW_SYNC_MS = 20;
const SLOW_BYTES_PER_MS = (20 * MIB) / 1000;

const IN_MEMORY = 'so a restart of the machine loses all that is not archived. Put --data-dir on a disk.';
const REMOTE = "whose locks and syncs may not hold as the catalog's must. Put --data-dir on a local disk.";
/** By the number that Linux's statfs gives. */
const RISKY_SYSTEMS = new Map([
  [0x01021994, `It is tmpfs, which is memory, ${IN_MEMORY}`],
  [0x858458f6, `It is ramfs, which is memory, ${IN_MEMORY}`],
  [0x794c7630, "It is an overlay, such as a container's own, and goes when that does. Mount a volume at --data-dir."],
  [0x6969, `It is NFS, ${REMOTE}`],
  [0xff534d42, `It is SMB, ${REMOTE}`],
  [0xfe534d42, `It is SMB, ${REMOTE}`],
  [0x65735546, `It is a FUSE file system, ${REMOTE}`],
]);

export async function nearestFolder(path: string): Promise<string> {
  const isAbsent = await lstat(path).then(
    () => false,
    (error: Error) => /^ENO(ENT|TDIR)$/.test(systemCode(error) ?? '') || Promise.reject(error),
  );
  if (isAbsent && dirname(path) !== path) return nearestFolder(dirname(path));
  return (await stat(path)).isDirectory() ? path : fail(`${path} is not a folder. Choose another --data-dir.`);
}

async function judgeFileSystem(folder: string, { catalog, readOnly }: BrokerOptions): Promise<string | Verdict> {
  if (catalog || readOnly) return "Any will do: this broker's disk holds only copies of the records.";
  if (process.platform !== 'linux') return { status: 'skipped', message: 'Only Linux tells its kind.' };
  const risk = RISKY_SYSTEMS.get((await statfs(folder)).type >>> 0);
  return risk ? warning(risk) : 'It is not memory, an overlay or a network share.';
}

function judgeSpace(freeBytes: number, journalBytes: number): string | Verdict {
  if (freeBytes === Infinity) return warning('The file system tells no size, so Varve cannot see it fill. Watch it.');
  const { reserveBytes, evictBelowBytes } = roomSizes(journalBytes);
  const free = `${formatSize(freeBytes)} is free`;
  const cure = 'Free some, or choose another --data-dir.';
  if (freeBytes <= reserveBytes) fail(`${free}, and producers are refused below ${formatSize(reserveBytes)}. ${cure}`);
  const wantedBytes = journalBytes + reserveBytes + evictBelowBytes;
  if (freeBytes >= wantedBytes) return `${free}.`;
  return warning(`${free}, and the journal and the reserves want ${formatSize(wantedBytes)}. ${cure}`);
}

async function judgeSync(file: DiskFile, bytes: Buffer): Promise<string | Verdict> {
  const syncMs = await medianMs((index) => file.write(bytes.subarray(0, DISK_BLOCK_BYTES), index * DISK_BLOCK_BYTES));
  const found = `A small synced write takes ${formatMs(syncMs)}`;
  return syncMs < SLOW_SYNC_MS ? `${found}.` : warning(`${found}, and each producer waits for one. Use an SSD.`);
}

async function judgeSpeed(file: DiskFile, bytes: Buffer): Promise<string | Verdict> {
  const durationMs = await timeMs(async () => {
    for (let position = 0; position < PROBE_BYTES; position += bytes.length) await file.write(bytes, position);
  });
  const found = `Large synced writes run at ${formatSpeed(PROBE_BYTES, durationMs)}`;
  const isSlow = PROBE_BYTES / durationMs < SLOW_BYTES_PER_MS;
  return isSlow ? warning(`${found}, which bounds producers. Use a faster disk, or a less busy one.`) : `${found}.`;
}

export async function checkDisk(checkup: Checkup, options: BrokerOptions, disk: Disk): Promise<void> {
  const part = checkup.part('disk', 'Check that the disk is sound and this user may write it, or change --data-dir.');
  const dataDir = resolve(options.dataDir);
  let folder = dataDir;
  let file: DiskFile | undefined;
  let isDirect = false;
  let spareBytes = 0;

  const isWritable = await part.check('writable', async () => {
    folder = await nearestFolder(dataDir);
    const path = join(folder, `.varve-doctor-${randomBytes(8).toString('hex')}`);
    try {
      file = await disk.open(path, 'synced');
      const direct = await openDirect(path, constants.O_RDONLY);
      isDirect = direct !== undefined;
      await direct?.close();
    } finally {
      // It is written without a name, so that not even a kill leaves it behind.
      await disk.remove(path);
    }
    await disk.syncFolder(folder);
    return folder === dataDir ? `${dataDir} takes new files.` : `${dataDir} does not exist yet, and can be made.`;
  });
  if (isWritable) {
    await part.check('filesystem', () => judgeFileSystem(folder, options));
    await part.check('space', async () => {
      const { freeBytes, totalBytes } = await disk.space(folder);
      const journalBytes = journalCapacityFor(dataDir, totalBytes);
      const { reserveBytes, evictBelowBytes } = roomSizes(journalBytes);
      spareBytes = freeBytes - reserveBytes - evictBelowBytes;
      return judgeSpace(freeBytes, journalBytes);
    });
    const indirect =
      'There is none here, so writes pass through the page cache, which is slower. ext4 and XFS have it.';
    await part.check('direct', () => (isDirect ? 'Writes bypass the page cache.' : warning(indirect)));
    // Random, since some disks take zeros without writing them.
    const bytes = randomFillSync(alignedMemory(WRITE_BYTES));
    if (!(await part.check('sync', () => judgeSync(file!, bytes)))) part.skip('The disk does not sync.', 'speed');
    else if (spareBytes < PROBE_BYTES) part.skip('It would take space that a running broker needs.', 'speed');
    else await part.check('speed', () => judgeSpeed(file!, bytes));
  } else {
    part.skip('The folder cannot be written.', 'filesystem', 'space', 'direct', 'sync', 'speed');
  }
  // Closing waits for a write that hangs.
  void file?.close().catch(() => {});
}
