import assert from 'node:assert/strict';
import { basename, dirname } from 'node:path';
import { DISK_BLOCK_BYTES, type Disk, type DiskFile, type OpenMode } from '../../../src/system/disk.ts';
import type { Life } from './life.ts';
import { systemError, type MemoryDisk } from './memory-disk.ts';
import { SECTOR_BYTES, type MemoryFile } from './memory-file.ts';

const USUAL_MS = 1;
/** Others' files take what is not free. */
const TOTAL_BYTES = 2 ** 34;

function filePort(life: Life, disk: MemoryDisk, file: MemoryFile, path: string, mode: OpenMode): DiskFile {
  const { faults, dice } = life.world;
  const call = <Result>(verb: string, effect: () => Result) => life.call(`${verb} ${basename(path)}`, USUAL_MS, effect);
  // A wrong read of the journal's last flush cannot be told from a torn one, as docs/architecture.md says.
  const mayMisread = path.endsWith('.segment');

  function sync(): void {
    if (!faults.strikes('failed sync')) return file.sync();
    file.failSync(dice);
    throw systemError('EIO', path);
  }

  function write(bytes: Uint8Array, position: number): void {
    if (mode === 'read' || mode === 'scan') throw systemError('EBADF', path);
    assert(position % DISK_BLOCK_BYTES === 0 && bytes.length % DISK_BLOCK_BYTES === 0, `${path}: a write is unaligned`);
    const roomBytes = Math.max(file.content.length - position + disk.freeBytes, 0);
    const fails = faults.strikes('failed write');
    const doneBytes = Math.min(roomBytes, fails ? dice.below(bytes.length) : bytes.length);
    file.change(position, bytes.subarray(0, doneBytes - (doneBytes % SECTOR_BYTES)));
    if (fails || roomBytes < bytes.length) throw systemError(fails ? 'EIO' : 'ENOSPC', path);
  }

  return {
    read: (into, position) =>
      call('read', () => {
        assert(mode !== 'scan' || (position | into.length) % DISK_BLOCK_BYTES === 0, `${path}: a scan is unaligned`);
        let found = file.content.subarray(position, position + into.length);
        if (mayMisread && faults.strikes('short local read')) found = found.subarray(0, dice.below(found.length));
        into.set(found);
        if (mayMisread && faults.strikes('flipped bit in a local read')) dice.flipBit(into.subarray(0, found.length));
        return found.length;
      }),
    async write(bytes, position) {
      await call('write', () => write(bytes, position));
      if (mode !== 'synced') return;
      sync();
      await life.pause(`sync ${basename(path)}`, USUAL_MS);
    },
    truncate: (sizeBytes) => call('truncate', () => file.change(sizeBytes)),
    sync: () => call('sync', sync),
    close: async () => {},
  };
}

/** One process's way to a disk. `beforeRemoval` is told of each file that is about to go. */
export function diskPort(life: Life, disk: MemoryDisk, beforeRemoval: (path: string) => void): Disk {
  const call = <Result>(verb: string, path: string, effect: () => Result) =>
    life.call(`${verb} ${basename(path)}`, USUAL_MS, effect);
  return {
    open: (path, mode) =>
      call('open', path, () => {
        const isCreated = mode === 'new' || (mode !== 'read' && mode !== 'scan' && !disk.files.has(path));
        return filePort(life, disk, isCreated ? disk.create(path) : disk.find(path), path, mode);
      }),
    makeFolder: (path) =>
      call('makeFolder', path, () => {
        for (let made = path; !disk.folders.has(made); made = dirname(made)) disk.folders.add(made);
      }),
    syncFolder: (path) =>
      call('syncFolder', path, () => {
        if (life.world.faults.strikes('failed sync')) throw systemError('EIO', path);
        disk.syncFolder(path);
      }),
    copy: (from, to) =>
      call('copy', from, () => {
        const { content } = disk.find(from);
        disk.create(to).change(0, content);
      }),
    space: (folder) =>
      call('space', folder, () => ({ freeBytes: Math.min(disk.freeBytes, TOTAL_BYTES), totalBytes: TOTAL_BYTES })),
    list: (folder) => call('list', folder, () => disk.list(folder)),
    remove: (path) =>
      call('remove', path, () => {
        if (disk.files.has(path)) beforeRemoval(path);
        disk.files.delete(path);
      }),
  };
}
