import { readFile, stat } from 'node:fs/promises';
import type { Logger } from 'pino';
import { messageOf, systemCode, VarveError } from '../../system/errors.ts';
import type { PemFile } from './pem.ts';

const MAX_FILE_BYTES = 4 * 1024 * 1024;

export type NamedPath = [flag: string, path: string];

async function readPemFile([flag, path]: NamedPath): Promise<PemFile> {
  // The text of a key may be given in place of its path.
  if (/-----|\n/.test(path)) throw new VarveError('usage', `${flag} takes the path of a file, not its content.`);
  const label = `${flag} ${path}`;
  try {
    const found = await stat(path);
    if (found.isFile() && found.size <= MAX_FILE_BYTES) return { label, bytes: await readFile(path) };
  } catch (error) {
    // So may a password.
    const shown = flag.includes('password') ? `the file of ${flag}` : label;
    throw new VarveError('usage', `Cannot read ${shown} (${systemCode(error)}). Check the path and who may read it.`);
  }
  throw new VarveError('usage', `${label} must be a file of at most 4 MiB.`);
}

/** The last good value of some files. Comparing their bytes notices every way of replacing them, on any file system. */
export class WatchedFiles<Value> {
  value!: Value;
  readonly #paths: NamedPath[];
  readonly #parse: (files: PemFile[]) => Value;
  #taken: PemFile[] = [];
  #fault: { message: string; isLogged: boolean } | undefined;

  constructor(paths: NamedPath[], parse: (files: PemFile[]) => Value) {
    this.#paths = paths;
    this.#parse = parse;
  }

  /** Returns whether the value is new. */
  async load(): Promise<boolean> {
    const files: PemFile[] = [];
    for (const path of this.#paths) files.push(await readPemFile(path));
    if (files.every(({ bytes }, index) => this.#taken[index]?.bytes.equals(bytes))) return false;
    this.value = this.#parse(files);
    this.#taken = files;
    return true;
  }

  /** A fault is logged once, and unless `isAsked` only when seen twice: a renewal may be half done. */
  async reload(logger: Logger, isAsked: boolean): Promise<boolean> {
    try {
      const isNew = await this.load();
      this.#fault = undefined;
      if (isNew) logger.info(`Reloaded ${this.#taken[0]!.label}`);
      return isNew;
    } catch (error) {
      const message = messageOf(error);
      const known = this.#fault?.message === message ? this.#fault : undefined;
      if (isAsked || known?.isLogged === false) logger.error(`${message} What was loaded before stays in use`);
      this.#fault = { message, isLogged: isAsked || known !== undefined };
      return false;
    }
  }
}
