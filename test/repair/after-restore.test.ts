import { readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import test from 'ava';
import { DeleteTopics } from '../../src/protocol/generated/messages.ts';
import { restoreDataDir } from '../../src/restore.ts';
import { committedOffset, readCommitted, Transactor } from '../gateway/transactions/support.ts';
import { setUp } from '../offload/move/support.ts';
import { openSite } from '../offload/restore/support.ts';
import { temporaryFolder } from '../support/broker.ts';
import { crashCopy, filesIn } from '../support/data-files.ts';
import { createTopic, readValues } from '../support/records.ts';
import { watchedStore } from '../support/watched-store.ts';
import { loseCatalog, ports, ranges, repair } from './support.ts';

test("a restored directory whose coordinators' segment is lost starts after a repair", async (t) => {
  const site = await openSite(t);
  const first = await site.begin();
  const transactor = await Transactor.start(first.wire);
  for (const [offset, value] of ['early', 'late'].entries()) {
    await transactor.send(value);
    await transactor.sendOffset(offset + 1);
    await transactor.end(true);
    await first.offload();
  }
  await first.stop();
  rmSync(filesIn(site.folder, 'segments').find((path) => !readFileSync(path).includes('early')));
  const { dataDir } = await site.restore();
  await t.throwsAsync(site.start({ dataDir }), { message: /could not settle/ });
  const dry = await repair(dataDir, { dryRun: true });
  const { lost, faults } = await repair(dataDir);
  t.deepEqual([dry.lost, faults], [lost, []]);
  t.deepEqual(lost.map(({ topic }) => topic).sort(), ['__consumer_offsets', '__transaction_state']);
  const { wire } = await site.start({ dataDir });
  t.deepEqual([await readCommitted(wire), await committedOffset(wire)], [['early', 'late'], 2]);
});

test('a directory that takes its archive back lists what the restored broker has written over', async (t) => {
  const site = await openSite(t);
  const first = await site.begin();
  await first.store('shared');
  const { dataDir: restored } = await site.restore({ takeOver: true });
  await first.send('sealed');
  await first.send('journal');
  const crashed = await crashCopy(t, first.dataDir);
  await first.stop();
  const second = await site.start({ dataDir: restored });
  for (const value of 'abcdef') await second.send(value);
  await second.stop();
  for (const dataDir of [crashed, first.dataDir]) {
    const { lost } = await repair(dataDir, { takeOver: true });
    t.deepEqual(ranges(lost), ['t partition 0, offsets 1-2']);
  }
  t.deepEqual(await readValues((await site.start({ dataDir: first.dataDir })).wire, 't'), ['shared', ...'abcdef']);
});

test('a catalog is not rebuilt from an archive that has moved', async (t) => {
  const { old, goal, dataDir, move } = await setUp(t);
  const broker = await move();
  await broker.offload();
  await broker.store('d');
  await broker.stop();
  loseCatalog(dataDir);
  const { message } = await t.throwsAsync(repair(dataDir, { archive: old.archive, takeOver: true }));
  t.true(message.includes(`--archive ${goal.archive}`), message);
  await repair(dataDir, { archive: goal.archive });
  t.deepEqual(await readValues((await goal.start({ dataDir })).wire, 't'), [...'abcd']);
});

test('a restore up to an earlier manifest names the offsets whose objects are gone', async (t) => {
  const site = await openSite(t);
  await (await site.begin()).store('a', 'b');
  rmSync(join(site.folder, site.keys('segments')[0]));
  const options = { archive: site.archive, dataDir: await temporaryFolder(t), dryRun: true };
  const unreadable = [];
  await restoreDataDir(ports, { ...options, manifest: site.keys('manifests').at(-2) }, async (_, faults) => {
    unreadable.push(...faults.flatMap((fault) => fault.unreadable));
  });
  t.deepEqual(ranges(unreadable), ['t partition 0, offset 0']);
});

test('a restore that ends before the archive has answered leaves no empty broker, and a refusal no mark', async (t) => {
  const site = await openSite(t);
  await (await site.begin()).store('a');
  const [cut, refused] = [await temporaryFolder(t), await temporaryFolder(t)];
  const openStore = watchedStore(() => Promise.reject(new Error('The archive is away.')));
  await t.throwsAsync(site.restore({ dataDir: cut }, { openStore }));
  await t.throwsAsync(site.start({ dataDir: cut, archive: undefined }), { message: /did not finish/ });
  await t.throwsAsync(site.restore({ dataDir: refused }), { message: /--read-only/ });
  t.deepEqual(await readValues((await site.start({ dataDir: refused, readOnly: true })).wire, 't'), ['a']);
});

test('a stale copy does not bring back a topic that was deleted before the newest checkpoint', async (t) => {
  const site = await openSite(t);
  const broker = await site.begin({}, { minCheckpointBytes: 1 });
  await broker.store('secret');
  const stale = await crashCopy(t, broker.dataDir);
  await broker.wire.call(DeleteTopics, 4, { topicNames: ['t'], timeoutMs: 1000 });
  await createTopic(broker.wire, 'u');
  for (let round = 0; round < 8; round++) await broker.send('x', 'u').then(() => broker.elapse(600_000));
  await broker.stop();
  t.like(await repair(stale, { takeOver: true }), { recovered: [], lost: [] });
});
