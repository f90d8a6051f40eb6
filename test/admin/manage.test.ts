import { pathToFileURL } from 'node:url';
import test, { type ExecutionContext } from 'ava';
import fc from 'fast-check';
import { describePartition, SLICE_COUNT } from '../../src/admin/manage/history.ts';
import { openSqliteCatalog } from '../../src/catalog/sqlite.ts';
import { AlterClientQuotas, DeleteRecords } from '../../src/protocol/generated/messages.ts';
import { VarveError } from '../../src/system/errors.ts';
import { extent, publish, seal, topic } from '../catalog/samples.ts';
import { setAcls } from '../support/acls.ts';
import { startTestBroker, temporaryFolder } from '../support/broker.ts';
import { startTestCluster } from '../support/cluster.ts';
import { commitOffsets, joinClassic, joinConsumer } from '../support/groups.ts';
import { batchOf, createTopic, produce, until } from '../support/records.ts';
import { ADMINISTRATOR, basicOf, startSignInBroker, startSignInCluster } from '../support/sign-in.ts';
import { watchedStore } from '../support/watched-store.ts';
import { ask } from './http.ts';

/** Gives a reply's JSON, with its `status`. */
const clientOf =
  ({ adminUrl }: { adminUrl: string }, user?: string) =>
  async (path: string, body?: object, method = body ? 'POST' : 'GET') => {
    const { status, text } = await ask(adminUrl + path, { method, body, as: user && basicOf(user) });
    return { status, ...JSON.parse(text) };
  };

/** On a loaded machine a part of the status may take longer than it is given. */
async function statusOf(call: ReturnType<typeof clientOf>) {
  let status;
  await until(async () => !/did not answer/.test((status = await call('/status')).problems));
  return status;
}

const namesIn = ({ topics, groups }) => (topics ?? groups).map(({ name, id }) => name ?? id).join();
const rangesOf = ({ history }) =>
  history.map(({ baseOffset, endOffset, tier }) => `${baseOffset}-${endOffset} ${tier}`);
const targetsOf = ({ moves }) => moves.map(({ to }) => to);

/** The topic `t` has three records in partition 0, at the times 1000, 2000 and 3000, and one in partition 1. */
async function setUp(t: ExecutionContext, ...rest) {
  const broker = await startTestBroker(t, ...rest);
  const wire = await broker.connect('reader');
  await createTopic(wire, 't', 2);
  for (const timeMs of [1000, 2000, 3000]) await produce(wire, 't', 0, batchOf(['v'], {}, timeMs));
  await produce(wire, 't', 1, batchOf(['v'], {}, 1000));
  return { broker, wire, call: clientOf(broker) };
}

test('topics are listed in pages, by a part or the start of their names', async (t) => {
  const { wire, call } = await setUp(t);
  for (const name of ['a.Orders', 'a.orders-2', 'a-', 'b.orders', 'a']) await createTopic(wire, name);
  await commitOffsets(wire, 'g', 't', 0);
  const first = await call('/topics?limit=3');
  t.deepEqual([namesIn(first), first.next], ['a,a-,a.Orders', 'a.Orders']);
  const rest = await call(`/topics?limit=3&after=${first.next}`);
  t.deepEqual([namesIn(rest), rest.next], ['a.orders-2,b.orders,t', null]);
  t.like(rest.topics[2], { partitionCount: 2, sizeBytes: 4 * batchOf(['v']).length });
  t.is(namesIn(await call('/topics?search=ORDER')), 'a.Orders,a.orders-2,b.orders');
  t.is(namesIn(await call('/topics?prefix=a.&search=2')), 'a.orders-2');
  t.is(namesIn(await call('/topics?prefix=a')), 'a,a-,a.Orders,a.orders-2');
  t.is(namesIn(await call('/topics?prefix=_&internal=true')), '__consumer_offsets');
  for (const query of ['prefix=_', 'search=%25', 'search=%00']) t.is(namesIn(await call(`/topics?${query}`)), '');
  for (const query of ['limit=0', 'limit=1001', 'after=%00', 'what=1'])
    t.is((await call(`/topics?${query}`)).status, 400);
});

