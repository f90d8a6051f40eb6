import test from 'ava';
import type { Connection } from '../../../src/client/connection.ts';
import { ErrorCode } from '../../../src/protocol/errors.ts';
import * as api from '../../../src/protocol/generated/messages.ts';
import { Accounts } from '../../../src/security/quotas/accounts.ts';
import { entityKey } from '../../../src/security/quotas/entity.ts';
import { Quotas } from '../../../src/security/quotas/quotas.ts';
import {
  batchAt,
  fetchFrom,
  listOffset,
  offsetsIn,
  partitionsOf,
  produceRequest,
  range,
} from '../../gateway/records/support.ts';
import { openSite } from '../../offload/restore/support.ts';
import { startTestBroker } from '../../support/broker.ts';
import { startTestCluster } from '../../support/cluster.ts';
import { FakeClock } from '../../support/fake-clock.ts';
import { batchOf, createTopic, produce, until } from '../../support/records.ts';
import { change, describeQuotas, setQuotas, type Names } from './support.ts';

const { INVALID_REQUEST, THROTTLING_QUOTA_EXCEEDED } = ErrorCode;
const Q = { 'client-id': 'q' };
const [EXACT, DEFAULT, ANY] = [0, 1, 2];

/** A broker on a fake clock with the topic `t`, where the client id `q` has `quotas`. */
async function start(t, quotas: Record<string, number> = {}) {
  const clock = new FakeClock();
  const broker = await startTestBroker(t, {}, { clock });
  const admin = await broker.connect('admin');
  await createTopic(admin, 't');
  await setQuotas(admin, Q, quotas);
  /** Round trips on another connection, after which the broker has seen all that was sent before. */
  async function settle() {
    for (let trip = 0; trip < 3; trip++) await admin.call(api.ApiVersions, 0, {});
  }
  /** How many records `t` has, of which one is this call's own, since its sync makes the others visible. */
  let marks = 0;
  const stored = () => settle().then(async () => (await produce(admin, 't', 0, batchOf(['']))).baseOffset - marks++);
  return { broker, clock, admin, settle, stored, wire: await broker.connect('q') };
}

/** A Produce that takes exactly `sizeBytes` on the wire in versions 3 to 8. */
function sized(sizeBytes: number, acks = 1) {
  // Two lengths in a record take a byte more from 8 KiB on.
  return produceRequest([batchAt([1], {}, sizeBytes - (sizeBytes > 8192 ? 110 : 108))], { acks });
}
const send = (wire: Connection, sizeBytes: number, version = 7) => wire.call(api.Produce, version, sized(sizeBytes));

test('quotas are set, changed, removed and found by filters', async (t) => {
  const { admin } = await start(t);
  const all = [{ user: 'a' }, { user: null }, { user: 'a', 'client-id': 'c' }, { 'client-id': null }];
  const found = all.map((names) => ({ ...names, request_percentage: 0.5 }));
  for (const names of all) t.is(await setQuotas(admin, names, { request_percentage: 0.5, producer_byte_rate: 9 }), 0);
  for (const names of all) await setQuotas(admin, names, { producer_byte_rate: null, unknown: null });
  await setQuotas(admin, { user: null }, { request_percentage: 1e9 });
  await setQuotas(admin, { 'client-id': null }, { request_percentage: null });
  await setQuotas(admin, { ip: '[0:0::1]' }, { connection_creation_rate: 7 });
  await admin.call(api.AlterClientQuotas, 0, { entries: [change(Q, { producer_byte_rate: 1 })], validateOnly: true });
  const [unnamed, address] = [
    { user: null, request_percentage: 1e9 },
    { ip: '::1', connection_creation_rate: 7 },
  ];
  t.deepEqual(await describeQuotas(admin), [found[0], unnamed, found[2], address]);
  t.deepEqual(await describeQuotas(admin, [], true), []);
  t.deepEqual(await describeQuotas(admin, [['user', EXACT, 'a']]), [found[0], found[2]]);
  t.deepEqual(await describeQuotas(admin, [['user', ANY]], true), [found[0], unnamed]);
  t.deepEqual(await describeQuotas(admin, [['user', DEFAULT]]), [unnamed]);
  t.deepEqual(await describeQuotas(admin, [['client-id', ANY]]), [found[2]]);
  t.deepEqual(await describeQuotas(admin, [['ip', EXACT, '0::1']]), [address]);
});

