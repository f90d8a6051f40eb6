import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import test from 'ava';
import { DeleteRecords, DeleteTopics, InitProducerId, Metadata } from '../../../src/protocol/generated/messages.ts';
import { VarveError } from '../../../src/system/errors.ts';
import { alter, BROKER, GROUP, overrides, TOPIC } from '../../gateway/configs/support.ts';
import { committedOffset, readCommitted, Transactor } from '../../gateway/transactions/support.ts';
import { temporaryFolder } from '../../support/broker.ts';
import { batchOf, createTopic, fetchOnce, produce, readValues, until } from '../../support/records.ts';
import { watchedStore } from '../../support/watched-store.ts';
import { openSite, TICK_MS } from './support.ts';

const metadata = (wire) => wire.call(Metadata, 12, { topics: null });
const deleteBefore = (wire, name, offset) =>
  wire.call(DeleteRecords, 2, { topics: [{ name, partitions: [{ partitionIndex: 0, offset }] }] });
const idempotent = (value, baseSequence) => batchOf([value], { producerId: 7, producerEpoch: 0, baseSequence });

for (const [source, minCheckpointBytes] of [
  ['manifests', undefined],
  ['a checkpoint', 1],
]) {
  test(`a restore from ${source} brings back topics, configs, records, offsets, producers and transactions`, async (t) => {
    const site = await openSite(t);
    const first = await site.begin({}, { minCheckpointBytes });
    const { wire } = first;
    for (const name of ['trimmed', 'gone']) await createTopic(wire, name, 1, { 'max.message.bytes': 5000 });
    await alter(wire, BROKER, '', ['message.max.bytes', '7000']);
    await alter(wire, GROUP, 'g', ['consumer.session.timeout.ms', '50000']);
    for (const value of ['a', 'b']) for (const name of ['trimmed', 'gone']) await first.send(value, name);
    await deleteBefore(wire, 'trimmed', 1);
    await wire.call(DeleteTopics, 5, { topicNames: ['gone'] });
    await produce(wire, 't', 1, idempotent('once', 0));
    const transactor = await Transactor.start(wire);
    await transactor.send('aborted').then(() => transactor.end(false));
    await transactor.send('committed').then(() => transactor.sendOffset(3));
    await transactor.end(true);
    await first.offload();
    await first.elapse(TICK_MS);
    const before = await metadata(wire);
    await first.stop();

    const { dataDir, isClosed, manifestCount } = await site.restore();
    t.true(isClosed);
    t.is(manifestCount < site.keys('manifests').length, source === 'a checkpoint');
    const again = (await site.start({ dataDir })).wire;
    const shape = ({ clusterId, topics }) => [clusterId, topics.map((x) => [x.name, x.topicId, x.partitions.length])];
    t.deepEqual(shape(await metadata(again)), shape(before));
    t.like(await overrides(again, TOPIC, 'trimmed'), { 'max.message.bytes': '5000' });
    t.like(await overrides(again, TOPIC, 't'), { 'max.message.bytes': '7000' });
    t.like(await overrides(again, GROUP, 'g'), { 'consumer.session.timeout.ms': '50000' });
    t.deepEqual(await readValues(again, 'trimmed', 0, 1), ['b']);
    t.like(await fetchOnce(again, 'trimmed', 0, 1), { logStartOffset: 1 });
    t.deepEqual(await readCommitted(again), ['committed']);
    t.is(await committedOffset(again), 3);
    t.like(await produce(again, 't', 1, idempotent('once', 0)), { errorCode: 0, baseOffset: 0 });
    t.like(await produce(again, 't', 1, idempotent('next', 1)), { errorCode: 0, baseOffset: 1 });
  });
}

test('a restore reads no segment, and a dry run writes nothing', async (t) => {
  const site = await openSite(t);
  await (await site.begin()).store('a');
  const calls = new Set();
  const openStore = watchedStore((method, run, [key]) => (calls.add(`${method} ${key.split('/')[0]}`), run()));
  const { dataDir, isClosed } = await site.restore({ dryRun: true }, { openStore });
  t.false(isClosed);
  t.deepEqual([...calls], ['list manifests', 'get manifests', 'list moves']);
  await site.restore({ dataDir, takeOver: true }, { openStore });
  t.deepEqual([...calls].slice(3), ['list claims', 'put claims']);
});

test('after a lost disk only what was not archived is missing, and the restored broker can be restored in turn', async (t) => {
  const site = await openSite(t);
  const first = await site.begin();
  await first.store('a');
  await first.send('lost');
  const second = await site.startRestored({ takeOver: true });
  await second.store('b');
  await second.stop();
  t.deepEqual(await readValues((await site.startRestored()).wire, 't'), ['a', 'b']);
});

