import { rmSync } from 'node:fs';
import test from 'ava';
import { ErrorCode } from '../../src/protocol/errors.ts';
import { systemDisk } from '../../src/system/disk.ts';
import { VarveError } from '../../src/system/errors.ts';
import { batchOf, createTopic, produce, until } from '../support/records.ts';
import { watchedDisk } from '../support/watched-disk.ts';
import { watchedStore } from '../support/watched-store.ts';
import { startBusyCluster } from './support.ts';

const said = ({ logs }, text) => logs.some(({ msg }) => msg.includes(text));
const epochs = async ({ catalog }) => (await catalog.clusterView()).gateways.map(({ epoch }) => epoch);

test('a gateway that is cut off is taken over without its disk, acknowledges nothing more, and joins again', async (t) => {
  const cluster = await startBusyCluster(t, 2, { lease: '1s' });
  const [steward] = cluster.gateways;
  const partition = await cluster.ledBy(steward);
  const { epoch } = await steward.row();
  await steward.offload().then(cluster.sendAll);
  steward.link.isCut = true;
  rmSync(steward.dataDir, { recursive: true });
  const late = produce(steward.wire, 't', partition, batchOf(['late']));
  await cluster.sendAll();
  t.not((await late).errorCode, ErrorCode.NONE);
  await cluster.gateways[1].offload();

  steward.link.isCut = false;
  await until(async () => (await steward.row())?.epoch > epoch);
  await cluster.settled().then(cluster.sendAll).then(cluster.checkAll);
  t.is((await steward.row()).nodeId, steward.nodeId);
});

test('a fenced gateway that has not heard of it gets no flush through', async (t) => {
  const cluster = await startBusyCluster(t, 2);
  const { sqlite } = cluster.database;
  const gateway = cluster.gateways[1];
  const partition = await cluster.ledBy(gateway);
  sqlite.prepare('delete from fences where epoch = ?').run((await gateway.row()).epoch);
  const frames = cluster.countOf('journal');
  const { errorCode } = await produce(gateway.wire, 't', partition, batchOf(['late'])).catch(() => ({}));
  t.not(errorCode, ErrorCode.NONE);
  t.true(cluster.countOf('journal') <= frames);
});

test('an outage of the catalog gives retriable errors, and ends without a takeover', async (t) => {
  const cluster = await startBusyCluster(t, 3, { lease: '2s' });
  const [first] = cluster.gateways;
  const partition = await cluster.ledBy(first);
  const before = await epochs(cluster);
  cluster.database.isAway = true;
  const batch = batchOf(['in doubt'], { producerId: 1, producerEpoch: 0, baseSequence: 1 });
  t.like(await produce(first.wire, 't', partition, batch), { errorCode: ErrorCode.KAFKA_STORAGE_ERROR });
  await until(() => cluster.gateways.every((each) => said(each, 'turns clients away')));
  cluster.database.isAway = false;
  await cluster.producers[partition].send('in doubt');
  await cluster.sendAll().then(cluster.checkAll);
  t.deepEqual(await epochs(cluster), before);
});

test('flushes, seals and hand-overs whose replies are lost happen once', async (t) => {
  const cluster = await startBusyCluster(t, 2);
  const { link, admin, logs } = cluster.gateways[1];
  let count = 0;
  Object.defineProperty(link, 'losesReplies', { get: () => count++ % 5 === 0 });
  for (let round = 0; round < 5; round++) await cluster.sendAll();
  for (const undo of [false, true, false]) {
    await until(() => admin('/drain', { undo }).catch(() => false));
    await cluster.sendAll();
  }
  await cluster.checkAll();
  t.false(logs.some(({ msg }) => /constraint/.test(msg)));
});

test("a takeover waits for the archive, and goes on when the heir's own term ends", async (t) => {
  let isAway = false;
  const openStore = watchedStore((_, run) => (isAway ? Promise.reject(new VarveError('unavailable', 'Away.')) : run()));
  const cluster = await startBusyCluster(t, 3, {}, { openStore });
  const { epoch } = await cluster.gateways[2].row();
  isAway = true;
  await cluster.catalog.fenceGateway(epoch);
  let heir;
  await until(
    async () => (heir = (await cluster.catalog.clusterView()).gateways.find((each) => each.epoch === epoch).heir),
  );
  await cluster.catalog.fenceGateway(heir);
  isAway = false;
  await cluster.sendAll().then(cluster.checkAll);
});