test('bad quotas and filters get the codes that Kafka gives, and change nothing', async (t) => {
  const { admin } = await start(t);
  const entities: Names[] = [
    {},
    { x: 'a' },
    { user: '' },
    { user: 'a', ip: null },
    { ip: null },
    { user: 'x'.repeat(1025) },
  ];
  const bad = [
    ...entities.map((names) => change(names, { producer_byte_rate: 1 })),
    ...[0, -1, 0.5, NaN, Infinity, 1e19].map((rate) => change({ user: `${rate}` }, { consumer_byte_rate: rate })),
    change({ ip: '127.0.0.9' }, { connection_creation_rate: 2 ** 31 }),
    change({ ip: 'localhost' }, { connection_creation_rate: 1 }),
    change({ user: 'b' }, { producer_byte_rate: 1, connection_creation_rate: 1 }),
    { ...change({ user: 'c' }, {}), ops: [1, 2].map((value) => ({ key: 'producer_byte_rate', value })) },
    ...[1, 2].map((rate) => change({ user: 'twice' }, { producer_byte_rate: rate })),
  ];
  const { entries } = await admin.call(api.AlterClientQuotas, 1, { entries: bad });
  t.deepEqual(
    entries.map(({ errorCode }) => errorCode),
    Array(bad.length - 1).fill(INVALID_REQUEST),
  );
  t.deepEqual(await describeQuotas(admin), []);
  t.is(await describeQuotas(admin, [['x', ANY]]), ErrorCode.UNSUPPORTED_VERSION);
  const user = ['user', ANY];
  for (const filter of [
    [['', ANY]],
    [['user', 3]],
    [['user', EXACT]],
    [['user', ANY, 'a']],
    [user, user],
    [user, ['ip', ANY]],
  ]) {
    t.is(await describeQuotas(admin, filter as never), INVALID_REQUEST);
  }
});

test('the most specific entity wins, and its parts decide who shares', (t) => {
  const order = ['u', null, undefined].flatMap((user) =>
    ['c', null, undefined].map((id) => ({ user, 'client-id': id })),
  );
  order.pop();
  for (const [rank, winner] of order.entries()) {
    const all = new Map(order.slice(rank).map((entity, i) => [entityKey(entity), { producer_byte_rate: `${i + 1}` }]));
    const quotas = new Quotas({ all, watch() {} } as never, new FakeClock());
    const limit = (user: string, clientId: string) => quotas.limitsOf(user, clientId).producer_byte_rate;
    t.is(limit('u', 'c').perSecond, 1);
    t.is(limit('other', 'c')?.account() === limit('u', 'c').account(), winner.user === undefined);
    t.is(limit('u', 'other')?.account() === limit('u', 'c').account(), winner['client-id'] === undefined);
  }
});

test('a flood of client ids takes bounded memory and forgives no debt', (t) => {
  const accounts = new Accounts(10);
  const open = (key: string) => accounts.open(key, 'crowd', 1, 0);
  open('debtor').charge(15);
  for (const id of range(0, 100)) open(`light ${id}`).charge(1);
  for (const id of range(0, 100)) open(`heavy ${id}`).charge(11);
  t.is(accounts.size, 10);
  t.is(open('debtor').debtMs, 5000);
  t.true(open('newcomer').debtMs > 900_000);
});

for (const version of [3, 7]) {
  test(`Produce v${version} over its quota is answered at once, and what was pipelined waits`, async (t) => {
    const { clock, wire, stored } = await start(t, { producer_byte_rate: 1000 });
    t.is((await send(wire, 10_000, version)).throttleTimeMs, 0);
    const replies = range(0, 3).map(() => send(wire, 2000, version));
    t.is((await replies[0]).throttleTimeMs, 2000);
    clock.advance(1999);
    t.is(await stored(), 2);
    clock.advance(1);
    t.is((await replies[1]).throttleTimeMs, 2000);
    clock.advance(2000);
    t.is((await replies[2]).throttleTimeMs, 2000);
  });
}

