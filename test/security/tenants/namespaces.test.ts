// What a namespace does to its topics, which needs no sign-in.
import test from 'ava';
import { ErrorCode } from '../../../src/protocol/errors.ts';
import {
  CreatePartitions,
  DeleteRecords,
  IncrementalAlterConfigs,
  Metadata,
} from '../../../src/protocol/generated/messages.ts';
import { loseCatalog, repair, stillBroker } from '../../repair/support.ts';
import { startTestCluster } from '../../support/cluster.ts';
import { batchOf, createTopic, fetchOnce, produce, readValues, until } from '../../support/records.ts';
import { adminOf, retentionOf, tryCreate, tryDelete, trySend } from './support.ts';

const HOUR_MS = 3_600_000;

async function start(t, options = {}) {
  const broker = await stillBroker(t, options);
  async function pass(durationMs: number) {
    broker.clock.advance(durationMs);
    await broker.rewritten();
  }
  async function keptOf(...names: string[]) {
    await broker.offload();
    await pass(15_000);
    const parts = await Promise.all(names.map((name) => fetchOnce(broker.wire, name, 0, 0)));
    return names.filter((_, index) => parts[index].errorCode === ErrorCode.NONE);
  }
  async function fill(name: string, configs = {}) {
    await createTopic(broker.wire, name, 1, configs);
    await trySend(broker.wire, name);
  }
  async function tiersOf(name: string) {
    return (await adminOf(broker).call('GET', `/topics/${name}/segments`)).map(({ key }) =>
      key ? 'archived' : 'waiting',
    );
  }
  return { ...broker, ...adminOf(broker), pass, keptOf, fill, tiersOf };
}

test("a namespace's retention holds for its own topics only, and loses to a topic's", async (t) => {
  const first = await start(t);
  await first.fill('acme.logs.old');
  await first.found({ retentionMs: '1h' });
  const names = ['acme.logs.old', 'acme.logs.own', 'acme.other.t', 'acme.logs', 'acme.logs.new'];
  for (const name of names.slice(1)) await first.fill(name, name.endsWith('own') ? { 'retention.ms': -1 } : {});
  await first.stop();
  const { wire, keptOf, show, fill } = await start(t, { dataDir: first.dataDir });
  t.deepEqual(await Promise.all(names.map((name) => retentionOf(wire, name))), [-1, -1, -1, -1, HOUR_MS]);
  t.deepEqual(await keptOf(...names), names.slice(0, -1));
  t.like(await show(), { usage: { topicCount: 2 }, unadopted: { count: 1, names: ['acme.logs.old'] } });
  await tryDelete(wire, 'acme.logs.old');
  await fill('acme.logs.old');
  t.deepEqual(await keptOf('acme.logs.old'), []);
  t.like(await show(), { usage: { topicCount: 3 }, unadopted: { count: 0 } });
});

test("a namespace's retention wins over the broker's until it is unset", async (t) => {
  const { wire, found, fill, keptOf, set } = await start(t);
  const configs = [{ name: 'log.retention.ms', configOperation: 0, value: '1000' }];
  await wire.call(IncrementalAlterConfigs, 1, { resources: [{ resourceType: 4, resourceName: '', configs }] });
  await found({ retentionMs: 'forever' });
  for (const name of ['plain', 'acme.logs.a']) await fill(name);
  t.deepEqual(await keptOf('plain', 'acme.logs.a'), ['acme.logs.a']);
  await set({ retentionMs: null });
  t.deepEqual([await retentionOf(wire, 'acme.logs.a'), await keptOf('acme.logs.a')], [1000, []]);
});

test('a retention by size trims each partition, and the usage falls with it', async (t) => {
  const { wire, found, offload, keptOf, usage } = await start(t);
  await found({ retentionBytes: '1KiB' });
  await createTopic(wire, 'acme.logs.a');
  for (let count = 0; count < 3; count++) await trySend(wire, 'acme.logs.a', 2000).then(() => offload());
  const { sizeBytes } = await usage();
  t.deepEqual([await keptOf('acme.logs.a'), (await usage()).sizeBytes], [[], sizeBytes / 3]);
});

