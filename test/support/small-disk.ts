import { openSqliteCatalog } from '../../src/catalog/sqlite.ts';
import { watchedDisk } from './watched-disk.ts';

const BLOCK = 4096;
const CATALOG_WRITES = /^(commit|begin|finish|end|update|create|delete|trim|logRun|reserve)/;

const noSpace = () => Object.assign(new Error('ENOSPC: no space left on device'), { code: 'ENOSPC' });

/**
 * Ports for a disk of this size. It counts the blocks that are written inside `dataDir`, and the catalog cannot write
 * while none is free. `takenBytes` is what other programs hold.
 */
export function smallDisk(dataDir: string, totalBytes: number) {
  const blocks = new Map<string, Set<number>>();
  const usedBytes = () => [...blocks.values()].reduce((sum, { size }) => sum + size * BLOCK, 0);
  const freeBytes = () => Math.max(totalBytes - small.takenBytes - usedBytes(), 0);

  const disk = watchedDisk(async ({ action, path, bytes, position, sizeBytes }, run) => {
    if (!path.startsWith(dataDir)) return run();
    const held = blocks.get(path) ?? new Set();
    if (action === 'write') {
      const fresh = Array.from({ length: bytes.length / BLOCK }, (_, i) => position / BLOCK + i).filter(
        (at) => !held.has(at),
      );
      if (fresh.length * BLOCK > freeBytes()) throw noSpace();
      for (const at of fresh) held.add(at);
      blocks.set(path, held);
    }
    if (action === 'truncate') for (const at of held) if (at * BLOCK >= sizeBytes) held.delete(at);
    if (action === 'remove') blocks.delete(path);
    return run();
  });

  const openCatalog = async (path) =>
    new Proxy(await openSqliteCatalog(path), {
      get: (target, name: string) =>
        CATALOG_WRITES.test(name) && freeBytes() <= 0 ? () => Promise.reject(noSpace()) : target[name],
    });

  const small = {
    takenBytes: 0,
    freeBytes,
    /** Another program takes all but this much. */
    fill: (leftBytes = 0) => void (small.takenBytes += freeBytes() - leftBytes),
    ports: { openCatalog, disk: { ...disk, space: async () => ({ freeBytes: freeBytes(), totalBytes }) } },
  };
  return small;
}
