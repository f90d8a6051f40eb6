/**
 * The port to an archive. Keys are relative to the archive's prefix, keep to `A-Za-z0-9._-/`, and are written once:
 * after a failed write the caller takes a new key. Failures are VarveErrors that name the cause and the cure.
 * Arguments and results are plain data, so that a store can run on another thread.
 */
export interface ObjectStore {
  /** Fails unless the archive exists and these credentials can list it. */
  check(): Promise<void>;
  /** Resolves once the object is stored durably and checked. */
  put(key: string, bytes: Uint8Array): Promise<void>;
  /** As `put`, from a file that never changes, in bounded memory. `isFresh` vouches that the key has just been drawn. */
  putFile(key: string, path: string, isFresh?: boolean): Promise<void>;
  /**
   * Exactly the bytes asked for, in `into` where that can be, or else in an ArrayBuffer of their own. An object that
   * ends before them is `damaged`.
   */
  get(key: string, position: number, sizeBytes: number, into?: Destination): Promise<Uint8Array>;
  /** The objects whose keys start with `prefix`, in key order, up to `limit` of them, from beyond `after` on. */
  list(prefix: string, limit?: number, after?: string): Promise<StoredObject[]>;
  /** Removes these objects and any unfinished upload to them. A key that holds nothing is no error. */
  delete(keys: string[]): Promise<void>;
  /** Ends the calls in flight and frees the connections. */
  close(): Promise<void>;
}

/** An ArrayBuffer that the caller gives up, or a view of shared memory. */
export type Destination = ArrayBuffer | Uint8Array;

export function memoryOf(into: Destination | undefined, sizeBytes: number): Uint8Array {
  if (into instanceof Uint8Array) return into.subarray(0, sizeBytes);
  return new Uint8Array(into ?? new ArrayBuffer(sizeBytes), 0, sizeBytes);
}

export interface StoredObject {
  key: string;
  sizeBytes: number;
}

/** Nothing if a listing does not show the key. */
export async function storedSize(store: ObjectStore, key: string): Promise<number | undefined> {
  const [object] = await store.list(key, 1);
  return object?.key === key ? object.sizeBytes : undefined;
}
