import { cpSync, readFileSync, rmSync, truncateSync, writeFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import test from 'ava';
import Sqlite from 'better-sqlite3';
import { callAdmin } from '../../../src/cli/admin/client.ts';
import { SegmentListing } from '../../../src/offload/verify/listing.ts';
import { crc32c } from '../../../src/protocol/crc32c.ts';
import { DeleteTopics } from '../../../src/protocol/generated/messages.ts';
import { checksumSeed } from '../../../src/storage/segment/format.ts';
import { fingerprint, folderArchive, ranges, sorted, stillBroker, verified } from '../../repair/support.ts';
import { filesIn, flipBit } from '../../support/data-files.ts';
import { createTopic, readValues } from '../../support/records.ts';
import { watchedStore } from '../../support/watched-store.ts';

/** Each takes a block of its own. */
const large = (name) => name.padEnd(200_000, '.');

/** One segment holds three blocks of `a` and one of `b`, and a second holds the next record of `a`. */
async function archived(t, { evict = true, options = {}, overrides = {} } = {}) {
  const { archive, folder } = await folderArchive(t);
  const broker = await stillBroker(t, { archive, ...options }, overrides);
  const topicId = await createTopic(broker.wire, 'a');
  await createTopic(broker.wire, 'b', 2);
  await broker.send(
    'a',
    ['zero', 'one', 'two'].map((name) => large(`value-${name}`)),
  );
  await broker.send('b', ['other'], 1);
  await broker.offload();
  await broker.send('a', ['three']);
  await broker.offload({ evict });
  const objects = filesIn(folder, 'segments');
  // A folder archive shares its files with the data directory.
  for (const path of objects) rewrite(path, readFileSync(path));
  const ask = (deep) => sorted(callAdmin({ admin: broker.adminUrl }, '/verify', { deep }));
  return { broker, archive, folder, objects, topicId, ask };
}

function rewrite(path, bytes) {
  rmSync(path);
  writeFileSync(path, bytes);
}

const unreadable = ({ faults }) => ranges(faults.flatMap((fault) => fault.unreadable)).sort();

test('a sound archive has no fault, and an object that is unknown is only mentioned', async (t) => {
  const { archive, folder, objects, ask } = await archived(t);
  cpSync(objects[0], join(folder, 'segments', '000000000001-0123456789abcdef.segment'));
  writeFileSync(join(folder, 'segments', 'notes.txt'), '');
  const before = fingerprint(folder);
  for (const result of [await ask(false), await ask(true), await verified({ archive })]) {
    t.like(result.summary, { type: 'summary', segments: 2, faults: 0, unknownObjects: 2 });
    t.true(result.summary.manifests > 1);
  }
  t.deepEqual(fingerprint(folder), before);
});

test('a missing object is named with its topics and offsets, by the broker and from the bucket alone', async (t) => {
  const { archive, folder, objects, ask } = await archived(t);
  rmSync(objects[0]);
  for (const result of [await ask(false), await verified({ archive, deep: false })]) {
    t.like(result.faults, [{ kind: 'object', name: relative(folder, objects[0]), problem: 'It is missing.' }]);
    t.deepEqual(unreadable(result), ['a partition 0, offsets 0-2', 'b partition 1, offset 0']);
  }
});

test('a flipped bit shows only to a deep check, which names the offsets at which a consumer fails', async (t) => {
  const { broker, objects, ask } = await archived(t);
  t.is((await readValues(broker.wire, 'a')).length, 4);
  flipBit(objects[0], 'value-one');
  t.deepEqual((await ask(false)).faults, []);
  t.deepEqual(unreadable(await ask(true)), ['a partition 0, offset 1']);
  await broker.offload({ evict: true });
  await t.throwsAsync(readValues(broker.wire, 'a'), { message: 'CORRUPT_MESSAGE at offset 1' });
  t.is((await readValues(broker.wire, 'a', 0, 2)).length, 2);
});

test('no bit of a segment can flip unseen', async (t) => {
  const { archive, objects, ask } = await archived(t);
  const whole = readFileSync(objects[1]);
  for (let position = 0; position < whole.length; position += 3) {
    flipBit(objects[1], position);
    t.is((await ask(true)).faults.length, 1, `at byte ${position}`);
    writeFileSync(objects[1], whole);
  }
  t.deepEqual((await verified({ archive })).faults, []);
});

test('a damaged index costs its extent, a damaged directory nothing, and a cut what lies beyond it', async (t) => {
  const { objects, ask } = await archived(t);
  const whole = readFileSync(objects[0]);
  const after = async (harm, deep = true) => (writeFileSync(objects[0], whole), harm(), ask(deep));
  const index = whole.indexOf('value-two') + 200_000 + 20;
  t.deepEqual(unreadable(await after(() => flipBit(objects[0], index))), ['a partition 0, offsets 0-2']);
  t.like((await after(() => flipBit(objects[0], whole.length - 30))).faults, [{ unreadable: [] }]);
  t.like((await after(() => truncateSync(objects[0], whole.length - 5), false)).faults, [{ unreadable: [] }]);
  t.true(
    unreadable(await after(() => truncateSync(objects[0], 300_000), false)).includes('a partition 0, offsets 0-2'),
  );
});

for (const [name, position, problem] of [
  ['a batch that fails its own checksum', 62, /batch at offset 3 that fails/],
  ['a wrong offset', 7, /has offset 2 where 3 is next/],
]) {
  test(`${name} is found in a block whose checksum holds`, async (t) => {
    const { objects, topicId, ask } = await archived(t);
    flipBit(objects[1], position);
    const bytes = readFileSync(objects[1]);
    const end = bytes.length - 24 - 60 - 4;
    bytes.writeUInt32BE(crc32c(bytes.subarray(0, end), checksumSeed({ topicId, partition: 0 }, 3)), end);
    writeFileSync(objects[1], bytes);
    t.regex((await ask(true)).faults[0].problem, problem);
  });
}

test('a good local copy is named, and of two damaged copies only what both lack is unreadable', async (t) => {
  const { broker, objects, ask } = await archived(t, { evict: false });
  const [file] = filesIn(broker.dataDir, 'segments');
  for (const value of ['value-zero', 'value-one']) flipBit(objects[0], value);
  t.like((await ask(true)).faults, [{ kind: 'object', goodCopy: file, unreadable: [] }]);
  for (const value of ['value-one', 'value-two']) flipBit(file, value);
  const result = await ask(true);
  t.deepEqual(
    result.faults.map(({ kind, goodCopy }) => [kind, goodCopy]),
    [
      ['object', undefined],
      ['file', undefined],
    ],
  );
  t.deepEqual(unreadable(result), Array(2).fill('a partition 0, offset 1'));
});

test('a local segment that is not archived yet is checked too', async (t) => {
  const { broker, ask } = await archived(t);
  await broker.send('a', ['unarchived']);
  await broker.sealOnly();
  t.is((await ask(false)).summary.type, 'error');
  broker.outage.on = false;
  rmSync(filesIn(broker.dataDir, 'segments').at(-1));
  t.deepEqual(unreadable(await ask(false)), ['a partition 0, offset 4']);
});

test('each bad manifest is named, and the segments before it are still checked', async (t) => {
  const { archive, folder, broker, objects, ask } = await archived(t);
  for (const value of ['x', 'y', 'z']) await broker.send('a', [value]).then(() => broker.offload());
  const [lost, damaged] = filesIn(folder, 'manifests').slice(-3);
  rmSync(lost);
  flipBit(damaged, 40);
  rmSync(objects[1]);
  for (const { faults } of [await ask(false), await verified({ archive })]) {
    const stems = [lost, damaged, objects[1]].map((path) => relative(folder, path).split('-')[0]);
    t.deepEqual(
      faults.map(({ name }) => name.split('-')[0]),
      stems,
    );
  }
});

test('offsets that no extent holds are a fault', async (t) => {
  const { broker } = await archived(t);
  await broker.stop();
  new Sqlite(join(broker.dataDir, 'catalog.db')).exec('delete from extents where segmentId = 1').close();
  const result = await verified({ dataDir: broker.dataDir });
  t.deepEqual(unreadable(result), ['a partition 0, offsets 0-2', 'b partition 1, offset 0']);
});

for (const mode of ['the broker', 'the bucket alone']) {
  test(`what is deleted while ${mode} is checked raises no alarm`, async (t) => {
    let meanwhile;
    const openStore = watchedStore(async (method, run) => {
      const work = meanwhile;
      if (method !== 'list' || !work || !String(new Error().stack).includes('SegmentListing')) return run();
      meanwhile = undefined;
      return work().then(run);
    });
    const { broker, archive, folder, ask } = await archived(t, {
      options: { deleteDelay: 0 },
      overrides: { openStore },
    });
    meanwhile = async () => {
      await broker.wire.call(DeleteTopics, 4, { topicNames: ['a', 'b'], timeoutMs: 1000 });
      while (filesIn(folder, 'segments').length > 0)
        await broker
          .offload()
          .then(() => broker.clock.advance(10_000))
          .then(broker.rewritten);
    };
    const { faults, unknown, summary } = await (mode === 'the broker'
      ? ask(true)
      : verified({ archive }, { openStore }));
    t.deepEqual([faults, unknown, summary.segments, filesIn(folder, 'segments')], [[], [], 2, []]);
  });
}

test('a listing is read in pages, and gives each object once', async (t) => {
  const keys = Array.from({ length: 120_000 }, (_, id) => `segments/${String(id).padStart(12, '0')}-x`);
  const list = async (_, limit, after = '') =>
    keys
      .filter((key) => key > after)
      .slice(0, limit)
      .map((key) => ({ key }));
  const listing = new SegmentListing({ list });
  const counts = [];
  for (const id of [10, 10, 60_000, undefined]) for await (const page of listing.before(id)) counts.push(page.length);
  t.deepEqual(counts, [10, 49_990, 10_000, 40_000, 20_000]);
});
