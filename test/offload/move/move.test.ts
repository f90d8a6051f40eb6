import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import test from 'ava';
import { DeleteRecords } from '../../../src/protocol/generated/messages.ts';
import { verified } from '../../repair/support.ts';
import { flipBit } from '../../support/data-files.ts';
import { createTopic, readValues } from '../../support/records.ts';
import { openSite, TICK_MS } from '../restore/support.ts';
import { keysOf, restoredValues, setUp } from './support.ts';

test('a move copies what the catalog records, and afterwards only the new archive passes for live', async (t) => {
  const { old, goal, lines, start, move } = await setUp(t);
  writeFileSync(join(old.folder, 'segments', 'stranger'), 'x');
  const before = keysOf(old);
  await t.throwsAsync(start({ archive: goal.archive }), { message: /--move-archive/ });
  const broker = await move();
  await broker.offload({ evict: true });
  t.true(lines.some((line) => line.includes(`${old.archive} is no longer used, and may be removed`)));
  t.deepEqual(goal.keys('segments'), old.keys('segments').slice(0, -1));
  t.deepEqual(
    before.filter((key) => !keysOf(old).includes(key)),
    [],
  );
  const left = keysOf(old);
  await broker.store('d');
  await broker.stop();
  await (await move()).stop();
  t.deepEqual(keysOf(old), left);

  const { message } = await t.throwsAsync(old.restore({ takeOver: true }), { message: /has moved/ });
  t.regex((await verified({ archive: old.archive })).moved[0].message, /has moved/);
  t.deepEqual((await verified({ archive: goal.archive })).moved, []);
  t.true(message.includes(`--archive ${goal.archive}`));
  t.deepEqual(await restoredValues(old, { manifest: /--manifest (\S+)/.exec(message)[1] }), [...'abc']);
  t.deepEqual(await restoredValues(old), [...'abc']);
  rmSync(old.folder, { recursive: true });
  const later = await start();
  t.deepEqual(await readValues(later.wire, 't'), [...'abcd']);
  await later.stop();
  t.deepEqual(await restoredValues(goal, { takeOver: false }), [...'abcd']);
});

test('a trial on the default folder moves, and a restored broker takes its claim along', async (t) => {
  const [second, third] = [await openSite(t), await openSite(t)];
  const trial = await second.begin({ archive: undefined });
  await trial.store('a');
  await trial.stop();
  const moved = await second.start({ dataDir: trial.dataDir, moveArchive: true });
  await moved.offload().then(() => moved.stop());
  const { dataDir } = await second.restore();
  const restored = await third.start({ dataDir, moveArchive: true });
  await restored.store('b').then(() => restored.stop());
  t.deepEqual(third.keys('claims'), second.keys('claims'));
  t.deepEqual(await restoredValues(third), ['a', 'b']);
});

