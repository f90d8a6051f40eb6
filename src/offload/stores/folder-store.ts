import { constants } from 'node:fs';
import { access, mkdir, readdir, rename, stat, unlink, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { systemDisk, type Disk } from '../../system/disk.ts';
import { messageOf, systemCode, VarveError } from '../../system/errors.ts';
import { memoryOf, type Destination, type ObjectStore, type StoredObject } from '../object-store.ts';
import { keyTaken, objectMissing, objectTooShort, sourceUnreadable, storeClosed } from './failures.ts';
import { checkKey, checkListing, checkRange, isKey } from './keys.ts';
import { linkOrCopy } from './link-or-copy.ts';

/** No key holds a `~`, so an unfinished object is never read or listed. */
const UNFINISHED = '~unfinished';

function ignoreAbsent(error: unknown): undefined {
  if (!['ENOENT', 'ENOTDIR', 'EISDIR'].includes(systemCode(error) ?? '')) throw error;
}

/** An archive in a folder: one file for each object. It never creates that folder, which may be on an unmounted disk. */
export class FolderStore implements ObjectStore {
  readonly #root: string;
  readonly #disk: Disk;
  readonly #running = new Set<Promise<unknown>>();
  #closed = false;

  constructor(root: string, disk = systemDisk) {
    this.#root = root;
    this.#disk = disk;
  }

  check(): Promise<void> {
    return this.#run(async () => {
      await this.#requireRoot();
      await access(this.#root, constants.R_OK | constants.X_OK);
    });
  }

  put(key: string, bytes: Uint8Array): Promise<void> {
    return this.#run(() => this.#publish(key, (draft) => writeFile(draft, bytes, { flag: 'wx' })));
  }

  putFile(key: string, path: string): Promise<void> {
    return this.#run(async () => {
      await stat(path).catch((error) => Promise.reject(sourceUnreadable(path, error)));
      await this.#publish(key, (draft) => linkOrCopy(this.#disk, path, draft));
    });
  }

  get(key: string, position: number, sizeBytes: number, into?: Destination): Promise<Uint8Array> {
    return this.#run(async () => {
      checkRange(key, position, sizeBytes);
      const path = join(this.#root, key);
      const stats = await stat(path).catch(ignoreAbsent);
      if (!stats?.isFile()) {
        await this.#requireRoot();
        throw objectMissing(path);
      }
      if (stats.size < position + sizeBytes) throw objectTooShort(path, position + sizeBytes);
      const bytes = memoryOf(into, sizeBytes);
      const file = await this.#disk.open(path, 'read');
      const readBytes = await file.read(bytes, position).finally(() => file.close());
      if (readBytes < sizeBytes) throw objectTooShort(path, position + sizeBytes);
      return bytes;
    });
  }

  list(prefix: string, limit = Infinity, after = ''): Promise<StoredObject[]> {
    return this.#run(async () => {
      checkListing(prefix, limit);
      const found: StoredObject[] = [];
      for await (const object of this.#walk(prefix.slice(0, prefix.lastIndexOf('/') + 1), prefix, after)) {
        if (found.length === limit) break;
        found.push(object);
      }
      await this.#requireRoot();
      return found;
    });
  }

  delete(keys: string[]): Promise<void> {
    return this.#run(async () => {
      keys.forEach(checkKey);
      await this.#requireRoot();
      const paths = keys.map((key) => join(this.#root, key));
      for (const path of paths) {
        for (const file of [path + UNFINISHED, path]) await unlink(file).catch(ignoreAbsent);
      }
      for (const folder of new Set(paths.map(dirname))) await this.#disk.syncFolder(folder).catch(ignoreAbsent);
    });
  }

  async close(): Promise<void> {
    this.#closed = true;
    await Promise.allSettled(this.#running);
  }

  async #run<Result>(work: () => Promise<Result>): Promise<Result> {
    if (this.#closed) throw storeClosed();
    const running = work();
    this.#running.add(running);
    try {
      return await running;
    } catch (error) {
      throw error instanceof VarveError ? error : this.#explain(error);
    } finally {
      this.#running.delete(running);
    }
  }

  #explain(cause: unknown): VarveError {
    const failed = `The archive folder ${this.#root} failed: ${messageOf(cause)}.`;
    return ['EACCES', 'EPERM', 'EROFS'].includes(systemCode(cause) ?? '')
      ? new VarveError('usage', `${failed} Let the user that runs Varve read and write it.`, { cause })
      : new VarveError('unavailable', `${failed} Check that its disk is mounted, sound and not full.`, { cause });
  }

  async #requireRoot(): Promise<void> {
    const stats = await stat(this.#root).catch(ignoreAbsent);
    if (stats?.isDirectory()) return;
    const fault = stats ? 'is not a folder. Correct --archive' : 'does not exist. Mount its disk, or create it';
    throw new VarveError('usage', `The archive folder ${this.#root} ${fault}.`);
  }

  /** `create` fails if the draft exists, which makes the draft a lock on its key. */
  async #publish(key: string, create: (draft: string) => Promise<void>): Promise<void> {
    checkKey(key);
    await this.#requireRoot();
    const folders = [this.#root];
    for (const name of key.split('/').slice(0, -1)) {
      folders.push(join(folders.at(-1)!, name));
      await mkdir(folders.at(-1)!).catch((error) => {
        if (systemCode(error) !== 'EEXIST') throw error;
      });
    }
    const path = join(this.#root, key);
    const draft = path + UNFINISHED;
    try {
      await create(draft);
      const file = await this.#disk.open(draft, 'read');
      await file.sync().finally(() => file.close());
      if (await stat(path).catch(ignoreAbsent)) throw keyTaken(path);
      await rename(draft, path);
    } catch (error) {
      if (systemCode(error) === 'EEXIST') throw keyTaken(path);
      await unlink(draft).catch(() => {});
      throw error;
    }
    // All of them: a folder that was there may be the unsynced work of another call, or of a process that crashed.
    await Promise.all(folders.map((folder) => this.#disk.syncFolder(folder)));
  }

  /** `folder` is empty or ends in a slash. So do the names of folders here, which sorts them as their keys sort. */
  async *#walk(folder: string, prefix: string, after: string): AsyncIterable<StoredObject> {
    const entries = await readdir(join(this.#root, folder), { withFileTypes: true }).catch(ignoreAbsent);
    const keys = (entries ?? [])
      .filter((entry) => isKey(entry.name))
      .map((entry) => folder + entry.name + (entry.isDirectory() ? '/' : ''))
      .filter((key) => key.startsWith(prefix));
    for (const key of keys.sort()) {
      if (key.endsWith('/')) {
        yield* this.#walk(key, prefix, after);
        continue;
      }
      if (key <= after) continue;
      const stats = await stat(join(this.#root, key)).catch(ignoreAbsent);
      if (stats?.isFile()) yield { key, sizeBytes: stats.size };
    }
  }
}
