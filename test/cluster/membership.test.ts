import { pathToFileURL } from 'node:url';
import test from 'ava';
import { buildBatch } from '../../src/protocol/build-batch.ts';
import { ErrorCode } from '../../src/protocol/errors.ts';
import { CreatePartitions, DeleteTopics } from '../../src/protocol/generated/messages.ts';
import { alter, BROKER, GROUP, overrides, TOPIC } from '../gateway/configs/support.ts';
import { openSite } from '../offload/restore/support.ts';
import { startTestBroker, temporaryFolder } from '../support/broker.ts';
import { startTestCluster } from '../support/cluster.ts';
import { filesIn } from '../support/data-files.ts';
import { batchOf, createTopic, fetchOnce, produce, readValues, recordsIn, until } from '../support/records.ts';
import { watchedStore } from '../support/watched-store.ts';
import { producerOn, startBusyCluster } from './support.ts';

test('a rolling restart under writes loses nothing, needs no takeover, and reads no archived data', async (t) => {
  const reads = [];
  const openStore = watchedStore((method, run, [key]) => (method === 'get' && reads.push(key), run()));
  const cluster = await startBusyCluster(t, 3, {}, { openStore });
  let isDone = false;
  const writing = until(() => cluster.sendAll().then(() => isDone));
  for (const old of [...cluster.gateways]) {
    await old.stop();
    t.is((await cluster.add()).nodeId, old.nodeId);
    await cluster.settled();
  }
  isDone = true;
  await writing;
  t.deepEqual(reads, []);
  await cluster.checkAll();
  t.deepEqual(
    cluster.gateways.flatMap(({ logs }) => logs),
    [],
  );
});

test('a drain passes on the slots and the steward, and can be undone', async (t) => {
  const cluster = await startBusyCluster(t, 2);
  const [first, second] = cluster.gateways;
  t.like(await first.admin('/drain', {}), { nodeId: 1, state: 'draining', slots: 0 });
  await t.throwsAsync(second.admin('/drain', {}), { message: /No other gateway/ });
  await cluster.sendAll().then(() => first.offload());
  t.like((await first.admin('/cluster')).gateways, [{ isSteward: false }, { isSteward: true, slots: 256 }]);
  await first.admin('/drain', { undo: true });
  await cluster.settled().then(cluster.sendAll).then(cluster.checkAll);
});

test('busy partitions of one gateway are spread, although the slots are even', async (t) => {
  const cluster = await startTestCluster(t, 2);
  const [first, second] = cluster.gateways;
  await createTopic(first.wire, 't', 8);
  const leads = async ({ wire }, index) => (await fetchOnce(wire, 't', index, 0, 1)).errorCode === ErrorCode.NONE;
  const busy = [];
  for (let index = 0; index < 8; index++) if (await leads(first, index)) busy.push(index);
  await until(async () => {
    await Promise.all(busy.map((index) => produce(first.wire, 't', index, batchOf(['x'.repeat(200_000)]))));
    cluster.clock.advance(500);
    return (await Promise.all(busy.map((index) => leads(second, index)))).includes(true);
  });
  t.true((await Promise.all(busy.map((index) => leads(first, index)))).includes(true));
});

test('the topics of one DeleteTopics share one round of seals', async (t) => {
  const { gateways, catalog } = await startTestCluster(t, 1);
  const topicNames = [...'abcdefgh'];
  for (const name of topicNames) await createTopic(gateways[0].wire, name);
  const before = (await catalog.listen()).lastNotice;
  await gateways[0].wire.call(DeleteTopics, 5, { topicNames });
  t.is((await catalog.listen()).lastNotice - before, topicNames.length + 1);
});

test('changes to topics and configs reach every gateway', async (t) => {
  const cluster = await startBusyCluster(t, 2);
  const [first, second] = cluster.gateways.map(({ wire }) => wire);
  await overrides(second, GROUP, 'g');
  await alter(first, TOPIC, 't', ['segment.ms', '7000000']);
  await alter(first, BROKER, '', ['message.max.bytes', '7000']);
  await alter(first, GROUP, 'g', ['consumer.session.timeout.ms', '50000']);
  const knows = async (type, name, config) => (await overrides(second, type, name))[config];
  await until(async () => (await knows(TOPIC, 't', 'segment.ms')) && (await knows(TOPIC, 't', 'max.message.bytes')));
  await until(() => knows(GROUP, 'g', 'consumer.session.timeout.ms'));
  await first.call(CreatePartitions, 3, { topics: [{ name: 't', count: 8, assignments: null }] });
  for (const partition of [6, 7]) await producerOn(cluster, partition).send();
  await second.call(DeleteTopics, 5, { topicNames: ['t'] });
  t.is(cluster.countOf('journal'), 0);
  await until(async () => (await fetchOnce(first, 't', 0, 0)).errorCode === ErrorCode.UNKNOWN_TOPIC_OR_PARTITION);
});

