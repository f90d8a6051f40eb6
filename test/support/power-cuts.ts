import { closeSync, openSync, rmSync, statSync, truncateSync, writeSync } from 'node:fs';
import { basename, dirname, join, relative } from 'node:path';
import pLimit from 'p-limit';
import { openSqliteCatalog } from '../../src/catalog/sqlite.ts';
import { openStore } from '../../src/offload/stores/open-store.ts';
import { copyDataDir } from './data-files.ts';
import { watchedDisk } from './watched-disk.ts';

const CATALOG_WRITES = /^(commit|begin|finish|end|update|create|nextManifest|trim)/;

/** Ports that keep, after every step of disk, catalog and store, what a power cut would leave of `progress.dataDir`. */
export function recorder(root, progress) {
  const crashes = [];
  const oneAtATime = pLimit(1);
  const unsyncedData = new Set<string>();
  const unsyncedNames = new Set<string>();

  function keep(name) {
    const folder = join(root, String(crashes.length));
    const inCopy = (path) => join(folder, relative(progress.dataDir, path));
    copyDataDir(progress.dataDir, folder);
    for (const path of unsyncedData) truncateSync(inCopy(path), statSync(path).size >> 1);
    for (const path of unsyncedNames) rmSync(inCopy(path));
    crashes.push({ name, folder, acknowledged: progress.acknowledged });
    return inCopy;
  }

  const step = (name, run) => oneAtATime(() => run().finally(() => keep(name)));
  const watch = (target, isWrite) =>
    new Proxy(target, {
      get: (_, name: string) =>
        isWrite.test(name) ? (...args) => step(name, () => target[name](...args)) : target[name]?.bind(target),
    });

  const disk = watchedDisk(({ action, path, bytes, position }, run) =>
    step(`${action} ${basename(path).replace(/^\d+\./, '')}`, async () => {
      const isSegment = path.endsWith('.segment');
      if (action === 'write' && !isSegment && position > 0) {
        const torn = openSync(keep('torn journal')(path), 'r+');
        writeSync(torn, bytes, 0, 512, position);
        closeSync(torn);
      }
      const result = await run();
      if (isSegment && action === 'create') unsyncedNames.add(path);
      if (isSegment && action === 'write') unsyncedData.add(path);
      if (action === 'sync') unsyncedData.delete(path);
      for (const name of unsyncedNames)
        if (action === 'syncFolder' && dirname(name) === path) unsyncedNames.delete(name);
      return result;
    }),
  );
  const ports = {
    journalCapacityBytes: 16 * 4096,
    disk,
    openCatalog: async (path) => watch(await openSqliteCatalog(path), CATALOG_WRITES),
    openStore: (location) => watch(openStore(location), /^(put|delete)/),
  };
  return { crashes, ports };
}
