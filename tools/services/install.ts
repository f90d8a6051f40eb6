import { execFile, type ExecFileOptions } from 'node:child_process';
import { createHash } from 'node:crypto';
import { existsSync } from 'node:fs';
import { mkdir, mkdtemp, rename, rm, rmdir } from 'node:fs/promises';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { systemCode } from '../../src/system/errors.ts';
import { SERVICES_DIR } from './process.ts';

/** A folder name that changes with what the folder is made from, so that a stale install is never used. */
export function nameFor(name: string, sources: readonly string[]): string {
  return `${name}-${createHash('sha256').update(JSON.stringify(sources)).digest('hex').slice(0, 12)}`;
}

/** Returns the folder `name` under .services. The first time, `fill` makes it, and it appears only once whole. */
export async function installOnce(name: string, fill: (folder: string) => Promise<unknown>): Promise<string> {
  const home = join(SERVICES_DIR, name);
  if (existsSync(home)) return home;
  await mkdir(SERVICES_DIR, { recursive: true });
  const staging = await mkdtemp(`${home}-`);
  try {
    await fill(staging);
    await rename(staging, home);
  } catch (error) {
    // Another test file may have finished the same install first.
    if (!existsSync(home)) throw error;
  } finally {
    await rm(staging, { recursive: true, force: true });
  }
  return home;
}

/** Runs a package manager or a compiler. Its failure carries all that it printed. */
export async function runInstaller(command: string, args: string[], options: ExecFileOptions = {}): Promise<void> {
  await promisify(execFile)(command, args, options).catch((cause: Error & { stdout: string }) => {
    const isMissing = systemCode(cause) === 'ENOENT';
    throw new Error(isMissing ? `Install ${command}, and put it on PATH.` : cause.message + cause.stdout, { cause });
  });
}

/** As `installOnce`, for a package of conda-forge. Needs micromamba. */
export function installFromConda(name: string, spec: string): Promise<string> {
  return installOnce(name, async (folder) => {
    // micromamba refuses a folder that it did not make.
    await rmdir(folder);
    await runInstaller('micromamba', ['create', '-y', '-p', folder, '-c', 'conda-forge', spec]);
  });
}