test("a partition's history runs from offset zero through every tier", async (t) => {
  const { broker, wire, call } = await setUp(t);
  await broker.offload({ evict: true });
  await produce(wire, 't', 0, batchOf(['a', 'b']));
  await broker.offload();
  await wire.call(DeleteRecords, 2, { topics: [{ name: 't', partitions: [{ partitionIndex: 0, offset: 1 }] }] });
  await produce(wire, 't', 0, batchOf(['c']));
  const { partitions, next, configs } = await call('/topics/t?limit=1');
  t.deepEqual(rangesOf(partitions[0]), ['0-1 deleted', '1-3 archive', '3-5 both', '5-6 tail']);
  t.like(partitions[0], { startOffset: 1, endOffset: 6, extentCount: 2, bytesByTier: { tail: batchOf(['c']).length } });
  t.like(
    configs.find(({ name }) => name === 'retention.ms'),
    { value: '-1', isSet: false },
  );
  t.like(await call(`/topics/t?from=${next}`), { partitions: [{ partition: 1, endOffset: 1 }], next: null });
  t.like(await call('/topics/t?from=9'), { partitions: [], next: null });
  t.like(await call('/topics/none'), { status: 404 });
});

test('a history stays short and without gaps, however its tiers alternate', async (t) => {
  const catalog = await openSqliteCatalog(':memory:');
  t.teardown(() => catalog.close());
  await catalog.createTopic(topic('a'));
  const ids = Array.from({ length: 300 }, (_, at) => at + 1);
  for (const id of ids) await catalog.commitSeal(seal(id, [extent(id, (id - 1) * 10, id * 10)]), 0);
  await publish(catalog);
  const describe = async (localIds: number[]) => {
    const spans = await catalog.tierSpans({ topicId: 'a', from: 0, to: 1 }, SLICE_COUNT, localIds);
    return describePartition({ startOffset: 0, sealedEnd: 3000, spans, live: { endOffset: 3005, sizeBytes: 30_050 } });
  };
  t.deepEqual(rangesOf(await describe(ids.slice(123))), ['0-1230 archive', '1230-3000 both', '3000-3005 tail']);
  const property = fc.asyncProperty(fc.subarray(ids), async (localIds) => {
    const { history, bytesByTier } = await describe(localIds);
    t.true(history.length <= 100);
    t.deepEqual(
      [...history.map(({ baseOffset }) => baseOffset), 3005],
      [0, ...history.map(({ endOffset }) => endOffset)],
    );
    t.is(
      history.reduce((sum, { sizeBytes }) => sum + sizeBytes, 0),
      30_050,
    );
    t.is(bytesByTier.both, 100 * localIds.length);
  });
  await fc.assert(property, { seed: 8, numRuns: 20 });
});

test('groups of both protocols show their members, assignments and lag', async (t) => {
  const { wire, call } = await setUp(t);
  await commitOffsets(wire, 'idle/1', 't', 3, 0);
  await commitOffsets(wire, 'classic', 't', 1);
  const { memberId } = await joinClassic(wire, 'classic', 't', [0, 1]);
  await joinConsumer(wire, 'modern', 't');
  t.deepEqual((await call('/groups')).groups, [
    { id: 'classic', type: 'classic', state: 'Stable', memberCount: 1, partitionCount: 2, lag: 2 },
    { id: 'idle/1', type: 'classic', state: 'Empty', memberCount: 0, partitionCount: 2, lag: 1 },
    { id: 'modern', type: 'consumer', state: 'Stable', memberCount: 1, partitionCount: 2, lag: null },
  ]);
  t.like(await call('/groups?limit=1&after=classic'), { groups: [{ id: 'idle/1' }], next: 'idle/1' });
  t.is(namesIn(await call('/groups?search=MOD')), 'modern');
  const assignment = [{ topic: 't', partitions: [0, 1] }];
  t.like(await call('/groups/classic'), {
    members: [{ id: memberId, clientId: 'reader', host: '127.0.0.1', assignment }],
    offsets: [
      { partition: 0, offset: 1, endOffset: 3, lag: 2, memberId },
      { partition: 1, offset: null, endOffset: 1, lag: null, memberId },
    ],
  });
  t.like(await call('/groups/modern'), { assignor: 'uniform', members: [{ assignment }] });
  t.like(await call('/groups/idle%2F1?limit=1'), { lag: 1, offsets: [{ partition: 0, lag: 0 }], next: 1 });
  t.is((await call('/groups/none')).status, 404);
});