test('the steward compacts, expires and deletes for partitions that it does not lead', async (t) => {
  const cluster = await startBusyCluster(t, 2, { segmentAge: '100ms', deleteDelay: 0 });
  const [first, second] = cluster.gateways;
  const partition = await cluster.ledBy(second);
  await createTopic(first.wire, 'keyed', 2, { 'cleanup.policy': 'compact', 'min.cleanable.dirty.ratio': 0 });
  const keyed = (value) => buildBatch([{ key: Buffer.from('k'), value: Buffer.from(value), timestamp: 1 }]);
  for (const value of ['old', 'new'])
    for (const index of [0, 1]) await produce(second.wire, 'keyed', index, keyed(value));
  const values = async (index) =>
    recordsIn((await fetchOnce(second.wire, 'keyed', index, 0)).records).map(({ value }) => value);
  await until(async () => String([...(await values(0)), ...(await values(1))]) === 'new');

  await alter(first.wire, TOPIC, 't', ['retention.ms', '1']);
  await until(
    async () => (await fetchOnce(second.wire, 't', partition, 0)).errorCode === ErrorCode.OFFSET_OUT_OF_RANGE,
  );
  await first.wire.call(DeleteTopics, 5, { topicNames: ['keyed'] });
  await until(() => filesIn(cluster.folder, 'segments').length === 0);
  t.deepEqual(
    cluster.gateways.flatMap(({ logs }) => logs),
    [],
  );
});

test('offload through any gateway archives and evicts on all of them', async (t) => {
  const cluster = await startBusyCluster(t, 2);
  t.like(await cluster.gateways[1].offload({ topic: 't', evict: true }), { archivedSegments: 2, evictedSegments: 2 });
  await cluster.checkAll();
});

test('gateways that stop together leave an archive that restores cleanly, and a cluster that starts again', async (t) => {
  const cluster = await startBusyCluster(t, 3);
  await Promise.all(cluster.gateways.map(({ stop }) => stop()));
  t.deepEqual(['gateways', 'journal'].map(cluster.countOf), [0, 0]);
  await cluster
    .add()
    .then(cluster.sendAll)
    .then(() => cluster.gateways.at(-1).stop());

  const { dataDir, isClosed } = await (await openSite(t)).restore({ archive: pathToFileURL(cluster.folder).href });
  t.true(isClosed);
  const wire = await (await startTestBroker(t, { dataDir })).connect();
  for (const [index, { sent }] of cluster.producers.entries()) t.deepEqual(await readValues(wire, 't', index), sent);
  t.regex((await (await cluster.add()).failed).message, /taken over by a restore/);
});

test('a gateway with another archive, with none, or at a taken address is refused', async (t) => {
  const cluster = await startTestCluster(t, 0, { lease: '2s' });
  await t.throwsAsync(cluster.add({ archive: undefined }), { message: /share one archive/ });
  const other = { archive: pathToFileURL(await temporaryFolder(t)).href };
  const outcomes = await Promise.allSettled([cluster.add(), cluster.add(other)]);
  t.deepEqual(outcomes.map(({ status }) => status).sort(), ['fulfilled', 'rejected']);
  t.regex(outcomes.find(({ reason }) => reason).reason.message, /This cluster's archive is file:.*, not file:/);
  const twin = { archive: undefined, advertise: cluster.gateways[0].address };
  await t.throwsAsync(cluster.add(twin), { message: /Another gateway of this cluster is running at/ });
  await t.notThrowsAsync(cluster.add({ archive: undefined }));
});

test('a gateway with the wrong database is sent to the right one', async (t) => {
  const { folder, gateways } = await startTestCluster(t, 1);
  await gateways[0].offload();
  const other = await startTestCluster(t, 0);
  const message = /name the --catalog that the other gateways have.*varve restore --catalog/;
  await t.throwsAsync(other.add({ archive: pathToFileURL(folder).href }), { message });
});

test('one machine says that it is no cluster', async (t) => {
  const response = await fetch(`${(await startTestBroker(t)).adminUrl}/cluster`);
  t.regex((await response.json()).message, /one machine/);
});
