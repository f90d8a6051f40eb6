import { mkdtempSync, rmSync, statfsSync } from 'node:fs';
import { constants } from 'node:os';
import { join } from 'node:path';
import { GB } from './stats.ts';

const TMPFS = 0x01021994;

/** Refuses a folder in which the run would measure no disk, or fill it. */
export function checkDisk(dir: string, storedBytes: number): void {
  const { type, bavail, bsize } = statfsSync(dir);
  if (type === TMPFS) throw new Error(`${dir} is in memory, where a sync costs nothing. Name a disk with --dir.`);
  // Beyond the records: indexes, journals and what the rest of the machine needs.
  const neededGb = (storedBytes * 1.25) / GB + 2;
  const freeGb = (bavail * bsize) / GB;
  if (freeGb < neededGb) {
    throw new Error(
      `The run needs ${neededGb.toFixed(1)} GB in ${dir}, which has ${freeGb.toFixed(1)} GB free. ` +
        'Name another folder with --dir, or lower --warm, --rounds or --round-mb.',
    );
  }
}

/**
 * Gives all services one temporary folder under `dir`, and returns the way to exit that removes it.
 * A signal or a crash takes that way too.
 */
export function useScratch(dir: string): (code: number) => never {
  const scratch = mkdtempSync(join(dir, 'varve-bench-'));
  process.env.TMPDIR = scratch;
  const exit = (code: number): never => {
    // Added last, so that it runs after the listeners that kill the services.
    process.on('exit', () => rmSync(scratch, { recursive: true, force: true, maxRetries: 10 }));
    process.exit(code);
  };
  process.on('uncaughtException', (error) => {
    console.error(error);
    exit(1);
  });
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP'] as const) {
    process.on(signal, () => exit(128 + constants.signals[signal]));
  }
  return exit;
}