const DROPS = {
  'a deleted topic': (wire) => wire.call(DeleteTopics, 5, { topicNames: ['source'] }),
  'deleted records': (wire) => deleteBefore(wire, 'source', 1),
  'a shorter retention': (wire) => alter(wire, TOPIC, 'source', ['retention.bytes', '0']),
  'a shorter default retention': (wire) => alter(wire, BROKER, '', ['log.retention.ms', '9999999999999']),
};

for (const [name, drop] of Object.entries(DROPS)) {
  test(`the archive never learns of ${name} before the records that were acknowledged first`, async (t) => {
    const site = await openSite(t);
    const first = await site.begin();
    await createTopic(first.wire, 'source');
    await first.send('original', 'source').then(() => first.offload());
    await first.send('copy');
    await drop(first.wire);
    await first.elapse(TICK_MS);
    t.deepEqual(await readValues((await site.startRestored({ takeOver: true })).wire, 't'), ['copy']);
  });
}

test('each restore has producer ids and a leader epoch above all that came before, published or not', async (t) => {
  const site = await openSite(t);
  const marks = async ({ wire }) => [
    (await wire.call(InitProducerId, 4, { transactionalId: null, producerId: -1, producerEpoch: -1 })).producerId,
    (await metadata(wire)).topics.find(({ name }) => name === 't').partitions[0].leaderEpoch,
  ];
  const first = await site.begin();
  await first.offload();
  const silent = watchedStore((method, run) => (method === 'put' ? Promise.reject(new Error('away')) : run()));
  let before = await marks(first);
  for (const ports of [{ openStore: silent }, {}, {}]) {
    const after = await marks(await site.startRestored({ takeOver: true }, ports));
    t.true(after[0] > before[0] + 1e9 && after[1] > before[1]);
    before = after;
  }
});

test('a restore never overwrites a directory in use, but takes one that a refused start left', async (t) => {
  const site = await openSite(t);
  const first = await site.begin();
  await first.store('a');
  const inUse = { message: /holds a broker's data/ };
  await t.throwsAsync(site.restore({ dataDir: first.dataDir, takeOver: true }), inUse);
  await first.stop();
  await t.throwsAsync(site.restore({ dataDir: first.dataDir }), inUse);
  t.false(existsSync(join(site.folder, 'claims')));

  const dataDir = await temporaryFolder(t);
  const refusal = await t.throwsAsync(site.start({ dataDir }));
  t.true(refusal.message.includes(`"varve restore --data-dir NEW_DIR --archive ${site.archive}"`));
  await site.restore({ dataDir });
  t.deepEqual(await readValues((await site.start({ dataDir })).wire, 't'), ['a']);
});

test('a restore that is cut short starts no broker, and can be run again', async (t) => {
  const site = await openSite(t);
  const first = await site.begin();
  await first.store('a', 'b');
  await first.stop();
  const dataDir = await temporaryFolder(t);
  const failing = site.keys('manifests')[2];
  const away = () => Promise.reject(new VarveError('unavailable', 'Away.'));
  const openStore = watchedStore((method, run, [key]) => (key === failing || method === 'delete' ? away() : run()));
  await t.throwsAsync(site.restore({ dataDir }, { openStore }), { message: 'Away.' });
  await t.throwsAsync(site.start({ dataDir }), { message: /did not finish. Run "varve restore" again/ });
  await site.restore({ dataDir });
  t.deepEqual(await readValues((await site.start({ dataDir })).wire, 't'), ['a', 'b']);
});

test('an archive without manifests is no source for a restore', async (t) => {
  const site = await openSite(t);
  await t.throwsAsync(site.restore({ takeOver: true }), { message: /holds no manifest/ });
  t.deepEqual(readdirSync(site.folder), []);
});

test('a restored broker fetches the internal topics, so that its groups outlive the archive', async (t) => {
  const site = await openSite(t);
  const first = await site.begin();
  await first.send('a');
  const transactor = await Transactor.start(first.wire);
  await transactor.sendOffset(1).then(() => transactor.end(true));
  await first.stop();
  const second = await site.startRestored();
  await until(() => readdirSync(join(second.dataDir, 'segments')).length > 0);
  await second.rewritten().then(() => second.stop());
  const openStore = watchedStore(() => Promise.reject(new VarveError('unavailable', 'Away.')));
  t.is(await committedOffset((await site.start({ dataDir: second.dataDir }, { openStore })).wire), 1);
});
