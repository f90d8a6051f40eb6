import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { existsSync, statfsSync } from 'node:fs';
import { mkdir, mkdtemp, open, readdir, readFile, rm, writeFile } from 'node:fs/promises';
import { createServer, type AddressInfo, type Socket } from 'node:net';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import test, { type ExecutionContext } from 'ava';
import Sqlite from 'better-sqlite3';
import { FolderStore } from '../../src/offload/stores/folder-store.ts';
import { systemDisk } from '../../src/system/disk.ts';
import { freePort } from '../../tools/services/process.ts';
import { startTestBroker, temporaryFolder } from '../support/broker.ts';
import { issue, testAuthority } from '../support/certificates.ts';
import { batchOf, createTopic, produce } from '../support/records.ts';
import { watchedDisk } from '../support/watched-disk.ts';
import { doctor, quickDisk } from './support.ts';

const MIB = 1024 * 1024;
const portOf = (address: string) => Number(address.split(':').at(-1));

async function contentsOf(folder: string) {
  const entries = await readdir(folder, { recursive: true, withFileTypes: true });
  const hash = async (path: string) =>
    createHash('md5')
      .update(await readFile(path))
      .digest('hex');
  const described = entries.map(async (entry) => {
    const path = join(entry.parentPath, entry.name);
    return `${path} ${entry.isFile() ? await hash(path) : ''}`;
  });
  return (await Promise.all(described)).sort();
}

async function usedBroker(t: ExecutionContext, options = {}) {
  const broker = await startTestBroker(t, options);
  const connection = await broker.connect();
  await createTopic(connection, 'silt');
  await produce(connection, 'silt', 0, batchOf(['a']));
  await broker.offload();
  return { ...broker, connection };
}

async function stranger(t: ExecutionContext, onSocket = (socket: Socket) => void socket.end('220 mail\r\n')) {
  const server = createServer((socket) => onSocket(socket.on('error', () => {}).resume()));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  t.teardown(() => void server.close());
  return (server.address() as AddressInfo).port;
}

