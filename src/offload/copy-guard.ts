// A copy of a running broker's directory looks to the archive like that broker after a crash, and would oust it.
import { stat } from 'node:fs/promises';
import type { Catalog } from '../catalog/catalog.ts';
import type { BrokerState } from '../catalog/rows.ts';
import { VarveError } from '../system/errors.ts';

/** What stays with a file when it is renamed or mounted elsewhere, and not when it is copied. */
export async function identifyFile(path: string): Promise<string[]> {
  const { ino, birthtimeNs } = await stat(path, { bigint: true });
  return [ino, birthtimeNs].map(String);
}

/** Refuses a copy that was not taken after a clean stop. Returns what records a start, and such a stop. */
export function guardAgainstCopies(
  catalog: Catalog,
  { runningIn, archive }: BrokerState,
  identity: string[],
  { dataDir, takeOver }: { dataDir: string; takeOver: boolean },
): (isRunning: boolean) => Promise<void> {
  // Some file systems keep only one of the marks.
  const isCopy = runningIn?.every((mark, index) => mark !== identity[index]);
  // The default archive is copied along with the rest.
  if (isCopy && archive?.url && !takeOver) {
    throw new VarveError(
      'usage',
      `${dataDir} is a copy from a broker that was running or had crashed, and may be stale. Starting it would stop ` +
        `that broker. If it is gone for good, start once with --take-over. To only read ${archive.url}, use ` +
        '--read-only on a new --data-dir.',
    );
  }
  return (isRunning) => catalog.updateBrokerState({ runningIn: isRunning ? identity : null });
}
