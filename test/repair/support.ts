import { createHash } from 'node:crypto';
import { readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { openSqliteCatalog } from '../../src/catalog/sqlite.ts';
import { formatRange } from '../../src/cli/recovery/faults.ts';
import { repairDataDir } from '../../src/repair/repair.ts';
import { systemClock } from '../../src/system/clock.ts';
import { systemDisk } from '../../src/system/disk.ts';
import { verifyOffline } from '../../src/verify.ts';
import { startTestBroker, temporaryFolder } from '../support/broker.ts';
import { FakeClock } from '../support/fake-clock.ts';
import { batchOf, produce } from '../support/records.ts';
import { watchedStore } from '../support/watched-store.ts';

export const ports = { clock: systemClock, disk: systemDisk, openCatalog: openSqliteCatalog };

export function repair(dataDir: string, options = {}, overrides = {}) {
  return repairDataDir({ ...ports, ...overrides }, { dataDir, ...options });
}

/** The faults, the unknown objects and the summary among the events of a verification. */
export async function sorted(events) {
  const all = [];
  for await (const event of events) all.push(event);
  const of = (type) => all.filter((event) => event.type === type);
  return { faults: of('fault'), unknown: of('unknown'), moved: of('moved'), summary: all.at(-1) };
}

export function verified(request, overrides = {}) {
  return sorted(verifyOffline({ ...ports, ...overrides }, { deep: true, ...request }));
}

export function ranges(list) {
  return list.map(formatRange);
}

export async function folderArchive(t) {
  const folder = await temporaryFolder(t);
  return { folder, archive: pathToFileURL(folder).href };
}

/** A broker whose clock stands still, so that it seals and publishes only when asked. `outage.on` takes its archive away. */
export async function stillBroker(t, options = {}, overrides = {}) {
  const outage = { on: false };
  const openStore = watchedStore((_, run) => (outage.on ? Promise.reject(new Error('The archive is away.')) : run()));
  const clock = new FakeClock(Date.now());
  const broker = await startTestBroker(t, options, {
    clock,
    openStore,
    journalCapacityBytes: 1024 * 4096,
    ...overrides,
  });
  const wire = await broker.connect();
  t.teardown(() => void (outage.on = false));
  return {
    ...broker,
    ...{ wire, clock, outage, openStore },
    /** Each value gets a flush of its own. */
    async send(topic: string, values: string[], partition = 0) {
      for (const value of values) await produce(wire, topic, partition, batchOf([value]));
    },
    /** Seals, and leaves the archive away. */
    async sealOnly() {
      outage.on = true;
      await broker.offload().catch(() => {});
    },
  };
}

export function loseCatalog(dataDir: string) {
  for (const name of ['catalog.db', 'catalog.db-wal']) rmSync(join(dataDir, name), { force: true });
}

/** Zeroes the disk block that holds a text. */
export function zeroBlock(path: string, text: string) {
  const bytes = readFileSync(path);
  const start = bytes.indexOf(text) & ~4095;
  writeFileSync(path, bytes.fill(0, start, start + 4096));
}

/** Every file's name and hash. */
export function fingerprint(folder: string) {
  const paths = readdirSync(folder, { recursive: true }).map((name) => join(folder, name));
  return paths
    .sort()
    .map((path) => [path, statSync(path).isFile() && createHash('md5').update(readFileSync(path)).digest('hex')]);
}
