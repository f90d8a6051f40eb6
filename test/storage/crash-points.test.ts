// Runs one broker through starts, journal writes, seals, uploads and evictions, and after every step of disk, catalog
// and store keeps what a power cut would leave. A broker is then started on each of those.
import { cpSync, mkdirSync, openSync, closeSync, rmSync, statSync, truncateSync, writeSync } from 'node:fs';
import { basename, dirname, join, relative } from 'node:path';
import test from 'ava';
import pLimit from 'p-limit';
import { openSqliteCatalog } from '../../src/catalog/sqlite.ts';
import { openStore } from '../../src/offload/stores/open-store.ts';
import { startTestBroker, temporaryFolder } from '../support/broker.ts';
import { crashCopy, filesIn } from '../support/data-files.ts';
import { archivedKeys } from '../support/manifests.ts';
import { batchOf, createTopic, produce, readValues } from '../support/records.ts';
import { watchedDisk } from '../support/watched-disk.ts';

const CATALOG_WRITES = /^(commit|begin|finish|end|evictSegments|update|create|nextManifest)/;
const smallJournal = { journalCapacityBytes: 16 * 4096 };

const value = (index) => `record ${index} `.repeat(700);
const batch = (index) => batchOf([value(index)], { producerId: 1, producerEpoch: 0, baseSequence: index });

function recorder(root, progress) {
  const crashes = [];
  const oneAtATime = pLimit(1);
  const unsyncedData = new Set<string>();
  const unsyncedNames = new Set<string>();

  function keep(name) {
    const folder = join(root, String(crashes.length));
    const inCopy = (path) => join(folder, relative(progress.dataDir, path));
    cpSync(progress.dataDir, folder, { recursive: true });
    for (const path of unsyncedData) truncateSync(inCopy(path), statSync(path).size >> 1);
    for (const path of unsyncedNames) rmSync(inCopy(path));
    crashes.push({ name, folder, acknowledged: progress.acknowledged });
    return inCopy;
  }

  const step = (name, run) => oneAtATime(() => run().finally(() => keep(name)));
  const watch = (target, isWrite) =>
    new Proxy(target, {
      get: (_, name: string) =>
        isWrite.test(name) ? (...args) => step(name, () => target[name](...args)) : target[name]?.bind(target),
    });

  const disk = watchedDisk(({ action, path, bytes, position }, run) =>
    step(`${action} ${basename(path).replace(/^\d+\./, '')}`, async () => {
      const isSegment = path.endsWith('.segment');
      if (action === 'write' && !isSegment && position > 0) {
        const torn = openSync(keep('torn journal')(path), 'r+');
        writeSync(torn, bytes, 0, 512, position);
        closeSync(torn);
      }
      const result = await run();
      if (isSegment && action === 'create') unsyncedNames.add(path);
      if (isSegment && action === 'write') unsyncedData.add(path);
      if (action === 'sync') unsyncedData.delete(path);
      for (const name of unsyncedNames)
        if (action === 'syncFolder' && dirname(name) === path) unsyncedNames.delete(name);
      return result;
    }),
  );
  const ports = {
    ...smallJournal,
    disk,
    openCatalog: async (path) => watch(await openSqliteCatalog(path), CATALOG_WRITES),
    openStore: (location) => watch(openStore(location), /^(put|delete)/),
  };
  return { crashes, ports };
}

async function record(t) {
  const root = await temporaryFolder(t);
  const progress = { dataDir: join(root, 'live'), acknowledged: 0 };
  mkdirSync(progress.dataDir);
  const { crashes, ports } = recorder(root, progress);
  const options = { segmentSize: 20_000, localSize: 30_000 };
  const first = await startTestBroker(t, { ...options, dataDir: progress.dataDir }, ports);
  const wire = await first.connect();
  await createTopic(wire, 't');
  for (let index = 0; index < 11; index++) {
    t.is((await produce(wire, 't', 0, batch(index))).baseOffset, progress.acknowledged++);
    if (index === 9) await first.offload({ evict: true });
  }
  const crashed = await crashCopy(t, progress.dataDir);
  await first.stop();
  // A crash during recovery counts too.
  progress.dataDir = crashed;
  await (await startTestBroker(t, { ...options, dataDir: crashed }, ports)).stop();
  return crashes;
}

test('a power cut after any step loses, moves and doubles no acknowledged record', async (t) => {
  const crashes = await record(t);
  const steps = ['write journal', 'torn journal', 'write segment', 'sync segment', 'syncFolder segments', 'commitSeal'];
  steps.push(
    'beginUpload',
    'putFile',
    'finishSegmentUpload',
    'put',
    'finishManifest',
    'evictSegments',
    'remove segment',
  );
  t.deepEqual(
    steps.filter((name) => !crashes.some((crash) => crash.name === name)),
    [],
  );

  for (const { name, folder, acknowledged } of crashes) {
    const where = `after ${name} (${basename(folder)})`;
    const broker = await startTestBroker(t, { dataDir: folder }, smallJournal);
    const wire = await broker.connect();
    if (acknowledged === 0) await createTopic(wire, 't').catch((error) => t.regex(error.message, /ALREADY_EXISTS/));
    const expected = Array.from({ length: acknowledged + 2 }, (_, index) => value(index));
    t.deepEqual((await readValues(wire, 't')).slice(0, acknowledged), expected.slice(0, acknowledged), where);
    // The producer sends again what it has no answer for, and goes on.
    for (const index of [acknowledged, acknowledged + 1]) {
      t.is((await produce(wire, 't', 0, batch(index))).baseOffset, index, where);
    }
    await broker.offload({ evict: true });
    t.deepEqual(await readValues(wire, 't'), expected, where);
    await broker.stop();
    t.deepEqual(filesIn(folder, 'segments'), [], where);
    const stored = filesIn(folder, 'archive/segments').map((path) => `segments/${basename(path)}`);
    t.deepEqual(stored, archivedKeys(join(folder, 'archive')), where);
  }
});