test('a damaged journal keeps its partitions closed, and the others go on', async (t) => {
  const cluster = await startBusyCluster(t, 2);
  const [first, second] = cluster.gateways;
  await cluster.sendAll();
  const { epoch } = await second.row();
  const ofTerm = 'from journal where epoch = @epoch';
  cluster.database.sqlite.prepare(`delete ${ofTerm} and position = (select min(position) ${ofTerm})`).run({ epoch });
  const own = await cluster.ledBy(first);
  await second.fence();
  await until(() => cluster.gateways.some((each) => said(each, 'is damaged at position')));
  t.true((await cluster.catalog.clusterView()).slots.some(({ owner }) => owner === epoch));
  await cluster.producers[own].send();
  // A stop would wait for the takeover.
  cluster.database.isAway = true;
});

test('a large flush becomes a segment and no row, unless the archive is away', async (t) => {
  let isAway = false;
  const openStore = watchedStore((_, run) => (isAway ? Promise.reject(new VarveError('unavailable', 'Away.')) : run()));
  const cluster = await startBusyCluster(t, 1, {}, { openStore, largeFlushBytes: 10_000 });
  const sendLarge = () => cluster.producers[0].send('x'.repeat(20_000));
  await sendLarge();
  t.deepEqual(['journal', 'segments'].map(cluster.countOf), [0, 1]);
  isAway = true;
  await sendLarge().then(sendLarge);
  t.deepEqual(['journal', 'segments'].map(cluster.countOf), [2, 1]);
  isAway = false;
  await cluster.gateways[0].fence();
  await sendLarge().then(cluster.checkAll);
});

test('while the archive is away for longer than the tail lasts, writes get a retriable error, and then resume', async (t) => {
  let isAway = true;
  const openStore = watchedStore((name, run) =>
    isAway && name === 'putFile' ? Promise.reject(new VarveError('unavailable', 'Away.')) : run(),
  );
  const cluster = await startBusyCluster(t, 1, {}, { openStore, journalCapacityBytes: 64 * 4096 });
  const { wire } = cluster.gateways[0];
  await createTopic(wire, 'other');
  let errorCode;
  await until(
    async () => ({ errorCode } = await produce(wire, 'other', 0, batchOf(['x'.repeat(30_000)]), 1)).errorCode,
  );
  t.is(errorCode, ErrorCode.REQUEST_TIMED_OUT);
  isAway = false;
  await cluster.sendAll().then(cluster.checkAll);
});

test('a gateway that alone has lost the archive loses its slots and its takeover, until it has the archive again', async (t) => {
  let isAway = false;
  const openStore = watchedStore((_, run) => (isAway ? Promise.reject(new VarveError('unavailable', 'Away.')) : run()));
  const cluster = await startBusyCluster(t, 2, { lease: '500ms' });
  const stranded = await cluster.add({}, { openStore });
  await cluster.settled().then(cluster.sendAll);
  const [{ epoch: heir }, { epoch: dead }] = [await stranded.row(), await cluster.gateways[1].row()];
  isAway = true;
  cluster.database.sqlite.prepare('update gateways set heir = ? where epoch = ?').run(heir, dead);
  await cluster.catalog.fenceGateway(dead);
  await cluster.sendAll().then(cluster.checkAll);

  await until(async () => (await stranded.row())?.epoch > heir);
  await cluster.sendAll();
  const { gateways } = await cluster.gateways[0].admin('/cluster');
  t.like(
    gateways.findLast(({ nodeId }) => nodeId === stranded.nodeId),
    { isStranded: true, slots: 0 },
  );
  isAway = false;
  await cluster.settled().then(cluster.sendAll).then(cluster.checkAll);
});

for (const fault of ['read-only', 'full']) {
  test(`a gateway whose disk is ${fault} loses its slots, until that is mended`, async (t) => {
    let isBad = false;
    const refuse = () => Promise.reject(new Error('EROFS: read-only file system'));
    const disk = {
      ...watchedDisk(({ action }, run) => (isBad && fault === 'read-only' && action === 'create' ? refuse() : run())),
      space: async (folder) => (isBad && fault === 'full' ? { freeBytes: 1 << 24 } : systemDisk.space(folder)),
    };
    const cluster = await startBusyCluster(t, 1, { lease: '500ms' });
    const gateway = await cluster.add({}, { disk });
    await cluster.settled().then(cluster.sendAll);
    const { epoch } = await gateway.row();
    isBad = true;
    await until(async () => (await gateway.row())?.epoch > epoch);
    await cluster.sendAll().then(() => cluster.gateways[0].offload());
    t.like((await cluster.gateways[0].admin('/cluster')).gateways.at(-1), { isStranded: true, slots: 0 });
    isBad = false;
    await cluster.settled().then(cluster.sendAll).then(cluster.checkAll);
  });
}

test('a gateway whose data directory is removed under it goes on', async (t) => {
  const cluster = await startBusyCluster(t, 1, { lease: '500ms' });
  const [gateway] = cluster.gateways;
  await gateway.offload();
  rmSync(gateway.dataDir, { recursive: true, maxRetries: 10 });
  await cluster.sendAll().then(() => gateway.offload());
  await cluster.checkAll();
});