test('a rewind goes to the start, the end, an offset or a time, also in the archive', async (t) => {
  const { broker, wire, call } = await setUp(t);
  await createTopic(wire, 'other');
  await commitOffsets(wire, 'g', 't', 2, 1);
  await broker.offload({ evict: true });
  const rewind = (body: object, id = 'g') => call(`/groups/${id}/rewind`, body);
  const offsets = async (id = 'g') => (await call(`/groups/${id}`)).offsets.map(({ offset }) => offset);
  t.like(await rewind({ to: 'earliest', dryRun: true }), {
    moves: [
      { from: 2, to: 0, lag: 3 },
      { from: 1, to: 0 },
    ],
  });
  t.deepEqual(await offsets(), [2, 1]);
  for (const [to, wanted] of [
    ['earliest', [0, 0]],
    ['latest', [3, 1]],
    [{ timeMs: 1500 }, [1, 1]],
    [{ offset: 2 }, [2, 1]],
  ]) {
    t.deepEqual(targetsOf(await rewind({ to })), wanted);
    t.deepEqual(await offsets(), wanted);
  }
  await rewind({ to: 'earliest', topics: ['t'], partitions: [1] });
  t.deepEqual(await offsets(), [2, 0]);
  t.is((await rewind({ to: 'latest' }, 'new')).status, 404);
  await rewind({ to: 'latest', topics: ['t', 'other'] }, 'new');
  t.deepEqual(await offsets('new'), [0, 3, 1]);
  t.regex((await rewind({ to: 'latest', topics: ['t'], partitions: [2] })).message, /no partition 2/);
  t.is((await rewind({ to: 'latest', topics: ['none'] })).status, 404);
  for (const to of ['soon', { offset: -1 }, undefined]) t.is((await rewind({ to })).status, 400);
});

test('a group with members is neither rewound nor deleted', async (t) => {
  const { wire, call } = await setUp(t);
  for (const [id, join] of Object.entries({ classic: joinClassic, modern: joinConsumer })) {
    await commitOffsets(wire, id, 't', 2);
    const member = await join(wire, id, 't', [0]);
    t.regex((await call(`/groups/${id}/rewind`, { to: 'earliest' })).message, /has 1 member.*Stop its consumers/);
    t.like(await call(`/groups/${id}/rewind`, { to: 'earliest', dryRun: true }), { status: 200, memberCount: 1 });
    t.regex((await call(`/groups/${id}`, undefined, 'DELETE')).message, /has members/);
    await member.leave();
    t.deepEqual(targetsOf(await call(`/groups/${id}/rewind`, { to: 'earliest' })), [0]);
    t.is((await call(`/groups/${id}`, undefined, 'DELETE')).status, 200);
    t.is((await call(`/groups/${id}`, undefined, 'DELETE')).status, 404);
  }
});

