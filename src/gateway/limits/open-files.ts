import { readFileSync } from 'node:fs';

/** For segments, the catalog, the archive, other gateways and the admin port. */
const MAX_KEPT_FILES = 2000;

/** How many connections the process's limit on open files leaves room for. Only Linux tells. */
export function connectionsWithinFileLimit(): number {
  try {
    const files = Number(/^Max open files\s+(\d+)/m.exec(readFileSync('/proc/self/limits', 'utf8'))?.[1]);
    return files > 0 ? files - Math.min(MAX_KEPT_FILES, Math.ceil(files / 4)) : Infinity;
  } catch {
    return Infinity;
  }
}