test('acks=0, reconnecting and many connections are all held to the rate', async (t) => {
  const { broker, clock, wire, stored } = await start(t, { producer_byte_rate: 1000 });
  await send(wire, 11_000);
  wire.close();
  for (let count = 0; count < 10; count++) {
    const next = await broker.connect('q');
    for (let sent = 0; sent < 3; sent++) next.send(api.Produce, 7, sized(1000, 0));
  }
  for (let second = 0; second < 15; second++) {
    t.is(await stored(), 1 + second);
    clock.advance(1000);
  }
});

test('a throttled connection is not read, and raising the quota frees it', async (t) => {
  const { admin, wire, settle } = await start(t, { producer_byte_rate: 1 });
  t.is((await send(wire, 1010)).throttleTimeMs, 1_000_000);
  const replies = range(0, 60).map(() => send(wire, 900_000));
  await settle();
  t.true(wire.socket.writableLength > 20_000_000);
  await setQuotas(admin, Q, { producer_byte_rate: null });
  t.is((await Promise.all(replies)).at(-1).throttleTimeMs, 0);
});

test('a throttled Fetch is empty, starts no session and leaves one intact', async (t) => {
  const { broker, clock, admin, wire } = await start(t, { consumer_byte_rate: 1000 });
  for (let count = 0; count < 2; count++) await produce(admin, 't', 0, batchAt([1], {}, 12_000 - 72));
  const first = await fetchFrom(wire, { 0: 0 }, { sessionEpoch: 0 });
  t.deepEqual([first.throttleTimeMs, offsetsIn(partitionsOf(first)[0])], [0, [0]]);
  const { sessionId } = first;
  t.like(await fetchFrom(wire, { 0: 1 }, { sessionId, sessionEpoch: 1 }), {
    throttleTimeMs: 2000,
    sessionId,
    responses: [],
  });
  for (const version of [5, 12]) {
    const full = await fetchFrom(await broker.connect('q'), { 0: 0 }, { version, sessionEpoch: 0 });
    t.deepEqual([full.throttleTimeMs, full.sessionId, full.responses], [2000, 0, []]);
  }
  const next = fetchFrom(wire, {}, { sessionId, sessionEpoch: 2 });
  clock.advance(2000);
  t.deepEqual(offsetsIn(partitionsOf(await next)[0]), [1]);
});

test('of consumers that wait on one quota, only one overdraws it', async (t) => {
  const { broker, admin, settle } = await start(t, { consumer_byte_rate: 1000 });
  const replies = range(0, 4).map(async () => fetchFrom(await broker.connect('q'), { 0: 0 }));
  await settle();
  await produce(admin, 't', 0, batchAt([1], {}, 20_000));
  t.is((await Promise.all(replies)).flatMap(partitionsOf).length, 1);
});

test('request_percentage holds back every API, also on a new connection', async (t) => {
  const { broker, clock, admin, wire, settle } = await start(t, { request_percentage: 0.001 });
  const topics = range(0, 2000).map((index) => ({ name: `absent-${index}` }));
  const { throttleTimeMs } = await wire.call(api.Metadata, 12, { topics, allowAutoTopicCreation: false });
  t.true(throttleTimeMs > 0);
  let isAnswered = false;
  const listed = listOffset(await broker.connect('q'), -1).then(() => (isAnswered = true));
  clock.advance(1);
  await settle();
  t.false(isAnswered);
  await setQuotas(admin, Q, { request_percentage: 1e9 });
  clock.advance(1);
  t.true(await listed);
});