test('users see and change only what their ACLs, tenant and quota allow', async (t) => {
  const broker = await startSignInBroker(t);
  const [root, ann, ten] = [ADMINISTRATOR, 'ann', 'ten'].map((user) => clientOf(broker, user));
  for (const name of ['ann', 'ten']) await broker.addUser(name);
  await root('/tenants', { name: 'acme' });
  await root('/tenants/acme/users', { add: ['ten'] });
  await root('/namespaces', { name: 'acme.n' });
  for (const name of ['hid.den', 'seen', 'read']) await createTopic(broker.admin, name);
  for (const name of ['hid.den', 'seen', 'read']) await commitOffsets(broker.admin, 'g', name, 0);
  await commitOffsets(broker.admin, 'h', 'read', 0);
  const rights = ['describe topic seen', 'read topic read', 'read group g', 'create topic hid_den'];
  await setAcls(broker.security, ...rights.map((right) => `allow ann ${right}`));

  t.deepEqual([namesIn(await ann('/topics')), namesIn(await ann('/groups'))], ['read,seen', 'g']);
  t.like(await ann('/topics?limit=2'), { next: null });
  t.like(await ann('/topics/seen'), { configs: null });
  t.deepEqual(
    (await ann('/groups/g')).offsets.map(({ topic }) => topic),
    ['read', 'seen'],
  );
  t.regex((await ann('/groups/g/rewind', { to: 'earliest' })).message, /needs Read on the topic seen/);
  t.is((await ann('/groups/g/rewind', { to: 'earliest', topics: ['hid.den'] })).status, 403);
  t.is((await ann('/groups/g/rewind', { to: 'earliest', topics: ['read'] })).status, 200);
  t.like(await ann('/topics', { name: 'hid_den' }), {
    message: 'Cannot create the topic. This name is not available.',
  });

  t.is((await ten('/topics', { name: 'outside' })).status, 403);
  const ops = [{ key: 'controller_mutation_rate', value: 0.001 }];
  await broker.admin.call(AlterClientQuotas, 1, {
    entries: [{ entity: [{ entityType: 'user', entityName: 'ten' }], ops }],
  });
  t.is((await ten('/topics', { name: 'acme.n.a', partitions: 50 })).status, 200);
  t.regex((await ten('/topics', { name: 'acme.n.b' })).message, /controller_mutation_rate/);
  t.deepEqual([namesIn(await ten('/topics')), namesIn(await ten('/topics?prefix=s'))], ['acme.n.a', '']);
  t.like(await ten('/topics/acme.n.a'), { namespace: 'acme.n' });
});

test("every gateway answers for the others' partitions and groups", async (t) => {
  const cluster = await startSignInCluster(t);
  const calls = cluster.gateways.map((gateway) => clientOf(gateway, ADMINISTRATOR));
  await calls[0]('/topics', { name: 't', partitions: 16 });
  for (let index = 0; index < 16; index++)
    await produce((await cluster.leaderOf('t', index)).wire, 't', index, batchOf(['v']));
  const coordinator = await cluster.coordinatorOf('g');
  await commitOffsets(coordinator.wire, 'g', 't', ...Array(16).fill(0));
  for (const call of calls) {
    t.like(await call('/topics'), { topics: [{ sizeBytes: 16 * batchOf(['v']).length }] });
    const { partitions } = await call('/topics/t');
    t.deepEqual(partitions.flatMap(rangesOf), Array(16).fill('0-1 tail'));
    t.is(new Set(partitions.map(({ leader }) => leader)).size, 2);
    t.like(await call('/groups'), { groups: [{ id: 'g', lag: 16 }] });
    const status = await statusOf(call);
    t.like(status, { role: 'gateway', counts: { topics: 1, partitions: 16, groups: 1 }, problems: [] });
    t.is(status.gateways.length, 2);
  }
  const far = calls[cluster.gateways.findIndex((gateway) => gateway !== coordinator)];
  await far('/groups/g/rewind', { to: 'latest' });
  t.like(await far('/groups/g'), { lag: 0, coordinator: coordinator.nodeId });
  t.is((await far('/groups/g', undefined, 'DELETE')).status, 200);
  await calls[0]('/offload', {});
  const tiers = (await calls[1]('/topics/t')).partitions.map(({ history }) => history[0].tier);
  t.deepEqual(new Set(tiers), new Set(['archive', 'both']));
  await calls[1]('/topics/t/partitions', { add: 1 });
  t.like(await calls[0]('/topics/t'), { partitionCount: 17 });
});