test("an archive that holds another broker's data, or another's unfinished move, is refused", async (t) => {
  const [one, two] = [await setUp(t), await setUp(t)];
  const before = keysOf(two.old);
  await t.throwsAsync(one.move({ archive: two.old.archive }), { message: /holds a broker's data already/ });
  t.deepEqual(keysOf(two.old), before);
  two.block('segments/');
  await two.move();
  await t.throwsAsync(one.move({ archive: two.goal.archive }), { message: /holds a broker's data already/ });
  await t.throwsAsync(two.goal.start(), { message: /move that has not finished/ });
  await t.throwsAsync(two.goal.start({ readOnly: true }), { message: /has not finished/ });
  await t.notThrowsAsync((await one.start()).offload());
});

test('while the new archive is away, writes reach the old one and nothing is deleted; a start without flags goes on', async (t) => {
  const { old, goal, stores, start, move, block } = await setUp(t, { deleteDelay: 0 });
  const unblock = block('manifests/000000000003');
  const first = await move();
  await first.send('d');
  await first.wire.call(DeleteRecords, 2, { topics: [{ name: 't', partitions: [{ partitionIndex: 0, offset: 1 }] }] });
  await t.throwsAsync(first.offload(), { message: /blocked/ });
  for (let i = 0; i < 3; i++) await first.elapse(TICK_MS);
  await t.throwsAsync(goal.restore({ takeOver: true }), { message: new RegExp(`not finished.*${old.archive}`) });
  await first.stop();
  unblock();
  stores.away.add('goal');
  const second = await start();
  t.deepEqual(await readValues(second.wire, 't', 0, 1), [...'bcd']);
  stores.away.clear();
  await second.offload();
  for (let i = 0; i < 3; i++) await second.elapse(TICK_MS);
  t.deepEqual(goal.keys('segments'), old.keys('segments').slice(1));
});

test('while the old archive is away, the new one serves what it has', async (t) => {
  const { stores, move, block } = await setUp(t);
  const unblock = block('manifests/');
  const broker = await move();
  await broker.rewritten();
  stores.away.add('old');
  unblock();
  t.deepEqual(await readValues(broker.wire, 't'), [...'abc']);
  await t.throwsAsync(broker.offload(), { message: /old archive is away/ });
  stores.away.clear();
  await t.notThrowsAsync(broker.offload());
});

test('a key that was half written, or lost since its copy, is written again', async (t) => {
  const { old, goal, move, block } = await setUp(t);
  const [a, b, c] = old.keys('segments').map((key) => join(goal.folder, key));
  const unblock = block(old.keys('segments')[1]);
  const broker = await move();
  await broker.rewritten();
  mkdirSync(join(goal.folder, 'segments'), { recursive: true });
  writeFileSync(`${b}~unfinished`, 'half');
  for (const path of [a, c]) rmSync(path, { force: true });
  writeFileSync(c, 'half');
  unblock();
  await broker.offload().then(() => broker.stop());
  t.deepEqual(goal.keys('segments'), old.keys('segments'));
  t.deepEqual(await restoredValues(goal), [...'abc']);
});

test('damage in the old archive is reported, or mended from disk, and the move still ends', async (t) => {
  const { old, goal, lines, move } = await setUp(t);
  const [a, b, c] = old.keys('segments').map((key) => join(old.folder, key));
  flipBit(a, 30);
  for (const path of [b, c]) rmSync(path);
  flipBit(join(old.folder, old.keys('manifests')[1]), 60);
  const broker = await move();
  await broker.offload().then(() => broker.stop());
  t.true(lines.some((line) => /2 segments could not be copied whole/.test(line)));
  t.false(lines.some((line) => /may be removed/.test(line)));
  t.deepEqual(await readValues((await goal.startRestored()).wire, 't', 0, 2), ['c']);
});

test('it ends under steady writes, though the new archive is the slower', async (t) => {
  const { goal, stores, lines, move } = await setUp(t, { segmentSize: '4KiB' });
  const values = [...'abc'];
  let write = async () => {};
  // Two segments are sealed for each that is copied.
  stores.around = async (side, method, run, args) => {
    if (side === 'goal' && method === 'putFile' && !lines.at(-1).includes('has moved')) await write().then(write);
    return run(...args);
  };
  const broker = await move();
  write = () => broker.send(values[values.push(`${values.length}`.padEnd(5000)) - 1]);
  await write();
  await broker.rewritten();
  write = async () => {};
  t.true(lines.some((line) => line.includes('has moved')));
  await broker.stop();
  t.deepEqual(await restoredValues(goal), values);
});

test('naming the old archive calls a move off, and a follower is told of one that ends', async (t) => {
  const { old, goal, lines, move, block } = await setUp(t);
  const unblock = block('manifests/');
  await (await move()).stop();
  const stayed = await move({ archive: old.archive });
  await createTopic(stayed.wire, 'u');
  await stayed.offload().then(() => stayed.stop());
  t.true(lines.some((line) => line.includes('called off')));
  const follower = await old.start({ readOnly: true });
  unblock();
  const moved = await move();
  await moved.offload().then(() => moved.store('d'));
  for (let i = 0; i < 31; i++) await follower.elapse(1000);
  t.true(follower.logs.some(({ msg }) => msg.includes(`Restart with --archive ${goal.archive}`)));
  await follower.stop();
  const again = await goal.start({ readOnly: true, dataDir: follower.dataDir });
  await again.rewritten();
  t.deepEqual(await readValues(again.wire, 't'), [...'abcd']);
});
