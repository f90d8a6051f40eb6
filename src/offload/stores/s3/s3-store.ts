import type { Destination, ObjectStore, StoredObject } from '../../object-store.ts';
import { keyTaken, objectMissing } from '../failures.ts';
import { checkKey, checkListing, checkRange } from '../keys.ts';
import { objectName } from './explain.ts';
import { Pool } from './pool.ts';
import { Reader } from './reader.ts';
import { removeObjects } from './remove.ts';
import type { S3Settings } from './settings.ts';
import { FileSources, memorySource, type Source } from './sources.ts';
import { Upload } from './upload.ts';

const READ_CONNECTIONS = 32;
const WRITE_CONNECTIONS = 16;

/** An archive in a bucket. One behaviour suits CORTX, MinIO, Ceph and AWS. Reads and writes never wait for each other. */
export class S3Store implements ObjectStore {
  readonly #settings: S3Settings;
  readonly #reads: Pool;
  readonly #writes: Pool;
  readonly #reader: Reader;
  readonly #files = new FileSources();
  readonly #keysBeingWritten = new Set<string>();
  /** Whether the last write went through. */
  #isWorking = false;

  constructor(settings: S3Settings) {
    this.#settings = settings;
    this.#reads = new Pool(settings, READ_CONNECTIONS, true);
    this.#writes = new Pool(settings, WRITE_CONNECTIONS);
    this.#reader = new Reader(settings, this.#reads);
  }

  async check(): Promise<void> {
    await this.list('', 1);
  }

  put(key: string, bytes: Uint8Array): Promise<void> {
    return this.#write(key, memorySource(bytes));
  }

  async putFile(key: string, path: string, isFresh = false): Promise<void> {
    await this.#write(key, await this.#files.open(path), isFresh);
  }

  async get(key: string, position: number, sizeBytes: number, into?: Destination): Promise<Uint8Array> {
    checkRange(key, position, sizeBytes);
    if (sizeBytes > 0) return this.#reader.get(key, position, sizeBytes, into);
    // HTTP has no empty range.
    if (position > 0) await this.#reader.get(key, position - 1, 1);
    else if (!(await this.#reader.exists(key))) throw objectMissing(objectName(this.#settings, key));
    return new Uint8Array();
  }

  async list(prefix: string, limit = Infinity, after = ''): Promise<StoredObject[]> {
    checkListing(prefix, limit);
    return this.#reader.list(prefix, limit, after);
  }

  async delete(keys: string[]): Promise<void> {
    keys.forEach(checkKey);
    await removeObjects(this.#settings, this.#writes, keys);
  }

  close(): Promise<void> {
    this.#reads.close();
    this.#writes.close();
    return Promise.resolve();
  }

  async #write(key: string, source: Source, isFresh = false): Promise<void> {
    checkKey(key);
    const name = objectName(this.#settings, key);
    if (this.#keysBeingWritten.has(key)) throw keyTaken(name);
    this.#keysBeingWritten.add(key);
    try {
      // Not a fence against another writer. It lets a later HEAD prove this write, and it hears of a wrong key or
      // bucket in words, where a server that refuses a large body early may be seen only to hang up.
      const mayAssume = isFresh && this.#isWorking;
      if (!mayAssume && (await new Reader(this.#settings, this.#writes).exists(key))) throw keyTaken(name);
      await new Upload(this.#settings, this.#writes, key, source).run();
      this.#isWorking = true;
    } catch (error) {
      this.#isWorking = false;
      throw error;
    } finally {
      this.#keysBeingWritten.delete(key);
    }
  }
}
