import { cpSync, readdirSync, readFileSync, rmSync, truncateSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import test from 'ava';
import Sqlite from 'better-sqlite3';
import { identifyFile } from '../../src/offload/copy-guard.ts';
import { DeleteTopics } from '../../src/protocol/generated/messages.ts';
import { committedOffset, readCommitted, Transactor } from '../gateway/transactions/support.ts';
import { startRig } from '../offload/rewrite/support.ts';
import { startTestBroker } from '../support/broker.ts';
import { crashCopy, filesIn, flipBit } from '../support/data-files.ts';
import { batchOf, createTopic, produce, readValues } from '../support/records.ts';
import {
  fingerprint,
  folderArchive,
  loseCatalog,
  ranges,
  repair,
  stillBroker,
  verified,
  zeroBlock,
} from './support.ts';

const PRODUCER = { producerId: 7, producerEpoch: 0 };

/** `t` has a record in the archive, two in segments that are only local, and one in the journal. */
async function crashed(t, options = {}) {
  const broker = await stillBroker(t, options, { identifyFile });
  await createTopic(broker.wire, 't', 2);
  await broker.send('t', ['archived']);
  await broker.offload();
  const early = await crashCopy(t, broker.dataDir);
  broker.outage.on = true;
  const lateId = await createTopic(broker.wire, 'late', 3, { 'max.message.bytes': 1000 });
  await broker.send('late', ['late'], 1);
  for (const [baseSequence, value] of ['local-1', 'local-2'].entries()) {
    await produce(broker.wire, 't', 0, batchOf([value], { ...PRODUCER, baseSequence }));
    await broker.sealOnly();
  }
  // A second run, so that the journal has nothing but what follows.
  await broker.stop();
  const again = await stillBroker(t, { dataDir: broker.dataDir }, { openStore: broker.openStore, identifyFile });
  await again.send('t', ['journal']);
  return { broker: again, outage: broker.outage, early, lateId, dataDir: await crashCopy(t, broker.dataDir) };
}

const ALL = ['archived', 'local-1', 'local-2', 'journal'];
const catalogOf = (dataDir) => join(dataDir, 'catalog.db');

/** Returns where the first page of a table or an index starts, once the log has been moved into the file. */
function pageOf(dataDir, name) {
  const sqlite = new Sqlite(catalogOf(dataDir));
  const { rootpage = 1 } = sqlite.prepare('select rootpage from sqlite_schema where name = ?').get(name) ?? {};
  sqlite.close();
  return (rootpage - 1) * 4096;
}

function zeroPage(dataDir, name) {
  const start = pageOf(dataDir, name);
  writeFileSync(catalogOf(dataDir), readFileSync(catalogOf(dataDir)).fill(0, start, start + 4096));
}

for (const [name, harm] of [
  ['whose extents are damaged', (dataDir) => zeroPage(dataDir, 'extents')],
  ['with damage that no start meets', (dataDir) => zeroPage(dataDir, 'extentsBySegment')],
  ['that SQLite cannot open', (dataDir) => zeroPage(dataDir, 'the schema')],
  ['that is cut short', (dataDir) => truncateSync(catalogOf(dataDir), pageOf(dataDir, 'topicsByName'))],
]) {
  test(`a catalog ${name} is rebuilt from the archive, the segments and the journal`, async (t) => {
    const { dataDir } = await crashed(t);
    harm(dataDir);
    const before = fingerprint(dataDir);
    const damaged = readFileSync(catalogOf(dataDir));
    t.like((await verified({ dataDir })).faults, [{ kind: 'catalog' }]);
    const dry = await repair(dataDir, { dryRun: true });
    t.deepEqual(fingerprint(dataDir), before);
    const { lost, recovered, setAside, faults } = await repair(dataDir);
    t.deepEqual([lost, faults, dry.faults, dry.recovered], [[], [], [], recovered]);
    t.deepEqual(ranges(recovered), ['late partition 1, offset 0', 't partition 0, offsets 1-3']);
    t.true(readFileSync(catalogOf(setAside)).equals(damaged));

    const { wire, offload, adminUrl } = await stillBroker(t, { dataDir });
    t.deepEqual(
      [await readValues(wire, 't'), await readValues(wire, 'late', 1), await readValues(wire, 'late', 2)],
      [ALL, ['late'], []],
    );
    t.not((await produce(wire, 'late', 0, batchOf(['x'.repeat(2000)]))).errorCode, 0);
    t.is((await produce(wire, 't', 0, batchOf(['local-2'], { ...PRODUCER, baseSequence: 1 }))).baseOffset, 2);
    await offload();
    t.notRegex(await (await fetch(`${adminUrl}/topics/t/segments`)).text(), /"archive"/);
    t.like(await verified({ archive: `file://${dataDir}/archive` }), { faults: [], unknown: [] });
  });
}

test('the records of a topic whose name is lost get a topic of their own', async (t) => {
  const { dataDir, lateId } = await crashed(t);
  loseCatalog(dataDir);
  await t.throwsAsync(startTestBroker(t, { dataDir }), { message: /varve repair/ });
  t.regex((await repair(dataDir)).notes.join(), new RegExp(`in the topic recovered-${lateId}`));
  const { wire } = await stillBroker(t, { dataDir });
  t.deepEqual([await readValues(wire, 't'), await readValues(wire, `recovered-${lateId}`, 1)], [ALL, ['late']]);
});

test('a catalog that is older than the journal is rebuilt', async (t) => {
  const { dataDir, early } = await crashed(t);
  for (const name of ['catalog.db', 'catalog.db-wal']) cpSync(join(early, name), join(dataDir, name));
  t.regex((await repair(dataDir)).problems[0], /older than the journal/);
  t.deepEqual(await readValues((await stillBroker(t, { dataDir })).wire, 't'), ALL);
});

for (const [name, harm] of [
  ['lost', (path) => rmSync(path)],
  ['damaged', (path) => flipBit(path, 'local-1')],
]) {
  test(`past a local segment that is ${name} too, records keep their offsets and a consumer gets an error`, async (t) => {
    const { dataDir } = await crashed(t);
    loseCatalog(dataDir);
    harm(filesIn(dataDir, 'segments')[1]);
    const { lost, faults } = await repair(dataDir);
    t.deepEqual([ranges(lost), ranges(faults[0].unreadable)], Array(2).fill(['t partition 0, offset 1']));
    const { wire } = await stillBroker(t, { dataDir });
    await t.throwsAsync(readValues(wire, 't'), { message: 'CORRUPT_MESSAGE at offset 1' });
    t.deepEqual(await readValues(wire, 't', 0, 2), ALL.slice(2));
  });
}

test('groups and transactions come back from segments and journal, even without the names of their topics', async (t) => {
  const broker = await stillBroker(t);
  await createTopic(broker.wire, 't');
  await broker.offload();
  broker.outage.on = true;
  const transactor = await Transactor.start(broker.wire);
  for (const [offset, value] of ['committed', 'aborted', 'committed again', 'open'].entries()) {
    await transactor.send(value);
    await transactor.sendOffset(offset + 1);
    await broker.sealOnly();
    if (value !== 'open') await transactor.end(value !== 'aborted');
  }
  const dataDir = await crashCopy(t, broker.dataDir);
  loseCatalog(dataDir);
  t.deepEqual((await repair(dataDir)).lost, []);
  const { wire, send } = await stillBroker(t, { dataDir });
  await send('t', ['after']);
  t.deepEqual(await readCommitted(wire), ['committed', 'committed again', 'after']);
  t.is(await committedOffset(wire), 3);
});

test('damage to a part of the journal that a segment has costs nothing', async (t) => {
  const broker = await stillBroker(t);
  await createTopic(broker.wire, 't');
  await broker.offload();
  await broker.send('t', ['sealed', 'sealed too']);
  await broker.sealOnly();
  const transactor = await Transactor.start(broker.wire);
  await transactor.send('committed');
  await transactor.end(true);
  const dataDir = await crashCopy(t, broker.dataDir);
  loseCatalog(dataDir);
  zeroBlock(join(dataDir, 'journal'), 'sealed');
  t.deepEqual((await repair(dataDir)).lost, []);
  t.deepEqual(await readCommitted((await stillBroker(t, { dataDir })).wire), ['sealed', 'sealed too', 'committed']);
});

test('a topic that was deleted and made again since the last manifest has only its new records', async (t) => {
  const { broker } = await crashed(t);
  await broker.wire.call(DeleteTopics, 4, { topicNames: ['t'], timeoutMs: 1000 });
  await createTopic(broker.wire, 't');
  await broker.send('t', ['new']);
  const dataDir = await crashCopy(t, broker.dataDir);
  zeroPage(dataDir, 'extents');
  t.deepEqual((await repair(dataDir)).notes, []);
  t.deepEqual(await readValues((await stillBroker(t, { dataDir })).wire, 't'), ['new']);
});

test('leftovers of a rewrite and of a torn seal add nothing, and are set aside', async (t) => {
  const rig = await startRig(t, { 'cleanup.policy': 'compact', 'min.cleanable.dirty.ratio': 0 });
  for (const record of ['a=1', 'a=2', 'b=3']) await rig.send([record]);
  await rig.broker.offload();
  const dataDir = await crashCopy(t, rig.broker.dataDir);
  await rig.settle();
  const rewritten = filesIn(rig.broker.dataDir, 'segments').at(-1);
  cpSync(rewritten, join(dataDir, 'segments', '000000000002.segment'));
  writeFileSync(join(dataDir, 'segments', '000000000003.segment'), readFileSync(rewritten).subarray(0, 50));
  loseCatalog(dataDir);
  const { recovered, setAside } = await repair(dataDir);
  t.deepEqual([recovered, readdirSync(join(setAside, 'segments')).length], [[], 2]);
  t.deepEqual(await readValues((await stillBroker(t, { dataDir })).wire, 't'), ['1', '2', '3']);
});

test('segments that are only in the archive are found past a lost manifest', async (t) => {
  const broker = await stillBroker(t);
  await createTopic(broker.wire, 't');
  for (const value of ALL) await broker.send('t', [value]).then(() => broker.offload({ evict: true }));
  await broker.stop();
  const { dataDir } = broker;
  loseCatalog(dataDir);
  rmSync(filesIn(dataDir, 'archive', 'manifests').at(-3));
  t.like(await repair(dataDir), { lost: [], faults: [] });
  t.like(await verified({ archive: `file://${dataDir}/archive` }), {
    faults: [],
    unknown: [],
    summary: { segments: 4 },
  });
  t.deepEqual(await readValues((await stillBroker(t, { dataDir })).wire, 't'), ALL);
});

test('a copy of a directory ousts the running original only with --take-over', async (t) => {
  const { archive, folder } = await folderArchive(t);
  const { broker, outage, dataDir: stale } = await crashed(t, { archive });
  outage.on = false;
  await broker.offload();
  const [lost, damaged] = [await crashCopy(t, broker.dataDir), await crashCopy(t, broker.dataDir)];
  loseCatalog(lost);
  zeroPage(damaged, 'extents');
  const before = fingerprint(folder);
  await t.throwsAsync(repair(lost), { message: /cannot tell where its archive is/ });
  for (const dataDir of [stale, lost, damaged]) {
    await t.throwsAsync(repair(dataDir, { archive }), { message: /add --take-over/ });
    t.regex((await repair(dataDir, { archive, dryRun: true })).notes[0], /--take-over/);
  }
  t.deepEqual(fingerprint(folder), before);
  await broker.offload();

  await repair(stale, { takeOver: true });
  await t.throwsAsync(broker.offload(), { message: /taken over/ });
  t.deepEqual(await readValues((await stillBroker(t, { dataDir: stale })).wire, 't'), ALL);
});

test('the directory that crashed needs neither --take-over nor --archive while its catalog tells both', async (t) => {
  const { broker, dataDir: image } = await crashed(t, await folderArchive(t).then(({ archive }) => ({ archive })));
  const { dataDir } = broker;
  await broker.stop();
  // Written over in place, the files are those that the broker ran on.
  for (const name of ['catalog.db', 'catalog.db-wal', 'journal'])
    writeFileSync(join(dataDir, name), readFileSync(join(image, name)));
  zeroPage(dataDir, 'extents');
  t.deepEqual((await repair(dataDir)).lost, []);
  t.deepEqual(await readValues((await stillBroker(t, { dataDir })).wire, 't'), ALL);
});

test("another cluster's archive is refused", async (t) => {
  const [{ dataDir }, { archive }] = [await crashed(t), await folderArchive(t)];
  await (await stillBroker(t, { archive })).stop();
  loseCatalog(dataDir);
  await t.throwsAsync(repair(dataDir, { archive, takeOver: true }), { message: /two clusters/ });
});
