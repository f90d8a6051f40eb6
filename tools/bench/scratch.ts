import { chmodSync, mkdtempSync, rmSync, statfsSync } from 'node:fs';
import { constants } from 'node:os';
import { join } from 'node:path';
import { messageOf } from '../../src/system/errors.ts';
import { GB } from './stats.ts';

const TMPFS = 0x01021994;

/** Refuses a folder in which the run would measure no disk, or fill it. */
function checkDisk(dir: string, storedBytes: number, sizeFlags: string): void {
  const { type, bavail, bsize } = statfsSync(dir);
  if (type === TMPFS) throw new Error(`${dir} is in memory, where a sync costs nothing. Name a disk with --dir.`);
  // Beyond the records: indexes, journals and what the rest of the machine needs.
  const neededGb = (storedBytes * 1.25) / GB + 2;
  const freeGb = (bavail * bsize) / GB;
  if (freeGb < neededGb) {
    throw new Error(
      `The run needs ${neededGb.toFixed(1)} GB in ${dir}, which has ${freeGb.toFixed(1)} GB free. ` +
        `Name another folder with --dir, or lower ${sizeFlags}.`,
    );
  }
}

/**
 * Gives all services one temporary folder under `dir`, and returns the way to exit that removes it.
 * A signal or a crash takes that way too.
 */
function useScratch(dir: string): (code: number) => never {
  const scratch = mkdtempSync(join(dir, 'varve-bench-'));
  // PostgreSQL may run as another user, who has to reach its own folder in here.
  chmodSync(scratch, 0o711);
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

/** Runs a benchmark that says whether it passed, and exits. `sizeFlags` are those that would make it store less. */
export async function runInScratch(dir: string, storedBytes: number, sizeFlags: string, run: () => Promise<boolean>) {
  // The client that creates MinIO's bucket would print it in the middle of the progress lines.
  process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED = 'true';
  let exit: (code: number) => never = process.exit;
  let passed = false;
  try {
    if (process.platform !== 'linux') throw new Error('The benchmark reads /proc, so it runs on Linux only.');
    checkDisk(dir, storedBytes, sizeFlags);
    exit = useScratch(dir);
    passed = await run();
  } catch (error) {
    console.error(messageOf(error));
  }
  process.stdout.write('', () => exit(passed ? 0 : 1));
}
