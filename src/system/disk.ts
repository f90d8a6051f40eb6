import { constants, fdatasync, write } from 'node:fs';
import { copyFile, mkdir, open, readdir, rm, statfs, type FileHandle } from 'node:fs/promises';
import { dirname, resolve } from 'node:path';
import { promisify } from 'node:util';
import { systemCode } from './errors.ts';

/** Direct I/O wants positions, sizes and addresses in multiples of this. */
export const DISK_BLOCK_BYTES = 4096;

export interface DiskFile {
  /** Fills `into`, and returns fewer bytes only at the end of the file. */
  read(into: Uint8Array, position: number): Promise<number>;
  write(bytes: Uint8Array, position: number): Promise<void>;
  truncate(sizeBytes: number): Promise<void>;
  sync(): Promise<void>;
  close(): Promise<void>;
}

/**
 * - `read`: an existing file;
 * - `scan`: the same, to be read once;
 * - `new`: a file that must not exist yet;
 * - `synced`: a file that is created if absent, where a write is durable when it returns.
 *
 * The last three bypass the page cache where they can, and take only whole disk blocks of `alignedMemory`.
 */
export type OpenMode = 'read' | 'scan' | 'new' | 'synced';

export interface DiskSpace {
  /** What a user without privileges may still write. */
  freeBytes: number;
  totalBytes: number;
}

/** The file system, passed in so that tests can inject faults. */
export interface Disk {
  open(path: string, mode: OpenMode): Promise<DiskFile>;
  /** Creates a folder and its parents, durably, and for this account alone. */
  makeFolder(path: string): Promise<void>;
  syncFolder(path: string): Promise<void>;
  copy(from: string, to: string): Promise<void>;
  list(folder: string): Promise<string[]>;
  /** A file that is absent is no error. */
  remove(path: string): Promise<void>;
  /** Of the file system that holds `folder`. */
  space(folder: string): Promise<DiskSpace>;
}

export function alignUp(sizeBytes: number): number {
  return Math.ceil(sizeBytes / DISK_BLOCK_BYTES) * DISK_BLOCK_BYTES;
}

declare const WebAssembly: { Memory: new (limits: object) => { buffer: SharedArrayBuffer } };

/** Page-aligned memory that threads can share. It costs nothing until it is touched. */
export function alignedMemory(sizeBytes: number): Buffer {
  const pages = Math.ceil(sizeBytes / 65536);
  return Buffer.from(new WebAssembly.Memory({ initial: pages, maximum: pages, shared: true }).buffer, 0, sizeBytes);
}

let zeroMemory: Buffer | undefined;

/** Aligned zeros to write. They take up no memory, since nothing changes them. */
export function zeros(sizeBytes: number): Buffer {
  if (!zeroMemory || zeroMemory.length < sizeBytes) zeroMemory = alignedMemory(Math.max(sizeBytes, 4 * 1024 * 1024));
  return zeroMemory.subarray(0, sizeBytes);
}

// The callback forms cost less per call than a FileHandle's.
const writeAt = promisify(write);
const syncData = promisify(fdatasync);

function wrap(handle: FileHandle, mode: OpenMode, isDirect: boolean): DiskFile {
  const syncEachWrite = mode === 'synced' && !isDirect;
  return {
    async read(into, position) {
      let filled = 0;
      while (filled < into.length) {
        const { bytesRead } = await handle.read(into, filled, into.length - filled, position + filled);
        filled += bytesRead;
        if (bytesRead === 0 || (isDirect && bytesRead % DISK_BLOCK_BYTES !== 0)) break;
      }
      return filled;
    },
    async write(bytes, position) {
      for (let done = 0; done < bytes.length;) {
        done += (await writeAt(handle.fd, bytes, done, bytes.length - done, position + done)).bytesWritten;
      }
      if (syncEachWrite) await syncData(handle.fd);
    },
    truncate: (sizeBytes) => handle.truncate(sizeBytes),
    sync: () => handle.datasync(),
    close: () => handle.close(),
  };
}

/** Resolves with nothing where the system or the file system has no direct I/O, as on macOS and older tmpfs. */
export async function openDirect(path: string, flags: number): Promise<FileHandle | undefined> {
  if (!constants.O_DIRECT) return undefined;
  return open(path, flags | constants.O_DIRECT).catch((error) => {
    if (systemCode(error) !== 'EINVAL') throw error;
    return undefined;
  });
}

export const systemDisk: Disk = {
  async open(path, mode) {
    if (mode === 'read' || mode === 'scan') {
      const direct = mode === 'scan' ? await openDirect(path, constants.O_RDONLY) : undefined;
      return wrap(direct ?? (await open(path, 'r')), mode, direct !== undefined);
    }
    const flags = constants.O_WRONLY | constants.O_CREAT | (mode === 'new' ? constants.O_EXCL : 0);
    // A segment is guarded by its folder, since it may be linked into an archive that other accounts are meant to read.
    const plain = await open(path, flags, mode === 'new' ? 0o666 : 0o600);
    const direct = await openDirect(path, constants.O_WRONLY | (mode === 'synced' ? constants.O_DSYNC : 0));
    if (direct) await plain.close();
    return wrap(direct ?? plain, mode, direct !== undefined);
  },
  async makeFolder(path) {
    const first = await mkdir(path, { recursive: true, mode: 0o700 });
    if (first === undefined) return;
    for (let made = resolve(path); made.length >= resolve(first).length; made = dirname(made)) {
      await this.syncFolder(dirname(made));
    }
  },
  async syncFolder(path) {
    const folder = await open(path, 'r');
    await folder.sync().finally(() => folder.close());
  },
  copy: (from, to) => copyFile(from, to, constants.COPYFILE_EXCL),
  list: (folder) => readdir(folder),
  remove: (path) => rm(path, { force: true }),
  async space(folder) {
    const { bavail, blocks, bsize } = await statfs(folder);
    // Some network and FUSE file systems report no size at all.
    if (blocks === 0) return { freeBytes: Infinity, totalBytes: Infinity };
    return { freeBytes: bavail * bsize, totalBytes: blocks * bsize };
  },
};

/** For a cache, which need not outlast a power cut. */
export function withoutSyncs(disk: Disk): Disk {
  const nothing = (): Promise<void> => Promise.resolve();
  return { ...disk, syncFolder: nothing, open: async (...args) => ({ ...(await disk.open(...args)), sync: nothing }) };
}

export function isDiskFull(error: unknown): boolean {
  return /^(ENOSPC|EDQUOT)$/.test(systemCode(error) ?? '');
}

/** Runs `work` again for as long as it fails on a full disk and `makeRoom` frees some. */
export async function withRoom<T>(work: () => Promise<T>, makeRoom: () => Promise<boolean>): Promise<T> {
  for (;;) {
    try {
      return await work();
    } catch (error) {
      if (!isDiskFull(error) || !(await makeRoom())) throw error;
    }
  }
}