test('a data directory that does not exist passes, and is not made', async (t) => {
  const parent = await temporaryFolder(t);
  const { failed, says, find } = await doctor(t, { dataDir: join(parent, 'a/b') }, { disk: systemDisk });
  t.deepEqual(failed, []);
  says('disk.writable', 'ok', /does not exist yet/);
  t.regex(find('disk.speed').message, /run at [\d.]+ \w+\/s/);
  says('archive.location', 'warning', /shares the data's disk/);
  says('network.advertised', 'ok', /leads here/);
  t.deepEqual(await readdir(parent), []);
});

test('a stopped broker passes, and none of its bytes change', async (t) => {
  const { dataDir, stop } = await usedBroker(t);
  await stop();
  const before = await contentsOf(dataDir);
  const { failed, says } = await doctor(t, { dataDir });
  t.deepEqual(failed, []);
  says('catalog.sound', 'ok', /no damage/);
  says('archive.owner', 'ok', /ends where the catalog says/);
  says('archive.delete', 'ok', /deleted/);
  t.deepEqual(await contentsOf(dataDir), before);
});

test('a running broker is recognised, and goes on undisturbed', async (t) => {
  const { dataDir, address, adminUrl, connection, offload } = await usedBroker(t);
  const ports = { port: portOf(address), adminPort: portOf(adminUrl) };
  const { failed, says } = await doctor(t, { dataDir, ...ports });
  t.deepEqual(failed, []);
  says('network.port', 'ok', /broker is running/);
  t.like(await produce(connection, 'silt', 0, batchOf(['b'])), { errorCode: 0, baseOffset: 1 });
  await t.notThrowsAsync(offload());

  const other = await doctor(t, ports);
  other.says('network.port', 'failed', /other data.*--port/);
  other.says('network.admin', 'failed', /--admin-port/);
});

test('what a broker archives during the check is not taken for a second writer', async (t) => {
  const { dataDir, connection, offload } = await usedBroker(t);
  const openStore = () =>
    Object.assign(new FolderStore(join(dataDir, 'archive')), {
      check: () => produce(connection, 'silt', 0, batchOf(['b'])).then(() => offload()),
    });
  const { failed, says } = await doctor(t, { dataDir }, { openStore });
  t.deepEqual(failed, []);
  says('archive.owner', 'skipped', /running broker/);
});

test('a folder that cannot be made or written fails with the option to change', async (t) => {
  const file = join(await temporaryFolder(t), 'file');
  await writeFile(file, '');
  (await doctor(t, { dataDir: join(file, 'data') })).says('disk.writable', 'failed', /not a folder.*--data-dir/);
  const disk = { ...systemDisk, open: () => Promise.reject(new Error('EACCES: permission denied')) };
  const { says } = await doctor(t, {}, { disk });
  says('disk.writable', 'failed', /EACCES.*this user may write/);
  says('disk.sync', 'skipped', /cannot be written/);
});

test('little space warns and is not written to, and none or a tiny disk fails', async (t) => {
  const withSpace = (freeBytes: number, totalBytes = 10_000 * MIB) =>
    doctor(t, {}, { disk: { ...quickDisk, space: async () => ({ freeBytes, totalBytes }) } });
  const low = await withSpace(200 * MIB);
  low.says('disk.space', 'warning', /200.0 MiB is free.*Free some/);
  low.says('disk.speed', 'skipped', /space/);
  (await withSpace(MIB)).says('disk.space', 'failed', /producers are refused/);
  (await withSpace(MIB, 20 * MIB)).says('disk.space', 'failed', /needs one of 48/);
});

test('a sync that fails or is slow is reported, and its probe is gone', async (t) => {
  const dataDir = await temporaryFolder(t);
  const writing = (write: () => Promise<never>) => ({
    disk: watchedDisk(({ action }, run) => (action === 'write' ? write() : run())),
  });
  const broken = writing(() => Promise.reject(new Error('EIO: i/o error')));
  (await doctor(t, { dataDir }, broken)).says('disk.sync', 'failed', /EIO.*disk is sound/);
  const slow = writing(() => new Promise((resolve) => setTimeout(resolve, 25)));
  (await doctor(t, { dataDir }, slow)).says('disk.sync', 'warning', /SSD/);
  t.deepEqual(await readdir(dataDir), []);
});

if (existsSync('/dev/shm') && statfsSync('/dev/shm').type === 0x01021994) {
  test('tmpfs is warned of', async (t) => {
    const dataDir = await mkdtemp('/dev/shm/varve-test-');
    t.teardown(() => rm(dataDir, { recursive: true }));
    (await doctor(t, { dataDir })).says('disk.filesystem', 'warning', /tmpfs.*on a disk/);
  });
}

test('checksums in JavaScript are warned of', async (t) => {
  (await doctor(t, {}, { crc32cIsNative: false })).says('install.checksums', 'warning', /npm rebuild/);
});

test('a catalog that is damaged, newer, missing or under repair fails', async (t) => {
  const { dataDir, stop } = await usedBroker(t);
  await stop();
  const path = join(dataDir, 'catalog.db');
  const says = async (check: string, message: RegExp) => (await doctor(t, { dataDir })).says(check, 'failed', message);
  const sqlite = new Sqlite(path);
  const page = sqlite
    .prepare("select rootpage from sqlite_master where name = 'topicsInOrder'")
    .pluck()
    .get() as number;
  const pageBytes = sqlite.pragma('page_size', { simple: true }) as number;
  sqlite.close();
  const file = await open(path, 'r+');
  await file.write(Buffer.alloc(pageBytes, 0xff), 0, pageBytes, (page - 1) * pageBytes);
  await says('catalog.sound', /damaged.*varve repair/);
  // The format is in the header.
  await file.write(Buffer.from([0, 0, 0, 99]), 0, 4, 60);
  await file.close();
  await says('catalog.readable', /format 99.*newer Varve/);
  await writeFile(path, 'not a database, though it is long enough to be taken for the start of one'.repeat(9));
  await says('catalog.readable', /catalog\.db is damaged.*varve repair/);
  await rm(path);
  await says('catalog.readable', /no catalog.*varve repair/);
  await mkdir(join(dataDir, 'repairing'));
  await says('catalog.readable', /repair is at work/);
});

test("an archive that is another's, or not the catalog's, fails unless the options allow for that", async (t) => {
  const [folder, other] = [await temporaryFolder(t), await temporaryFolder(t)];
  const [archive, otherArchive] = [folder, other].map((each) => pathToFileURL(each).href);
  const { dataDir, stop } = await usedBroker(t, { archive });
  await stop();
  (await doctor(t, { archive })).says('archive.owner', 'failed', /another broker's data.*varve restore/);
  (await doctor(t, { dataDir, archive: otherArchive })).says('archive.location', 'failed', /--move-archive/);
  (await doctor(t, { archive: `${otherArchive}/absent` })).says('archive.access', 'failed', /does not exist/);
  (await doctor(t, { archive: otherArchive, readOnly: true })).says('archive.read', 'failed', /no manifest/);

  const move = await doctor(t, { dataDir, archive: otherArchive, moveArchive: true });
  t.deepEqual(move.failed, []);
  move.says('old-archive.access', 'ok', /can be listed/);
  const reader = await doctor(t, { archive, readOnly: true });
  t.deepEqual(reader.failed, []);
  t.is(reader.find('archive.write'), undefined);
  t.deepEqual(await readdir(other), []);
});

test('a port that another program has fails, whether that talks or hangs up', async (t) => {
  for (const port of [await stranger(t), await stranger(t, (socket) => void socket.destroy())]) {
    (await doctor(t, { port })).says('network.port', 'failed', /no plaintext broker.*--port/);
    const listen = `inner=plaintext://127.0.0.1:${port}`;
    (await doctor(t, { listen })).says('network.inner.port', 'failed', /--listen/);
  }
});

test('an advertised address must lead to the broker', async (t) => {
  const advertising = async (advertise: string) => (await doctor(t, { advertise })).says;
  (await advertising(`127.0.0.1:${await stranger(t)}`))('network.advertised', 'failed', /something else.*--advertise/);
  (await advertising(`127.0.0.1:${await freePort()}`))('network.advertised', 'warning', /only if that port is mapped/);
  // The port is bound on another of this machine's loopback addresses.
  (await advertising('127.0.0.2'))('network.advertised', 'failed', /cannot be reached.*--advertise/);
});

test('a certificate is checked for its key, its names and its end, also beside its broker', async (t) => {
  const { files, authority } = await testAuthority(await temporaryFolder(t));
  const options = { ...files, protocol: 'sasl_ssl' } as const;
  const { dataDir, address, stop } = await startTestBroker(t, options);
  const running = await doctor(t, { ...options, dataDir, port: portOf(address) });
  t.deepEqual(running.failed, []);
  running.says('tls.certificate', 'ok', /valid until/);
  await stop();
  for (const [terms, message] of [
    [{ dnsName: 'other.test' }, /not for 127.0.0.1/],
    [{ validDays: [-1, 3] }, /Renew it/],
  ] as const) {
    const { cert, key } = issue('broker', { issuer: authority, ...terms });
    await Promise.all([writeFile(files.tlsCert, cert), writeFile(files.tlsKey, key)]);
    (await doctor(t, options)).says('tls.certificate', 'warning', message);
  }
  await writeFile(files.tlsKey, authority.key);
  (await doctor(t, options)).says('tls.certificate', 'failed', /is not the key of/);
});