test('a gateway that does not answer leaves gaps in a description, and stops a rewind', async (t) => {
  const openPeer = () => Promise.reject(new Error('It is cut off.'));
  const { gateways, coordinatorOf } = await startTestCluster(t, 2, {}, { openPeer });
  await createTopic(gateways[0].wire, 't', 16);
  const coordinator = await coordinatorOf('g');
  await commitOffsets(coordinator.wire, 'g', 't', ...Array(16).fill(0));
  const call = clientOf(coordinator);
  const [described, group, rewound, status] = await Promise.all([
    ...['/topics/t', '/groups/g'].map((path) => call(path)),
    call('/groups/g/rewind', { to: 'latest' }),
    call('/status'),
  ]);
  t.true(described.partitions.every(({ leader, isCurrent }) => isCurrent === (leader === coordinator.nodeId)));
  t.like(group, { status: 200, lag: null });
  t.is(rewound.status, 503);
  t.like(status, { status: 200, counts: { groups: null } });
  t.regex(status.problems.join(), /does not answer|did not answer/);
});

test('the status counts what there is, and names an archive that fails', async (t) => {
  let isAway = false;
  const openStore = watchedStore((method, run) =>
    isAway && method.startsWith('put') ? Promise.reject(new VarveError('unavailable', 'The bucket is away.')) : run(),
  );
  const { broker, wire, call } = await setUp(t, {}, { openStore });
  await commitOffsets(wire, 'g', 't', 0);
  isAway = true;
  await t.throwsAsync(broker.offload());
  const failing = await statusOf(call);
  t.like(failing, { role: 'single', gateways: null, counts: { topics: 1, partitions: 2, groups: 1 } });
  t.like(failing, { archive: { health: 'failing', segmentCount: 0 }, problems: ['The bucket is away.'] });
  t.true(failing.backlog.sizeBytes > 0 && failing.disk.segmentBytes > 0 && failing.disk.freeBytes > 0);
  isAway = false;
  // The first may join a round that began while it was away.
  await broker.offload().catch(() => broker.offload());
  t.like(await statusOf(call), { archive: { health: 'ok' }, backlog: { sizeBytes: 0 }, problems: [] });
});

test('a read-only broker describes topics and rewinds its own groups, but changes no topic', async (t) => {
  const archive = pathToFileURL(await temporaryFolder(t)).href;
  await (await setUp(t, { archive })).broker.stop();
  const call = clientOf(await startTestBroker(t, { archive, readOnly: true }));
  t.like(await statusOf(call), { role: 'read-only', backlog: null, archive: { health: 'ok' } });
  t.deepEqual(rangesOf((await call('/topics/t')).partitions[0]), ['0-3 archive']);
  t.deepEqual(targetsOf(await call('/groups/g/rewind', { to: { timeMs: 3000 }, topics: ['t'] })), [2, 1]);
  t.regex((await call('/topics/t', undefined, 'DELETE')).message, /read-only/);
  t.regex((await call('/topics', { name: 'new' })).message, /read-only/);
});

test('a group with a very long id is opened, and one that fits no URL is refused in words', async (t) => {
  const { wire, call } = await setUp(t);
  const id = 'g'.repeat(30_000);
  await commitOffsets(wire, id, 't', 1);
  t.like(await call(`/groups/${id}`), { status: 200, lag: 2 });
  t.deepEqual(targetsOf(await call(`/groups/${id}/rewind`, { to: 'earliest' })), [0]);
  t.is((await call(`/groups/${id}`, undefined, 'DELETE')).status, 200);
  const { status, message } = await call(`/groups/${encodeURIComponent('é'.repeat(16_000))}`);
  t.is(status, 431);
  t.regex(message, /more than 32.0 KiB.*Kafka's tools/);
});
