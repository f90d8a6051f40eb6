// Tries what a broker does with an archive, on objects of its own.
import { randomBytes } from 'node:crypto';
import type { ObjectStore } from '../offload/object-store.ts';
import { PART_BYTES } from '../offload/stores/s3/sources.ts';
import { messageOf } from '../system/errors.ts';
import { fail, type Part } from './checkup.ts';
import { formatMs, formatSpeed, timeMs } from './measure.ts';

/** At the top of the archive. Varve reads nothing outside its folders, and a folder store would keep an empty one. */
const PROBE_PREFIX = 'doctor-probe-';

const SMALL_BYTES = 64 * 1024;
const NOT_FAITHFUL = 'Check the server, and any cache or proxy before it.';

class Probes {
  readonly prefix = `${PROBE_PREFIX}${randomBytes(8).toString('hex')}-`;
  /** Each key that may hold something, or an unfinished upload. */
  readonly keys: string[] = [];
  readonly #store: ObjectStore;
  readonly #small = randomBytes(SMALL_BYTES);

  constructor(store: ObjectStore) {
    this.#store = store;
  }

  async write(): Promise<string> {
    return `A small object is stored in ${formatMs(await this.#put('small', this.#small))}.`;
  }

  async ranges(): Promise<string> {
    await this.#compare('small', this.#small, 0, SMALL_BYTES);
    await this.#compare('small', this.#small, SMALL_BYTES - 24, 24);
    return `A range is read in ${formatMs(await timeMs(() => this.#compare('small', this.#small, 1001, 4097)))}.`;
  }

  async listing(): Promise<string> {
    const key = `${this.prefix}small`;
    const [listed] = await this.#store.list(this.prefix);
    if (listed?.key !== key || listed.sizeBytes !== SMALL_BYTES) {
      fail(`A listing lacks an object that was just stored, so a restore could miss records. ${NOT_FAITHFUL}`);
    }
    if ((await this.#store.list(this.prefix, 1, key)).length > 0)
      fail(`A listing ignores start-after. ${NOT_FAITHFUL}`);
    return 'A new object is listed at once.';
  }

  async multipart(): Promise<string> {
    const bytes = randomBytes(PART_BYTES + SMALL_BYTES);
    const durationMs = await this.#put('parts', bytes);
    await this.#compare('parts', bytes, PART_BYTES - 4096, 8192);
    return `An object of two parts is stored at ${formatSpeed(bytes.length, durationMs)}.`;
  }

  #put(name: string, bytes: Buffer): Promise<number> {
    this.keys.push(this.prefix + name);
    return timeMs(() => this.#store.put(this.prefix + name, bytes));
  }

  async #compare(name: string, bytes: Buffer, position: number, sizeBytes: number): Promise<void> {
    const read = await this.#store.get(this.prefix + name, position, sizeBytes);
    if (bytes.subarray(position, position + sizeBytes).equals(read)) return;
    fail(`A read gave other bytes than were stored. ${NOT_FAITHFUL}`);
  }
}

async function remove(store: ObjectStore, { keys, prefix }: Probes, byHand: string): Promise<string> {
  const failure = await store.delete(keys).then(
    () => undefined,
    (error: unknown) => messageOf(error),
  );
  const left = await store.list(prefix).catch(() => undefined);
  if (failure) fail(left?.length === 0 ? failure : `${failure} ${byHand}`);
  if (left?.length) fail(`A deleted object is still listed. Check the bucket's object lock and policy. ${byHand}`);
  return 'The probes are deleted.';
}

/** `store` is closed on the way, and `reopen` gives another. */
export async function probeStore(
  part: Part,
  store: ObjectStore,
  url: string,
  reopen: () => ObjectStore,
): Promise<void> {
  const probes = new Probes(store);
  const hasParts = url.startsWith('s3:');
  if (await part.check('write', () => probes.write())) {
    await part.check('ranges', () => probes.ranges());
    await part.check('listing', () => probes.listing());
    if (hasParts) await part.check('multipart', () => probes.multipart());
  } else {
    part.skip('Nothing could be stored.', 'ranges', 'listing', ...(hasParts ? ['multipart'] : []));
  }
  if (probes.keys.length === 0) return;
  const byHand = `Delete ${url}/${probes.prefix}* by hand.`;
  await part.tidy(
    'delete',
    async () => {
      // That ends a write which has timed out, and might otherwise land after its deletion.
      await store.close();
      return remove(reopen(), probes, byHand);
    },
    byHand,
  );
}
