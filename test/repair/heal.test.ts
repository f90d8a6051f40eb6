import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import test from 'ava';
import { restoreDataDir } from '../../src/restore.ts';
import { temporaryFolder } from '../support/broker.ts';
import { crashCopy, filesIn } from '../support/data-files.ts';
import { createTopic, readValues } from '../support/records.ts';
import { fingerprint, folderArchive, ports, ranges, repair, stillBroker, verified } from './support.ts';

const VALUES = ['first', 'second', 'third'];

async function archived(t) {
  const { archive, folder } = await folderArchive(t);
  const broker = await stillBroker(t, { archive });
  await createTopic(broker.wire, 't');
  for (const value of VALUES) await broker.send('t', [value]).then(() => broker.offload({ evict: value === 'first' }));
  return { broker, archive, folder, dataDir: broker.dataDir };
}

/** A folder archive may share the file, so this one gets a place of its own. */
function spoil(path) {
  const bytes = readFileSync(path);
  bytes[30] ^= 1;
  rmSync(path);
  writeFileSync(path, bytes);
  return bytes;
}

async function restoredValues(t, archive) {
  const dataDir = await temporaryFolder(t);
  await restoreDataDir(ports, { dataDir, archive });
  return readValues((await stillBroker(t, { dataDir })).wire, 't');
}

test('lost and damaged objects are uploaded again from good local copies', async (t) => {
  const { broker, archive, folder, dataDir } = await archived(t);
  await broker.stop();
  const [, lost, damaged] = filesIn(folder, 'segments');
  rmSync(lost);
  const bytes = spoil(damaged);
  const before = fingerprint(folder);
  t.is((await repair(dataDir, { dryRun: true })).actions.length, 2);
  t.deepEqual(fingerprint(folder), before);
  const { faults, setAside } = await repair(dataDir);
  t.deepEqual([faults, readFileSync(join(setAside, 'archive', relative(folder, damaged)))], [[], bytes]);
  t.deepEqual(await restoredValues(t, archive), VALUES);
});

test('a damaged local copy gives way to the archive, and an object without a copy is reported', async (t) => {
  const { broker, folder, dataDir } = await archived(t);
  await broker.stop();
  spoil(filesIn(dataDir, 'segments')[0]);
  rmSync(filesIn(folder, 'segments')[0]);
  const { faults, setAside } = await repair(dataDir);
  t.is(filesIn(setAside, 'segments').length, 1);
  t.deepEqual(ranges(faults.flatMap(({ unreadable }) => unreadable)), ['t partition 0, offset 0']);
  t.deepEqual((await verified({ dataDir })).faults, faults);
});

for (const [name, harm] of [
  ['the newest manifest is lost', (paths) => rmSync(paths.at(-1))],
  ['the newest manifest is damaged', (paths) => spoil(paths.at(-1))],
  ['an earlier manifest is damaged', (paths) => spoil(paths[1])],
  ['every manifest is lost', (paths) => paths.forEach((path) => rmSync(path))],
]) {
  test(`a checkpoint makes the archive whole when ${name}`, async (t) => {
    const { broker, archive, folder, dataDir } = await archived(t);
    await broker.stop();
    harm(filesIn(folder, 'manifests'));
    t.regex((await repair(dataDir)).actions.join(), /checkpoint/);
    t.deepEqual([(await verified({ dataDir })).faults, (await verified({ archive })).faults], [[], []]);
    t.deepEqual(await restoredValues(t, archive), VALUES);
  });
}

test("a copy of a running broker's directory writes no checkpoint", async (t) => {
  const { broker, folder } = await archived(t);
  const copy = await crashCopy(t, broker.dataDir);
  rmSync(filesIn(folder, 'manifests')[0]);
  const { faults, notes } = await repair(copy);
  t.like(faults, [{ kind: 'manifest' }]);
  t.regex(notes[0], /--take-over/);
  await t.notThrowsAsync(broker.offload());
});
