import { isLoss, VarveError } from '../../system/errors.ts';
import type { Destination, ObjectStore, StoredObject } from '../object-store.ts';

/** The archive as the rest of a broker sees it during a move: the old one, and from one moment on the new. */
export class MovingStore implements ObjectStore {
  readonly old: ObjectStore;
  readonly target: ObjectStore;
  isSwitched: boolean;
  /** Follows each segment that went to the old archive, and does not fail. */
  mirror: (key: string, path: string) => Promise<void> = () => Promise.resolve();
  /** Comes before each write, and may yet find that the switch has been made. */
  beforeWrite: () => Promise<void> = () => Promise.resolve();

  constructor(old: ObjectStore, target: ObjectStore, isSwitched: boolean) {
    this.old = old;
    this.target = target;
    this.isSwitched = isSwitched;
  }

  get #current(): ObjectStore {
    return this.isSwitched ? this.target : this.old;
  }

  check(): Promise<void> {
    return this.#current.check();
  }

  async put(key: string, bytes: Uint8Array): Promise<void> {
    await this.beforeWrite();
    await this.#current.put(key, bytes);
  }

  async putFile(key: string, path: string, isFresh?: boolean): Promise<void> {
    await this.beforeWrite();
    await this.#current.putFile(key, path, isFresh);
    if (!this.isSwitched) await this.mirror(key, path);
  }

  /** While the old archive is away, the new one serves what it has. */
  async get(key: string, position: number, sizeBytes: number, into?: Destination): Promise<Uint8Array> {
    if (this.isSwitched) return this.target.get(key, position, sizeBytes, into);
    return this.old.get(key, position, sizeBytes, into).catch((error: Error) => {
      if (isLoss(error)) throw error;
      return this.target.get(key, position, sizeBytes).catch(() => Promise.reject(error));
    });
  }

  list(prefix: string, limit?: number, after?: string): Promise<StoredObject[]> {
    return this.#current.list(prefix, limit, after);
  }

  delete(keys: string[]): Promise<void> {
    if (this.isSwitched) return this.target.delete(keys);
    return Promise.reject(new VarveError('unavailable', 'Nothing is deleted while the archive is moved.'));
  }

  async close(): Promise<void> {
    await Promise.all([this.old.close(), this.target.close()]);
  }
}
