// An object store in memory.
import { memoryOf, type Destination, type ObjectStore } from '../../../src/offload/object-store.ts';
import * as failures from '../../../src/offload/stores/failures.ts';
import { checkKey, checkListing, checkRange } from '../../../src/offload/stores/keys.ts';

export class Bucket {
  readonly objects: Map<string, Buffer>;
  isAway = false;

  constructor(objects?: Map<string, Buffer>) {
    this.objects = new Map(objects);
  }

  keysUnder(prefix: string): string[] {
    return [...this.objects.keys()].filter((key) => key.startsWith(prefix)).sort();
  }
}

/** Each call takes effect at once. */
export class MemoryStore implements ObjectStore {
  readonly #bucket: Bucket;
  readonly #readFile: (path: string) => Buffer;
  #isClosed = false;

  constructor(bucket: Bucket, readFile: (path: string) => Buffer) {
    this.#bucket = bucket;
    this.#readFile = readFile;
  }

  get #objects() {
    if (this.#isClosed) throw failures.storeClosed();
    return this.#bucket.objects;
  }

  async check() {
    await this.list('', 0);
  }

  async put(key: string, bytes: Uint8Array) {
    checkKey(key);
    if (this.#objects.has(key)) throw failures.keyTaken(key);
    this.#objects.set(key, Buffer.from(bytes));
  }

  async putFile(key: string, path: string) {
    await this.put(key, this.readSource(path));
  }

  readSource(path: string): Buffer {
    try {
      return this.#readFile(path);
    } catch (error) {
      throw failures.sourceUnreadable(path, error);
    }
  }

  async get(key: string, position: number, sizeBytes: number, into?: Destination) {
    checkRange(key, position, sizeBytes);
    const object = this.#objects.get(key);
    if (!object) throw failures.objectMissing(key);
    if (position + sizeBytes > object.length) throw failures.objectTooShort(key, position + sizeBytes);
    const bytes = memoryOf(into, sizeBytes);
    object.copy(bytes, 0, position);
    return bytes;
  }

  async list(prefix: string, limit = Infinity, after = '') {
    checkListing(prefix, limit);
    const objects = this.#objects;
    const keys = this.#bucket.keysUnder(prefix).filter((key) => key > after);
    return keys.slice(0, limit).map((key) => ({ key, sizeBytes: objects.get(key)!.length }));
  }

  async delete(keys: string[]) {
    keys.forEach(checkKey);
    for (const key of keys) this.#objects.delete(key);
  }

  async close() {
    this.#isClosed = true;
  }
}