test('adoption says what it would expire, and goes on only when told to', async (t) => {
  const { found, fill, adopt, keptOf, usage, set } = await start(t);
  await fill('acme.logs.a');
  await fill('acme.logs.b', { 'retention.ms': -1 });
  await found({ retentionMs: '1h', maxTopics: 1 });
  await t.throwsAsync(adopt({ all: true, shortenRetention: true }), { message: /Nothing is adopted.*topics to 1/ });
  await set({ maxTopics: null });
  const topics = [{ name: 'acme.logs.a', before: { retentionMs: -1 }, after: { retentionMs: HOUR_MS } }];
  t.like(await adopt({ all: true, dryRun: true }), { topicCount: 2, shortenedCount: 1, expiringCount: 1, topics });
  await t.throwsAsync(adopt({ all: true }), { message: /acme\.logs\.a, and expire 1 record.*--shorten-retention/ });
  await t.throwsAsync(adopt({ topics: ['acme.logs.c'] }), { message: /^404/ });
  await t.throwsAsync(adopt({ topics: ['b'] }), { message: /must start with "acme\.logs\."/ });
  const { sizeBytes } = await adopt({ topics: ['acme.logs.b'] });
  t.deepEqual(await usage(), { topicCount: 1, partitionCount: 1, sizeBytes });
  t.deepEqual(await keptOf('acme.logs.a', 'acme.logs.b'), ['acme.logs.a', 'acme.logs.b']);
  t.like(await adopt({ topics: ['acme.logs.a', 'acme.logs.b'], shortenRetention: true }), { topicCount: 1 });
  t.deepEqual(await keptOf('acme.logs.a', 'acme.logs.b'), ['acme.logs.b']);
});

test('the limits on topics and partitions hold for every way to add one', async (t) => {
  const { wire, found } = await start(t);
  await found({ maxTopics: 2, maxPartitions: 4 });
  t.is(await tryCreate(wire, 'acme.logs.wide', 5), 'POLICY_VIOLATION');
  const topics = ['a', 'b', 'c'].map((name) => ({ name: `acme.logs.${name}` }));
  const auto = await wire.call(Metadata, 12, { topics, allowAutoTopicCreation: true });
  t.deepEqual(
    auto.topics.map(({ errorCode }) => errorCode),
    [0, 0, ErrorCode.POLICY_VIOLATION],
  );
  for (const validateOnly of [true, false]) {
    t.is(await tryCreate(wire, 'acme.logs.d', 1, validateOnly), 'POLICY_VIOLATION');
    const grow = async (count: number) =>
      (await wire.call(CreatePartitions, 3, { topics: [{ ...topics[0], count, assignments: null }], validateOnly }))
        .results[0];
    t.regex((await grow(4)).errorMessage, /limits its partitions to 4.*--max-partitions/);
    t.is((await grow(3)).errorCode, 0);
  }
  await tryDelete(wire, 'acme.logs.a');
  t.deepEqual([await tryCreate(wire, 'acme.logs.d'), await tryCreate(wire, 'acme.other.e', 9)], ['NONE', 'NONE']);
});

test('a full namespace refuses new records, also after a restart, until some are deleted', async (t) => {
  const first = await start(t);
  await first.fill('acme.logs.old');
  await first.found({ maxBytes: 1000 });
  await createTopic(first.wire, 'acme.logs.a');
  const batch = batchOf(['x'.repeat(1000)], { producerId: 7, producerEpoch: 0, baseSequence: 0 });
  t.like(await produce(first.wire, 'acme.logs.a', 0, batch), { errorCode: 0, baseOffset: 0 });
  t.is(await trySend(first.wire, 'acme.logs.a'), 'POLICY_VIOLATION');
  await first.stop();
  const { wire, usage, clock } = await start(t, { dataDir: first.dataDir });
  t.regex((await produce(wire, 'acme.logs.a', 0, batchOf(['y']))).errorMessage, /limit of 1000 B.*--max-size/);
  t.like(await produce(wire, 'acme.logs.a', 0, batch), { errorCode: 0, baseOffset: 0 }, 'a retry finds its original');
  t.deepEqual([await trySend(wire, 'acme.logs.old'), (await readValues(wire, 'acme.logs.a')).length], ['NONE', 1]);
  t.is((await usage()).sizeBytes, batch.length + 4, 'a block has a checksum');
  await wire.call(DeleteRecords, 2, {
    topics: [{ name: 'acme.logs.a', partitions: [{ partitionIndex: 0, offset: 1 }] }],
  });
  clock.advance(1000);
  await until(async () => (await trySend(wire, 'acme.logs.a')) === 'NONE');
});

