import { existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import test from 'ava';
import { identifyFile } from '../../src/offload/copy-guard.ts';
import { FolderStore } from '../../src/offload/stores/folder-store.ts';
import { batchLeaderEpoch } from '../../src/protocol/batch.ts';
import { InitProducerId, Produce } from '../../src/protocol/generated/messages.ts';
import { systemDisk } from '../../src/system/disk.ts';
import { committedOffset, ends, readCommitted, Transactor } from '../gateway/transactions/support.ts';
import { startTestBroker } from '../support/broker.ts';
import { crashCopy, flipBit } from '../support/data-files.ts';
import { batchOf, createTopic, fetchOnce, readValues } from '../support/records.ts';
import { fingerprint, folderArchive, ports, ranges, repair, stillBroker, verified, zeroBlock } from './support.ts';

async function crashed(t, work, options = {}, overrides = {}) {
  const broker = await stillBroker(t, options, overrides);
  await createTopic(broker.wire, 't', 3);
  await work(broker);
  const dataDir = await crashCopy(t, broker.dataDir);
  return { broker, dataDir, journal: join(dataDir, 'journal') };
}

async function interleaved({ send }) {
  for (const round of ['one', 'two', 'three'])
    for (const index of [0, 1]) await send('t', [`${round}-${index}`], index);
}

async function valuesOf(t, dataDir, partitions = [0, 1]) {
  const { wire } = await stillBroker(t, { dataDir });
  return Promise.all(partitions.map((index) => readValues(wire, 't', index)));
}

const WITHOUT_TWO = [['one-0'], ['one-1', 'two-1', 'three-1']];

for (const [name, harm, isInDoubt] of [
  ['a flipped bit', (path) => flipBit(path, 'two-0'), false],
  ['a zeroed block', (path) => zeroBlock(path, 'two-0'), true],
  // The last byte of its base offset.
  ['a wrong offset', (path) => flipBit(path, (readFileSync(path).indexOf('two-0') & ~4095) + 28 + 20 + 7), false],
]) {
  test(`after ${name}, only the partition that lost a batch ends early`, async (t) => {
    const { dataDir, journal } = await crashed(t, interleaved);
    harm(journal);
    const { lost, notes } = await repair(dataDir);
    t.deepEqual(ranges(lost), ['t partition 0, offset 1', 't partition 0, offset 2']);
    t.regex(lost[1].why, /intact/);
    t.is(notes.length > 0, isInDoubt);
    t.deepEqual((await verified({ dataDir })).faults, []);
    t.deepEqual(await valuesOf(t, dataDir), WITHOUT_TWO);
  });
}

test("a frame's damaged header loses nothing", async (t) => {
  const { dataDir, journal } = await crashed(t, interleaved);
  flipBit(journal, (readFileSync(journal).indexOf('two-0') & ~4095) + 9);
  t.like(await repair(dataDir), { lost: [], notes: [] });
  t.deepEqual((await valuesOf(t, dataDir))[0], ['one-0', 'two-0', 'three-0']);
});

test('the sound batches of a damaged flush are kept', async (t) => {
  const { dataDir, journal } = await crashed(t, async ({ wire, send }) => {
    const partitionData = [0, 1, 2].map((index) => ({ index, records: batchOf([`shared-${index}`]) }));
    await wire.call(Produce, 9, { acks: -1, timeoutMs: 30_000, topicData: [{ name: 't', partitionData }] });
    await send('t', ['last'], 2);
  });
  flipBit(journal, 'shared-1');
  t.deepEqual(ranges((await repair(dataDir)).lost), ['t partition 1, offset 0']);
  t.deepEqual(await valuesOf(t, dataDir, [0, 1, 2]), [['shared-0'], [], ['shared-2', 'last']]);
});

test('frames are found on both sides of the end of the ring, also without the header', async (t) => {
  const values = Array.from({ length: 90 }, (_, index) => `${index}:`.padEnd(60_000, 'x'));
  const { dataDir, journal } = await crashed(t, async ({ send, offload }) => {
    for (const [from, to] of [
      [0, 30],
      [30, 60],
    ])
      await send('t', values.slice(from, to)).then(() => offload());
    await send('t', values.slice(60));
  });
  writeFileSync(journal, readFileSync(journal).fill(0, 0, 4096));
  t.deepEqual((await repair(dataDir)).lost, []);
  t.deepEqual(await valuesOf(t, dataDir, [0]), [values]);
});

test('a transaction that lost a part is aborted as a whole, with its offsets', async (t) => {
  const { dataDir, journal } = await crashed(t, async ({ wire, send }) => {
    const transactor = await Transactor.start(wire);
    for (const [offset, name] of ['whole', 'broken', 'later'].entries()) {
      for (const index of [0, 1]) await transactor.send(`${name}-${index}`, [index]);
      await transactor.sendOffset(offset + 1);
      await transactor.end(true);
    }
    await send('t', ['plain'], 2);
  });
  flipBit(journal, 'broken-1');
  const { lost } = await repair(dataDir);
  t.regex(lost.find(({ topic, partition }) => topic === 't' && partition === 0).why, /transaction/);
  const { wire } = await stillBroker(t, { dataDir });
  t.deepEqual(await Promise.all([0, 1, 2].map((index) => readCommitted(wire, index))), [
    ['whole-0'],
    ['whole-1'],
    ['plain'],
  ]);
  const [stable, end] = await ends(wire);
  t.is(stable, end);
  t.is(await committedOffset(wire), 1);
});

test('transactions go on past the loss of a batch that belonged to none', async (t) => {
  const { dataDir, journal } = await crashed(t, async ({ wire, send }) => {
    await send('t', ['plain'], 2);
    const transactor = await Transactor.start(wire);
    await transactor.send('kept', [0, 1]);
    await transactor.end(true);
  });
  flipBit(journal, 'plain');
  t.deepEqual(ranges((await repair(dataDir)).lost), ['t partition 2, offset 0']);
  const { wire } = await stillBroker(t, { dataDir });
  t.deepEqual([await readCommitted(wire, 0), await readCommitted(wire, 1)], [['kept'], ['kept']]);
});

test('after a repair, records get a higher leader epoch and producers higher ids', async (t) => {
  const { dataDir, journal, broker } = await crashed(t, interleaved);
  const idOf = async (wire) => (await wire.call(InitProducerId, 4, { transactionalId: null })).producerId;
  flipBit(journal, 'two-0');
  await repair(dataDir);
  const { wire, send } = await stillBroker(t, { dataDir });
  await send('t', ['new']);
  t.is(batchLeaderEpoch((await fetchOnce(wire, 't', 0, 1)).records), 1);
  t.true((await idOf(wire)) > (await idOf(broker.wire)));
});

test('a dry run tells the same and changes nothing, and a second repair finds nothing', async (t) => {
  const { dataDir, journal } = await crashed(t, interleaved);
  flipBit(journal, 'two-0');
  const before = fingerprint(dataDir);
  const dry = await repair(dataDir, { dryRun: true });
  t.deepEqual(fingerprint(dataDir), before);
  const real = await repair(dataDir);
  t.deepEqual(real, { ...dry, setAside: real.setAside });
  t.deepEqual((await repair(dataDir)).problems, []);
});

test('a repair that is cut short at any sync keeps brokers out, and can be run again', async (t) => {
  const { dataDir: original, journal } = await crashed(t, interleaved);
  flipBit(journal, 'two-0');
  for (let allowed = 0, isDone = false; !isDone; allowed += 2) {
    const dataDir = await crashCopy(t, original);
    let count = 0;
    const syncFolder = (path) => (count++ < allowed ? systemDisk.syncFolder(path) : Promise.reject(new Error('cut')));
    const report = await repair(dataDir, {}, { disk: { ...systemDisk, syncFolder } }).catch(() => undefined);
    isDone = report !== undefined;
    if (existsSync(join(dataDir, 'repairing')))
      await t.throwsAsync(startTestBroker(t, { dataDir }), { message: /cut short/ });
    if (!isDone) await repair(dataDir);
    const folders = readdirSync(dataDir).filter((name) => name.startsWith('damaged-'));
    t.true(readFileSync(join(dataDir, ...folders, 'journal')).equals(readFileSync(journal)));
    t.is(JSON.parse(readFileSync(join(dataDir, ...folders, 'report.json'), 'utf8')).lost.length, 2);
    t.deepEqual(await valuesOf(t, dataDir), WITHOUT_TWO);
  }
});

test('the journal is repaired while the archive is away, and a copy is still known as one', async (t) => {
  const { archive } = await folderArchive(t);
  const { dataDir, journal } = await crashed(t, interleaved, { archive }, { identifyFile });
  flipBit(journal, 'two-0');
  const { unfinished, lost } = await repair(
    dataDir,
    {},
    { openStore: () => new FolderStore(join(dataDir, 'unmounted')) },
  );
  t.regex(unfinished, /could not be checked/);
  t.is(lost.length, 2);
  await t.throwsAsync(startTestBroker(t, { dataDir }, { identifyFile }), { message: /is a copy/ });
});

test("a running broker's directory, and one without data, are refused", async (t) => {
  const { broker } = await crashed(t, interleaved);
  await t.throwsAsync(repair(broker.dataDir), { message: /A broker is using/ });
  await t.throwsAsync(repair(join(broker.dataDir, 'nowhere')), { message: /holds no broker's data/ });
  t.false(readdirSync(broker.dataDir).some((name) => /repairing|nowhere/.test(name)));
});

test('a repair on a full disk says what to do, and can be repeated', async (t) => {
  const { dataDir, stop } = await stillBroker(t);
  await stop();
  const open = (path, mode) =>
    mode === 'read'
      ? ports.disk.open(path, mode)
      : Promise.reject(Object.assign(new Error('full'), { code: 'ENOSPC' }));
  const full = { disk: { ...ports.disk, open } };
  await t.throwsAsync(repair(dataDir, { rebuild: true }, full), { message: /disk is full.*run the repair again/ });
  t.deepEqual((await repair(dataDir, { rebuild: true })).faults, []);
});
