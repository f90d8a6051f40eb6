// What every object store must do. It writes only under a random prefix, and removes what it wrote.
import test from 'ava';
import { randomBytes, randomUUID } from 'node:crypto';
import { mkdir, rm } from 'node:fs/promises';
import { fileURLToPath } from 'node:url';
import pLimit from 'p-limit';
import type { ObjectStore } from '../../../src/offload/object-store.ts';
import { normalizeArchiveUrl, openStore, type ArchiveLocation } from '../../../src/offload/stores/open-store.ts';
import { fails, MIB, temporaryFile } from './support.ts';

export function testStoreContract(label: string, parent: ArchiveLocation, open = openStore): void {
  const location = { ...parent, url: `${normalizeArchiveUrl(parent.url)}/varve-contract-${randomUUID()}` };
  const folder = location.url.startsWith('file:') ? fileURLToPath(location.url) : undefined;
  const store: ObjectStore = open(location);
  const keysUnder = async (prefix: string, limit?: number, after?: string) =>
    (await store.list(prefix, limit, after)).map(({ key }) => key);
  const holds = async (key: string, bytes: Buffer, position = 0) =>
    bytes.equals(await store.get(key, position, bytes.length));

  test.before(`${label}: is there`, async () => {
    if (folder) await mkdir(folder);
    await store.check();
  });

  test.serial.after.always(`${label}: is cleaned up`, async () => {
    try {
      await store.delete(await keysUnder(''));
    } finally {
      await store.close();
      if (folder) await rm(folder, { recursive: true });
    }
  });

  test.serial(`${label}: starts empty`, async (t) => {
    t.deepEqual(await store.list(''), []);
  });

  for (const sizeBytes of [0, 1, 8 * MIB, 8 * MIB + 1, 24 * MIB + 12_345]) {
    test.serial(`${label}: stores a file of ${sizeBytes} bytes`, async (t) => {
      const [key, bytes] = [`files/${sizeBytes}.seg`, randomBytes(sizeBytes)];
      const path = await temporaryFile(t, bytes);
      await store.putFile(key, path);
      await rm(path);
      t.deepEqual(await store.list(key), [{ key, sizeBytes }]);
      t.true(await holds(key, bytes));
    });
  }

  test.serial(`${label}: stores a view of a buffer, small or large, and leaves the buffer usable`, async (t) => {
    const bytes = randomBytes(16 * MIB + 7);
    await store.put('views/small', bytes.subarray(3, 10));
    await store.put('views/large', bytes.subarray(7));
    t.true(await holds('views/small', bytes.subarray(3, 10)));
    t.true(await holds('views/large', bytes.subarray(8 * MIB, 9 * MIB), 8 * MIB - 7));
  });

  test.serial(`${label}: reads any range into a buffer of its own`, async (t) => {
    const bytes = randomBytes(40);
    await store.put('ranges/A_z-0.9', bytes);
    for (const position of [0, 1, 39, 40]) {
      for (const end of [0, 1, 20, 40].filter((end) => end >= position)) {
        const read = await store.get('ranges/A_z-0.9', position, end - position);
        t.true(bytes.subarray(position, end).equals(read));
        t.is(read.buffer.byteLength, end - position);
      }
    }
  });

  test.serial(`${label}: reads into a part of shared memory, and leaves the rest alone`, async (t) => {
    const content = randomBytes(300_000);
    await store.put('placed/key', content);
    for (const sizeBytes of [1, 200_000, 70_000]) {
      const memory = Buffer.from(new SharedArrayBuffer(sizeBytes + 2));
      const bytes = await store.get('placed/key', 7, sizeBytes, memory.subarray(1, -1));
      t.true(content.subarray(7, 7 + sizeBytes).equals(bytes));
      t.true(memory.equals(Buffer.concat([Buffer.of(0), bytes, Buffer.of(0)])));
    }
  });

  test.serial(`${label}: tells a missing object from one that ends too soon`, async (t) => {
    await store.put('short/ten', randomBytes(10));
    await store.put('short/empty', new Uint8Array());
    await fails(t, store.get('short/absent', 0, 1), 'missing', /short\/absent is not in the archive/);
    await fails(t, store.get('short/absent', 0, 0), 'missing', /is not in the archive/);
    await fails(t, store.get('short', 0, 1), 'missing', /is not in the archive/);
    await fails(t, store.get('short/ten', 5, 6), 'damaged', /short\/ten ends before byte 11/);
    await fails(t, store.get('short/ten', 10, 1), 'damaged', /ends before byte 11/);
    await fails(t, store.get('short/ten', 11, 0), 'damaged', /ends before byte 11/);
    await fails(t, store.get('short/ten', 0, 2 ** 40), 'damaged', /ends before/);
    await fails(t, store.get('short/empty', 0, 1), 'damaged', /ends before byte 1/);
  });

  test.serial(`${label}: never replaces an object`, async (t) => {
    const rivals = [Buffer.from('first'), Buffer.from('second')];
    const outcomes = await Promise.allSettled(rivals.map((bytes) => store.put('once/key', bytes)));
    const winners = rivals.filter((_, index) => outcomes[index]!.status === 'fulfilled');
    t.is(winners.length, 1);
    await fails(t, store.put('once/key', Buffer.from('third')), 'usage', /never replaced/);
    await fails(t, store.putFile('once/key', await temporaryFile(t, 'fourth')), 'usage', /never replaced/);
    t.true(await holds('once/key', winners[0]!));
  });

  test.serial(`${label}: lists by prefix, in key order, up to a limit`, async (t) => {
    const keys = ['B', 'a-1', 'a.1', 'a/1', 'a/b/1', 'a0', 'a_1', 'b'].map((name) => `order/${name}`);
    for (const key of [...keys.toReversed(), 'orderly']) await store.put(key, Buffer.from(key));
    t.deepEqual(await keysUnder('order/'), keys);
    t.deepEqual(await keysUnder('order'), [...keys, 'orderly']);
    t.deepEqual(await keysUnder('order/a/'), ['order/a/1', 'order/a/b/1']);
    t.deepEqual(await keysUnder('order/a', 3), keys.slice(1, 4));
    t.deepEqual(await keysUnder('order/', 0), []);
    t.deepEqual(await keysUnder('order/none/'), []);
    t.deepEqual(await keysUnder('order/', 2, 'order/a/1'), keys.slice(4, 6));
    t.deepEqual(await keysUnder('order/', Infinity, 'order/a_'), keys.slice(6));
  });

  test.serial(`${label}: lists and deletes more than a thousand objects`, async (t) => {
    const keys = Array.from({ length: 1002 }, (_, index) => `many/${String(index).padStart(4, '0')}`);
    const limit = pLimit(16);
    await Promise.all(keys.map((key) => limit(() => store.put(key, Buffer.from(key)))));
    t.deepEqual(await keysUnder('many/'), keys);
    t.deepEqual(await keysUnder('many/', 1001), keys.slice(0, 1001));
    await store.delete(keys.slice(1));
    t.deepEqual(await keysUnder('many/'), [keys[0]]);
  });

  test.serial(`${label}: deletes only the keys named, and minds none that is absent`, async (t) => {
    for (const key of ['gone/a', 'gone/ab', 'gone/b/c']) await store.put(key, Buffer.from(key));
    await store.delete([]);
    await store.delete(['gone/a', 'gone/b', 'never/written']);
    t.deepEqual(await keysUnder('gone/'), ['gone/ab', 'gone/b/c']);
    await fails(t, store.get('gone/a', 0, 1), 'missing', /is not in the archive/);
  });

  test.serial(`${label}: refuses bad keys, ranges and files`, async (t) => {
    for (const key of ['', 'a+b', 'a b', 'é', '/a', 'a/', 'a//b', '../a', 'a/./b', 'a'.repeat(241)]) {
      await fails(t, store.put(key, Buffer.from('x')), 'usage', /not a valid object key/);
      await fails(t, store.get(key, 0, 1), 'usage', /not a valid object key/);
      await fails(t, store.delete([key]), 'usage', /not a valid object key/);
    }
    await fails(t, store.list('../'), 'usage', /valid object key/);
    await fails(t, store.list('', -1), 'usage', /Cannot list -1/);
    await fails(t, store.get('a', -1, 1), 'usage', /Cannot read/);
    await fails(t, store.get('a', 0, 0.5), 'usage', /Cannot read/);
    await fails(t, store.putFile('a', `${await temporaryFile(t, '')}-absent`), 'missing', /file-absent/);
  });

  test.serial(`${label}: shows one store's objects to the next, and takes no calls once closed`, async (t) => {
    const other = open(location);
    await other.put('shared/key', Buffer.from('shared')).finally(() => other.close());
    t.true(await holds('shared/key', Buffer.from('shared')));
    await fails(t, other.get('shared/key', 0, 1), 'unavailable', /closed|stopping/);
  });
}
