import type { ObjectStore } from '../../../src/offload/object-store.ts';
import { storeClosed } from '../../../src/offload/stores/failures.ts';
import { VarveError } from '../../../src/system/errors.ts';
import { deferred } from '../../../src/system/signal.ts';
import { MemoryStore, type Bucket } from '../world/bucket.ts';
import type { Life } from './life.ts';
import type { MemoryDisk } from './memory-disk.ts';

const USUAL_MS = 15;
/** An upload that was given up may still land within this time. The delay of deletions is longer. */
export const LATE_UPLOAD_MS = 1000;

export interface Link {
  isAway(): boolean;
  onStored(key: string): void;
  beforeDeletion(key: string): void;
}

function noAnswer(): VarveError {
  return new VarveError('unavailable', 'The store did not answer.');
}

/** One process's way to a bucket, over a network that delays, fails and damages. */
export function storePort(life: Life, bucket: Bucket, disk: MemoryDisk, link: Link): ObjectStore {
  const { world } = life;
  const { faults, dice } = world;
  const store = new MemoryStore(bucket, (path) => disk.find(path).content);
  const closed = deferred<never>();

  async function reach(label: string): Promise<void> {
    if (!link.isAway() && !faults.strikes('failed store call')) return;
    await life.pause(label, 10 * USUAL_MS);
    throw noAnswer();
  }

  function call<Result>(label: string, effect: () => Promise<Result>): Promise<Result> {
    return Promise.race([closed.promise, life.call(label, USUAL_MS, () => reach(label).then(effect))]);
  }

  /** Once the bytes have left, they may land whatever becomes of the sender. */
  function upload(key: string, read: () => Uint8Array): Promise<void> {
    return call(`put ${key}`, async () => {
      const bytes = Buffer.from(read());
      const isLate = faults.strikes('upload that lands after its failure');
      const landing = world.clock.sleep(isLate ? dice.below(LATE_UPLOAD_MS) : dice.delay(USUAL_MS)).then(async () => {
        await store.put(key, bytes);
        link.onStored(key);
      });
      void world.spawn(landing);
      if (!isLate) await landing;
      if (isLate || faults.strikes('upload that succeeds but reports failure')) throw noAnswer();
    });
  }

  return {
    check: () => call('check', () => store.check()),
    put: (key, bytes) => upload(key, () => bytes),
    putFile: (key, path) => upload(key, () => store.readSource(path)),
    get: (key, position, sizeBytes, into) =>
      call(`get ${key}`, async () => {
        const bytes = await store.get(key, position, sizeBytes, into);
        if (faults.strikes('flipped bit in a download')) dice.flipBit(bytes);
        return faults.strikes('short download') ? bytes.subarray(0, dice.below(sizeBytes)) : bytes;
      }),
    list: (prefix, limit, after) => call(`list ${prefix}`, () => store.list(prefix, limit, after)),
    delete: (keys) =>
      call(`delete ${keys.join(' ')}`, async () => {
        const isPartial = faults.strikes('delete that is done in part');
        const some = keys.filter(() => !isPartial || dice.chance(0.5));
        for (const key of some) if (bucket.objects.has(key)) link.beforeDeletion(key);
        await store.delete(some);
        if (isPartial || faults.strikes('delete that succeeds but reports failure')) throw noAnswer();
      }),
    close: async () => closed.reject(storeClosed()),
  };
}
