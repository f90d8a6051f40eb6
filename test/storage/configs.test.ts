import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import test, { type ExecutionContext } from 'ava';
import { openSqliteCatalog } from '../../src/catalog/sqlite.ts';
import { GroupConfigs } from '../../src/storage/group-configs.ts';
import { OFFSETS_TOPIC } from '../../src/storage/internal-topics.ts';
import { Topics } from '../../src/storage/topics.ts';
import { extent, seal } from '../catalog/samples.ts';
import { temporaryFolder } from '../support/broker.ts';

async function open(t: ExecutionContext) {
  const catalog = await openSqliteCatalog(join(await temporaryFolder(t), 'catalog.db'));
  t.teardown(() => catalog.close());
  await catalog.brokerState();
  return { catalog, topics: new Topics(catalog), groupConfigs: new GroupConfigs(catalog) };
}

const ORDERS = { name: 'orders', partitionCount: 1, configs: {} };

test('listeners hear of creation and growth, and of nothing that fails', async (t) => {
  const { topics } = await open(t);
  const counts: number[] = [];
  topics.onChanged(({ partitionCount }) => counts.push(partitionCount));
  const topic = await topics.create(ORDERS);
  await topics.grow(topic, 3);
  await t.throwsAsync(topics.create(ORDERS));
  await t.throwsAsync(topics.grow(topic, 2));
  t.deepEqual(counts, [1, 3]);
});

test('a change gives a topic new settings, and defaults never reach an internal topic', async (t) => {
  const { topics } = await open(t);
  const [topic, internal] = await Promise.all([topics.create(ORDERS), topics.create(OFFSETS_TOPIC)]);
  const before = topic.settings;
  await topics.alter(topic, () => ({ 'retention.ms': '5' }));
  t.deepEqual([before.retentionMs, topic.settings.retentionMs], [Infinity, 5]);
  topics.setDefaults({ 'min.compaction.lag.ms': '9' });
  t.deepEqual([topic.settings.minCompactionLagMs, internal.settings.minCompactionLagMs], [9, 0]);
});

test('a topic that sets nothing is looked at for cleanup only while a default asks for it', async (t) => {
  const { catalog, topics } = await open(t);
  const { id: topicId } = await topics.create(ORDERS);
  await catalog.commitSeal(seal(1, [extent(1, 0, 10, { topicId })]), 0);
  const cases: [Record<string, string>, nowMs: number | undefined, string[]][] = [
    [{ 'retention.bytes': '5' }, 0, ['orders']],
    [{ 'retention.ms': '100' }, 100, []],
    [{ 'retention.ms': '100' }, 200, ['orders']],
    [{ 'cleanup.policy': 'compact' }, undefined, ['orders']],
    [{ 'max.message.bytes': '5' }, 200, []],
  ];
  for (const [defaults, nowMs, expected] of cases) {
    topics.setDefaults(defaults);
    const names = [];
    for await (const { name } of topics.withCleanup(nowMs)) names.push(name);
    t.deepEqual(names, expected);
  }
});

test("a group's settings follow its configs, also when a read overlaps the change", async (t) => {
  const { groupConfigs } = await open(t);
  const altering = groupConfigs.alter('readers', () => ({ 'consumer.session.timeout.ms': '50000' }));
  t.deepEqual(await groupConfigs.of('readers'), { sessionTimeoutMs: 45_000, heartbeatIntervalMs: 5000 });
  await altering;
  t.deepEqual(await groupConfigs.of('readers'), { sessionTimeoutMs: 50_000, heartbeatIntervalMs: 5000 });
});

test('the manifest has each change of configs, and none that changed nothing', async (t) => {
  const { catalog, topics, groupConfigs } = await open(t);
  const topic = await topics.create(ORDERS);
  for (let round = 0; round < 2; round++) {
    await topics.alter(topic, () => ({ 'retention.ms': '5' }));
    await groupConfigs.alter('readers', () => ({ 'consumer.session.timeout.ms': '50000' }));
  }
  const { changes } = JSON.parse(gunzipSync((await catalog.nextManifest())!.bytes).toString());
  t.deepEqual(changes.slice(1), [
    { type: 'topic', topic: { ...ORDERS, id: topic.id, configs: { 'retention.ms': '5' } } },
    { type: 'configs', kind: 'group', name: 'readers', configs: { 'consumer.session.timeout.ms': '50000' } },
  ]);
});

test('only so many groups can have configs, also when they ask at once', async (t) => {
  const groupConfigs = new GroupConfigs((await open(t)).catalog, 3);
  const set = (groupId: string, value = '6000') =>
    groupConfigs.alter(groupId, () => ({ 'consumer.heartbeat.interval.ms': value }));
  await Promise.allSettled([...'abcde'].map((groupId) => set(groupId)));
  t.deepEqual(await groupConfigs.groupIds(), [...'abc']);
  await t.throwsAsync(set('f'), { message: /At most 3 groups/ });
  await set('a', '7000');
  await groupConfigs.alter('b', () => ({}));
  await set('f');
  t.deepEqual(await groupConfigs.groupIds(), [...'acf']);
});
