import { systemDisk, type Disk } from '../../src/system/disk.ts';

export interface DiskStep {
  action: 'create' | 'write' | 'truncate' | 'sync' | 'syncFolder' | 'remove';
  path: string;
  /** Of a write. */
  bytes?: Uint8Array;
  position?: number;
  /** Of a truncation. */
  sizeBytes?: number;
}

/** The system's disk, with every step that changes it passed through `around`, which may delay, fail or note it. */
export function watchedDisk(around: <T>(step: DiskStep, run: () => Promise<T>) => Promise<T>): Disk {
  return {
    ...systemDisk,
    async open(path, mode) {
      if (mode === 'read' || mode === 'scan') return systemDisk.open(path, mode);
      const file = await around({ action: 'create', path }, () => systemDisk.open(path, mode));
      return {
        ...file,
        write: (bytes, position) =>
          around({ action: 'write', path, bytes, position }, () => file.write(bytes, position)),
        truncate: (sizeBytes) => around({ action: 'truncate', path, sizeBytes }, () => file.truncate(sizeBytes)),
        sync: () => around({ action: 'sync', path }, () => file.sync()),
      };
    },
    syncFolder: (path) => around({ action: 'syncFolder', path }, () => systemDisk.syncFolder(path)),
    remove: (path) => around({ action: 'remove', path }, () => systemDisk.remove(path)),
  };
}

/** A disk on which chosen steps wait until `open` is called, or fail once `fail` is. */
export function gatedDisk(matches: (step: DiskStep) => boolean) {
  const waiting: (() => void)[] = [];
  let isShut = false;
  let failure: Error | undefined;
  const gate = {
    waiting,
    attempts: 0,
    shut: () => void (isShut = true),
    open(error?: Error) {
      isShut = false;
      failure = error;
      for (const go of waiting.splice(0)) go();
    },
    disk: watchedDisk(async (step, run) => {
      if (!matches(step)) return run();
      gate.attempts++;
      if (isShut) await new Promise<void>((resolve) => waiting.push(resolve));
      if (failure) throw failure;
      return run();
    }),
  };
  return gate;
}

export const isJournalWrite = ({ action, path }: DiskStep) => action === 'write' && path.endsWith('/journal');
export const isSegmentSync = ({ action, path }: DiskStep) => action === 'sync' && path.endsWith('.segment');
