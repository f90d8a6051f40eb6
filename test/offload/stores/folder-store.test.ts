import test, { type ExecutionContext } from 'ava';
import { randomBytes } from 'node:crypto';
import { existsSync, promises as fs } from 'node:fs';
import { syncBuiltinESMExports } from 'node:module';
import { join, relative } from 'node:path';
import { FolderStore } from '../../../src/offload/stores/folder-store.ts';
import { systemDisk, type Disk } from '../../../src/system/disk.ts';
import { fails, MIB, temporaryFile, temporaryFolder } from './support.ts';

/** Calls `onSync` before each sync of a file or a folder. */
function watchedDisk(onSync: (path: string) => Promise<unknown> | unknown): Disk {
  return {
    ...systemDisk,
    async open(path, mode) {
      const file = await systemDisk.open(path, mode);
      return { ...file, sync: async () => (await onSync(path), file.sync()) };
    },
    syncFolder: async (path) => (await onSync(path), systemDisk.syncFolder(path)),
  };
}

/** Not every machine has a second file system to try. */
function actAsAnotherFileSystem(t: ExecutionContext, changes: Partial<typeof fs> = {}): void {
  const { link, copyFile } = fs;
  const apply = (functions: object) => (Object.assign(fs, functions), syncBuiltinESMExports());
  apply({ link: () => Promise.reject(Object.assign(new Error('cross-device link'), { code: 'EXDEV' })), ...changes });
  t.teardown(() => apply({ link, copyFile }));
}

test('a file on the same file system is linked, not copied', async (t) => {
  const [root, path] = [await temporaryFolder(t), await temporaryFile(t, 'bytes')];
  await new FolderStore(root).putFile('a/b', path);
  t.is((await fs.stat(join(root, 'a/b'))).ino, (await fs.stat(path)).ino);
  t.deepEqual(await fs.readdir(join(root, 'a')), ['b']);
});

test.serial('a file on another file system is copied', async (t) => {
  actAsAnotherFileSystem(t);
  const bytes = randomBytes(2 * MIB + 5);
  const [root, path] = [await temporaryFolder(t), await temporaryFile(t, bytes)];
  await new FolderStore(root).putFile('b', path);
  t.is((await fs.stat(path)).nlink, 1);
  t.true(bytes.equals(await fs.readFile(join(root, 'b'))));
});

test.serial('a copy that differs is thrown away', async (t) => {
  actAsAnotherFileSystem(t, { copyFile: (_, to) => fs.writeFile(to, Buffer.alloc(2 * MIB).fill(1, 2 * MIB - 1)) });
  const [root, path] = [await temporaryFolder(t), await temporaryFile(t, Buffer.alloc(2 * MIB))];
  await fails(t, new FolderStore(root).putFile('b', path), 'unavailable', /differs from the original/);
  t.deepEqual(await fs.readdir(root), []);
});

test('an object is synced before it shows, and each folder above it after', async (t) => {
  const root = await temporaryFolder(t);
  const syncs: string[] = [];
  const disk = watchedDisk(async (path) => {
    syncs.push(`/${relative(root, path)} with ${(await new FolderStore(root).list('')).length} listed`);
  });
  await new FolderStore(root, disk).put('a/b/c', Buffer.from('bytes'));
  t.deepEqual(syncs.sort(), [
    '/ with 1 listed',
    '/a with 1 listed',
    '/a/b with 1 listed',
    '/a/b/c~unfinished with 0 listed',
  ]);
});

test('a failed sync fails the write and leaves nothing', async (t) => {
  const root = await temporaryFolder(t);
  const disk = watchedDisk(() => Promise.reject(new Error('EIO: i/o error')));
  await fails(t, new FolderStore(root, disk).put('a', Buffer.from('bytes')), 'unavailable', /EIO.*its disk/);
  t.deepEqual(await fs.readdir(root), []);
});

test('what a crash left unfinished is neither listed nor read, and goes with its key', async (t) => {
  const root = await temporaryFolder(t);
  const store = new FolderStore(root);
  await fs.writeFile(join(root, 'a~unfinished'), 'half');
  t.deepEqual(await store.list(''), []);
  await fails(t, store.get('a', 0, 1), 'missing', /not in the archive/);
  await store.delete(['a']);
  t.deepEqual(await fs.readdir(root), []);
});

test('a missing folder fails every call, and is not created', async (t) => {
  const root = join(await temporaryFolder(t), 'unmounted');
  const store = new FolderStore(root);
  const path = await temporaryFile(t, 'bytes');
  for (const call of [
    () => store.check(),
    () => store.put('a/b', Buffer.from('bytes')),
    () => store.putFile('a/b', path),
    () => store.get('a/b', 0, 1),
    () => store.list(''),
    () => store.delete(['a/b']),
  ]) {
    await fails(t, call(), 'usage', /unmounted does not exist. Mount its disk, or create it/);
  }
  t.false(existsSync(root));
  await fails(t, new FolderStore(path).check(), 'usage', /is not a folder/);
});

test('closing waits for a write in flight', async (t) => {
  const root = await temporaryFolder(t);
  const store = new FolderStore(root);
  const writing = store.put('a', Buffer.from('bytes'));
  await store.close();
  t.true(existsSync(join(root, 'a')));
  await writing;
});