test('controller_mutation_rate refuses new versions, and holds old ones', async (t) => {
  const { broker, clock, wire, settle } = await start(t, { controller_mutation_rate: 1 });
  const fresh = async (kind, version: number, request) =>
    (await broker.connect('q')).call<object, never>(kind, version, request);
  const topics = (name: string) => ({
    topics: [{ name, numPartitions: 2, replicationFactor: 1, count: 3, assignments: [] }],
  });
  await createTopic(wire, 'a', 15);
  const refusal = [{ errorCode: THROTTLING_QUOTA_EXCEEDED }];
  t.like(await fresh(api.CreateTopics, 6, topics('b')), { throttleTimeMs: 5000, topics: refusal });
  t.like(await fresh(api.DeleteTopics, 5, { topicNames: ['a'] }), { throttleTimeMs: 5000, responses: refusal });
  t.like(await fresh(api.CreatePartitions, 3, { topics: [{ name: 't', count: 3, assignments: null }] }), {
    results: refusal,
  });
  const unknown = [{ errorCode: ErrorCode.UNKNOWN_TOPIC_OR_PARTITION }];
  t.like(await wire.call(api.Metadata, 12, { ...topics('b'), allowAutoTopicCreation: true }), { topics: unknown });
  const old = wire.call(api.CreateTopics, 5, topics('b'));
  await until(
    async () => ((await fresh(api.CreateTopics, 6, topics('c'))) as { throttleTimeMs }).throttleTimeMs === 7000,
  );
  await settle();
  clock.advance(5000);
  t.like(await old, { throttleTimeMs: 2000, topics: [{ errorCode: 0 }] });
});

test('a connection over the rate of its address waits up to a second, or is closed', async (t) => {
  const { broker, clock, admin, settle } = await start(t);
  await setQuotas(admin, { ip: '::ffff:127.0.0.1' }, { connection_creation_rate: 1 });
  const outcomes = [];
  for (let count = 0; count < 12; count++) {
    const asked = (await broker.connect()).call(api.ApiVersions, 0, {});
    void asked
      .then(
        () => 'served',
        () => 'closed',
      )
      .then((outcome) => (outcomes[count] = outcome));
    await settle();
  }
  await until(() => outcomes[9]);
  t.is(outcomes.length, 10);
  clock.advance(1000);
  await until(() => outcomes[10] && outcomes[11]);
  t.deepEqual(outcomes, [...Array(11).fill('served'), 'closed']);
});

test('quotas come back with a restore', async (t) => {
  const site = await openSite(t);
  const first = await site.begin();
  await setQuotas(first.wire, Q, { producer_byte_rate: 1000 });
  await first.offload();
  await first.stop();
  const restored = await site.startRestored();
  t.is((await send(await restored.connect('q'), 13_000)).throttleTimeMs, 3000);
});

test('quotas reach every gateway, and never hold back a peer', async (t) => {
  const { gateways, coordinatorOf, leaderOf } = await startTestCluster(t, 2);
  await createTopic(gateways[0].wire, 't', 32);
  const transactionalId = 'x';
  const { wire, nodeId } = await coordinatorOf(transactionalId, 'transaction');
  let index = 0;
  while ((await leaderOf('t', index)).nodeId === nodeId) index++;
  await setQuotas(wire, { 'client-id': 'varve' }, { request_percentage: 1e9 });
  await setQuotas(wire, { 'client-id': null }, { request_percentage: 1e-9 });
  await setQuotas(wire, { ip: null }, { connection_creation_rate: 1 });
  for (const gateway of gateways) {
    await until(async () => (await describeQuotas(gateway.wire, [['ip', DEFAULT]]))[0]);
    for (let count = 0; count < 15; count++) await gateway.connect();
  }
  let producer;
  await until(
    async () =>
      !(producer = await wire.call(api.InitProducerId, 4, { transactionalId, transactionTimeoutMs: 60_000 })).errorCode,
  );
  const { producerId, producerEpoch } = producer;
  const v3AndBelowTopics = [{ name: 't', partitions: [index] }];
  const own = {
    v3AndBelowTransactionalId: transactionalId,
    v3AndBelowProducerId: producerId,
    v3AndBelowProducerEpoch: producerEpoch,
  };
  const leader = await leaderOf('t', index);
  // Each commit's marker is a request of one gateway to the other.
  for (let count = 1; count <= 3; count++) {
    await wire.call(api.AddPartitionsToTxn, 3, { ...own, v3AndBelowTopics });
    t.is(
      (await wire.call(api.EndTxn, 3, { transactionalId, producerId, producerEpoch, committed: true })).errorCode,
      0,
    );
    await until(async () => (await listOffset(leader.wire, -1, { partitionIndex: index })).offset === count);
    const described = () => wire.call(api.DescribeTransactions, 0, { transactionalIds: [transactionalId] });
    await until(async () => (await described()).transactionStates[0].transactionState === 'CompleteCommit');
  }
});