for (const [what, settings, reach] of [
  ['size', { offloadBytes: '64KiB' }, ({ wire }) => trySend(wire, 'acme.logs.a', 30_000)],
  ['age', { offloadMs: '2s' }, ({ pass }) => pass(1000)],
] as const) {
  test(`a namespace's unarchived ${what} seals the tail early`, async (t) => {
    const broker = await start(t);
    const { wire, found, pass, tiersOf } = broker;
    await found(settings);
    for (const name of ['plain', 'acme.logs.a']) await createTopic(wire, name);
    await trySend(wire, 'plain', 100_000);
    await pass(5000);
    await trySend(wire, 'acme.logs.a', 40_000);
    await pass(1000);
    t.false((await tiersOf('acme.logs.a')).includes('archived'));
    await reach(broker);
    await pass(1);
    await until(async () => (await tiersOf('acme.logs.a')).join() === 'archived');
  });
}

test('a repair keeps what each topic belongs to', async (t) => {
  const first = await start(t);
  await first.fill('acme.logs.old');
  await first.found({ retentionMs: '1h' });
  await first.fill('acme.logs.new');
  await first.offload();
  const before = await first.show();
  await first.stop();
  loseCatalog(first.dataDir);
  await repair(first.dataDir);
  t.deepEqual(await (await start(t, { dataDir: first.dataDir })).show(), before);
});

test('a repair does not bring back a member whose removal was not archived yet', async (t) => {
  const first = await start(t);
  await first.found({}, ['ann', 'bob']);
  await first.offload();
  first.outage.on = true;
  await first.call('POST', '/tenants/acme/users', { remove: ['ann'] });
  await first.stop();
  await repair(first.dataDir, { rebuild: true });
  const [tenant] = await (await start(t, { dataDir: first.dataDir })).call('GET', '/tenants/acme');
  t.regex(JSON.stringify(tenant), /bob/);
  t.notRegex(JSON.stringify(tenant), /ann/);
});

test("a cluster's gateways share one namespace's limits, and agree on topics that race its creation", async (t) => {
  const { gateways, catalog, leaderOf } = await startTestCluster(t, 2);
  const [one, two] = gateways.map((gateway) => adminOf(gateway));
  await one.call('POST', '/tenants', { name: 'acme' });
  const create = (index: number) => tryCreate(gateways[index % 2].wire, `acme.logs.t${index}`);
  await create(0);
  const settings = { retentionMs: '100000d', maxTopics: 3, maxBytes: 1000, offloadMs: 100 };
  await Promise.all([one.call('POST', '/namespaces', { name: 'acme.logs', settings }), ...[1, 2, 3, 4].map(create)]);
  await Promise.all([5, 6, 7, 8, 9, 10].map(create));
  const topics = (await catalog.allTopics()).filter(({ name }) => name.startsWith('acme.'));
  const own = topics.filter(({ namespace }) => namespace);
  t.is(own.length, 3);
  for (const admin of [one, two]) await until(async () => (await admin.show()).unadopted.count === topics.length - 3);
  for (const { wire } of gateways) {
    for (const topic of topics) t.is((await retentionOf(wire, topic.name)) > 0, own.includes(topic));
  }

  await one.set({ maxTopics: null });
  await createTopic(gateways[0].wire, 'acme.logs.wide', 256);
  const leaders = await Promise.all(Array.from({ length: 256 }, (_, index) => leaderOf('acme.logs.wide', index)));
  const { wire } = leaders[0];
  t.is(await trySend(wire, 'acme.logs.wide', 1000), 'NONE');
  const elsewhere = leaders.findIndex((leader) => leader !== leaders[0]);
  await until(async () => (await adminOf(leaders[elsewhere]).usage()).sizeBytes > 1000);
  t.is(await trySend(leaders[elsewhere].wire, 'acme.logs.wide', 1, elsewhere), 'POLICY_VIOLATION');
  await two.set({ maxBytes: null });
  await two.adopt({ topics: ['acme.logs.t0'], shortenRetention: true });
  await until(async () => (await retentionOf(gateways[0].wire, 'acme.logs.t0')) > 0);
});
