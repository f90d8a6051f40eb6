import { cpSync, existsSync, mkdirSync, readFileSync, renameSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import test from 'ava';
import { ErrorCode } from '../../src/protocol/errors.ts';
import { OffsetCommit, OffsetFetch } from '../../src/protocol/generated/messages.ts';
import { VarveError } from '../../src/system/errors.ts';
import { startTestBroker, temporaryFolder } from '../support/broker.ts';
import { filesIn, flipBit } from '../support/data-files.ts';
import { FakeClock } from '../support/fake-clock.ts';
import { archivedChanges, archivedKeys } from '../support/manifests.ts';
import { batchOf, createTopic, fetchOnce, produce, readValues, recordsIn, until } from '../support/records.ts';
import { watchedStore } from '../support/watched-store.ts';

async function setUp(t, options = {}, ports = {}) {
  const broker = await startTestBroker(t, options, ports);
  const wire = await broker.connect();
  await createTopic(wire, 't');
  const send = (value, topic = 't') => produce(wire, topic, 0, batchOf([value], {}, 0));
  const local = () => filesIn(broker.dataDir, 'segments');
  const archive = join(broker.dataDir, 'archive');
  const archived = () => (existsSync(join(archive, 'segments')) ? filesIn(archive, 'segments') : []);
  return { broker, wire, send, local, archive, archived };
}

const away = () => new VarveError('unavailable', 'The store is away.');

test('segments are sealed and archived by size, and evicted beyond --local-size', async (t) => {
  const { wire, send, local, archived } = await setUp(t, { segmentSize: '10KiB', localSize: '25KiB' });
  const values = [1, 2, 3, 4, 5].map((digit) => String(digit).repeat(11_000));
  for (const [index, value] of values.entries()) {
    await send(value);
    await until(() => archived().length > index);
  }
  await until(() => local().length === 2);
  t.deepEqual(
    local().map((path) => statSync(path).ino),
    archived()
      .slice(3)
      .map((path) => statSync(path).ino),
  );
  t.deepEqual(await readValues(wire, 't'), values);
});

test('a segment is sealed and archived at its age', async (t) => {
  const clock = new FakeClock();
  const { send, archived, local } = await setUp(t, {}, { clock });
  await send('a');
  clock.advance(59_000);
  await send('b');
  t.deepEqual(local(), []);
  clock.advance(1000);
  await until(() => archived().length === 1);
  t.regex(readFileSync(archived()[0], 'latin1'), /a.*b/s);
});

test('manifests describe the topics and every extent, and a clean stop archives all', async (t) => {
  const { broker, send, archive } = await setUp(t);
  await send('a');
  await broker.offload();
  await send('b');
  await broker.stop();
  const [started, { topic }, ...seals] = archivedChanges(archive);
  t.deepEqual([started, seals.pop()], [{ type: 'started' }, { type: 'stopped' }]);
  t.like(topic, { name: 't', partitionCount: 1 });
  t.like(
    seals,
    [0, 1].map((baseOffset) => ({ type: 'seal', extents: [{ topicId: topic.id, baseOffset }] })),
  );
  for (const key of archivedKeys(archive)) t.true(existsSync(join(archive, key)));
});

test('eviction keeps the newest SIZE, and with a topic touches only its segments', async (t) => {
  const { broker, wire, send, local } = await setUp(t);
  await createTopic(wire, 'other');
  for (const topic of ['other', 't', 't']) {
    await send('x'.repeat(1000), topic);
    t.like(await broker.offload(), { archivedSegments: 1, evictedSegments: 0 });
  }
  const [other, , newest] = local();
  t.like(await broker.offload({ topic: 't', evict: true, keepBytes: 1500 }), { evictedSegments: 1 });
  t.deepEqual(local(), [other, newest]);
});

for (const method of ['putFile', 'put']) {
  test(`nothing is evicted while ${method} fails`, async (t) => {
    let isFailing = false;
    const store = watchedStore(async (name, run) => {
      const result = await run();
      if (isFailing && name === method) throw away();
      return result;
    });
    const { broker, wire, send, local } = await setUp(t, { localSize: 0 }, { openStore: store });
    await broker.offload();
    await send('a');
    isFailing = true;
    await t.throwsAsync(broker.offload({ evict: true }), { message: 'The store is away.' });
    t.is(local().length, 1);
    isFailing = false;
    await until(() => local().length === 0);
    t.deepEqual(await readValues(wire, 't'), ['a']);
  });
}

test('while the store is away, the broker starts, and writes and groups go on', async (t) => {
  const first = await setUp(t);
  await first.send('cold');
  const topics = [{ name: 't', partitions: [{ partitionIndex: 0, committedOffset: 1n }], partitionIndexes: [0] }];
  await first.wire.call(OffsetCommit, 8, { groupId: 'g', generationIdOrMemberEpoch: -1, topics });
  await first.broker.offload({ evict: true });
  await first.broker.stop();

  let isAway = true;
  const store = watchedStore((_, run) => (isAway ? Promise.reject(away()) : run()));
  const wire = await (await startTestBroker(t, { dataDir: first.broker.dataDir }, { openStore: store })).connect();
  t.is((await wire.call(OffsetFetch, 7, { groupId: 'g', topics })).topics[0].partitions[0].committedOffset, 1n);
  await produce(wire, 't', 0, batchOf(['warm']));
  t.deepEqual(await readValues(wire, 't', 0, 1), ['warm']);
  await t.throwsAsync(readValues(wire, 't'), { message: 'KAFKA_STORAGE_ERROR at offset 0' });
  isAway = false;
  t.deepEqual(await readValues(wire, 't'), ['cold', 'warm']);
});

test('damaged or missing bytes are reported, never served or skipped, and the rest stays readable', async (t) => {
  const { broker, wire, send, archived } = await setUp(t);
  for (const value of ['before', 'flipped', 'between', 'removed', 'after']) {
    await send(value);
    await broker.offload({ evict: true });
  }
  flipBit(archived()[1], 'flipped');
  rmSync(archived()[3]);
  await t.throwsAsync(readValues(wire, 't'), { message: 'CORRUPT_MESSAGE at offset 1' });
  await t.throwsAsync(readValues(wire, 't', 0, 2), { message: 'CORRUPT_MESSAGE at offset 3' });
  t.deepEqual(await readValues(wire, 't', 0, 4), ['after']);
  t.true(broker.logs.some(({ msg }) => /segments\/0+2-.*fails its checksum/.test(msg)));
});

test('a local copy that is damaged or lost is replaced by the archive', async (t) => {
  const { broker, send, local } = await setUp(t);
  for (const value of ['flipped', 'removed']) {
    await send(value);
    await broker.offload();
  }
  await broker.stop();
  const [flipped, removed] = local();
  cpSync(flipped, `${flipped}.copy`);
  renameSync(`${flipped}.copy`, flipped);
  flipBit(flipped, 'flipped');
  rmSync(removed);
  const again = await startTestBroker(t, { dataDir: broker.dataDir });
  t.deepEqual(await readValues(await again.connect(), 't'), ['flipped', 'removed']);
  t.is(again.logs.filter(({ msg }) => msg.startsWith('Reading')).length, 1);
});

test('a segment that is damaged before its upload is never evicted, and does not hold up the next', async (t) => {
  let isAway = false;
  const store = watchedStore((_, run) => (isAway ? Promise.reject(away()) : run()));
  const archive = pathToFileURL(await temporaryFolder(t)).href;
  const { broker, send, local } = await setUp(t, { archive }, { openStore: store });
  isAway = true;
  await send('flipped');
  await t.throwsAsync(broker.offload());
  const [damaged] = local();
  flipBit(damaged, 'flipped');
  isAway = false;
  await send('good');
  t.like(await broker.offload({ evict: true }), { evictedSegments: 1 });
  t.deepEqual(local(), [damaged]);
});

test('a replay reads ahead across segments, in parallel, and downloads nothing twice', async (t) => {
  const reads = { bytes: 0, inFlight: 0, mostInFlight: 0 };
  const store = watchedStore(async (name, run) => {
    if (name !== 'get') return run();
    reads.mostInFlight = Math.max(reads.mostInFlight, ++reads.inFlight);
    const bytes = await run().finally(() => reads.inFlight--);
    reads.bytes += bytes.length;
    return bytes;
  });
  const { broker, wire, send, archived } = await setUp(t, {}, { openStore: store });
  for (let index = 1; index <= 60; index++) {
    await send('x'.repeat(200_000));
    if (index % 3 === 0) await broker.offload({ evict: true });
  }
  for (let offset = 0; offset < 8;) offset += recordsIn((await fetchOnce(wire, 't', 0, offset, 1)).records).length;
  await until(() => reads.bytes > 20 * 200_000);
  t.is((await readValues(wire, 't', 0, 8)).length, 52);
  t.true(reads.mostInFlight > 2);
  t.true(reads.bytes <= archived().reduce((sum, path) => sum + statSync(path).size, 0));
});

test('the catalog remembers its archive, and refuses another, a used one or an emptied one', async (t) => {
  const folder = await temporaryFolder(t);
  const archive = pathToFileURL(folder).href;
  const { broker, send } = await setUp(t, { archive });
  const { dataDir } = broker;
  await send('a');
  await broker.offload({ evict: true });
  await broker.stop();
  await t.throwsAsync(startTestBroker(t, { dataDir, archive: `${archive}/other` }), { message: /Leave --archive out/ });
  await t.throwsAsync(startTestBroker(t, { archive }), { message: /holds another broker's data/ });
  await t.throwsAsync(startTestBroker(t, { s3Endpoint: 'http://127.0.0.1:1' }), {
    message: /the archive is the folder/,
  });

  const again = await startTestBroker(t, { dataDir });
  const wire = await again.connect();
  t.deepEqual(await readValues(wire, 't'), ['a']);
  rmSync(folder, { recursive: true });
  mkdirSync(folder);
  await produce(wire, 't', 0, batchOf(['b']));
  await t.throwsAsync(again.offload({ evict: true }), { message: /lacks manifests\// });
  t.is((await fetchOnce(wire, 't', 0, 1)).errorCode, ErrorCode.NONE);
});
