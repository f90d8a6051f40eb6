import { once } from 'node:events';
import { connect } from 'node:net';
import test from 'ava';
import type { Services } from '../../src/gateway/handler.ts';
import { Patience } from '../../src/gateway/limits/doorkeeper.ts';
import { Account, MemoryBudget } from '../../src/gateway/limits/memory-budget.ts';
import { systemNetwork, type Network } from '../../src/wiring/network.ts';
import { ErrorCode } from '../../src/protocol/errors.ts';
import * as api from '../../src/protocol/generated/messages.ts';
import { Allowance } from '../../src/system/allowance.ts';
import { systemClock } from '../../src/system/clock.ts';
import { stillClock } from '../security/sasl-support.ts';
import { startTestBroker } from '../support/broker.ts';
import { frameOf, sized } from '../support/frames.ts';
import { metricsOf } from '../support/metrics.ts';
import { batchOf, createTopic, fetchOnce, produce, until } from '../support/records.ts';
import { startSignInBroker } from '../support/sign-in.ts';
import { batchAt, fetchFrom, partitionsOf, range, startWithTopic, TIME } from './records/support.ts';

const MIB = 1024 * 1024;
const megabyte = batchAt([TIME], {}, 1_000_000);

/** Reveals the broker's services, so that a test can sweep instead of waiting. */
function watch() {
  const seen = {} as { services: Services };
  const bind: Network['bind'] = async (...place) => {
    const listener = await systemNetwork.bind(...place);
    const serve = (services: Services) => listener.serve((seen.services = services));
    return { port: listener.port, serve, stop: () => listener.stop() };
  };
  return {
    ports: { network: { ...systemNetwork, bind } },
    usedBytes: () => seen.services.memoryBudget.usedBytes,
    count: () => seen.services.doorkeeper.count,
    refused: (limit) => seen.services.refusals.countOf(limit),
    sweep: (times: number) => range(0, times).forEach(() => seen.services.doorkeeper.sweep()),
  };
}

async function openRaw(t, { address }, bytes?: Buffer, localAddress?: string) {
  const socket = connect({ host: '127.0.0.1', port: Number(address.split(':')[1]), localAddress });
  t.teardown(() => socket.destroy());
  const closed = new Promise((resolve) => socket.on('error', () => {}).on('close', resolve));
  await once(socket, 'connect');
  if (bytes) socket.write(bytes);
  return { socket, closed };
}

test('a length field takes no memory, and all comes back once requests end or their clients go', async (t) => {
  const { ports, usedBytes } = watch();
  const { broker, wire } = await startWithTopic(t, {}, ports);
  await until(() => usedBytes() === 0);
  const { socket } = await openRaw(t, broker, sized(Buffer.alloc(1), 100 * MIB));
  await until(usedBytes);
  t.true(usedBytes() < 1024);
  socket.write(Buffer.alloc(MIB));
  await until(() => usedBytes() > MIB);
  t.true(usedBytes() <= 33 * MIB);
  await Promise.all([produce(wire, 't', 0, megabyte), fetchOnce(wire, 't', 0, 0), produce(wire, 'x', 0, megabyte)]);
  socket.destroy();
  await until(() => usedBytes() === 0);
});

test('clients that want far more than the budget at once take turns, and none is closed', async (t) => {
  const { ports, usedBytes, refused } = watch();
  const { broker, wire } = await startWithTopic(t, { requestMemory: '16MiB' }, ports);
  const wires = await Promise.all(range(0, 40).map(() => broker.connect()));
  const fetches = wires.slice(20).map((each) => fetchFrom(each, { 0: 0 }));
  const writes = wires.slice(0, 20).flatMap((each) => range(0, 2).map(() => produce(each, 't', 0, megabyte)));
  t.deepEqual(new Set((await Promise.all(writes)).map(({ errorCode }) => errorCode)), new Set([0]));
  t.true((await Promise.all(fetches)).every((reply) => partitionsOf(reply)[0].records.length === megabyte.length));
  t.is((await fetchOnce(wire, 't', 0, 40)).highWatermark, 40);
  t.is(refused('memory'), 0);
  await until(() => usedBytes() === 0);
});

test('stalled senders and clients that never read are closed when others need their memory', async (t) => {
  const { ports, refused } = watch();
  const { broker, wire } = await startWithTopic(t, { requestMemory: '16MiB' }, ports);
  await produce(wire, 't', 0, megabyte);
  const topics = [{ topic: 't', partitions: [{ partition: 0, fetchOffset: 0, partitionMaxBytes: MIB }] }];
  const greedy = Buffer.concat(Array(30).fill(frameOf(api.Fetch, 12, { topics })));
  for (const bytes of [sized(Buffer.alloc(MIB), 1.5 * MIB), greedy]) {
    await Promise.all(range(0, 10).map(() => openRaw(t, broker, bytes)));
  }
  for (let offset = 1; refused('memory') < 8; offset++) {
    t.like(await produce(wire, 't', 0, megabyte), { errorCode: 0, baseOffset: offset });
    t.is((await fetchOnce(wire, 't', 0, offset)).records!.length, megabyte.length);
    await new Promise((resolve) => setTimeout(resolve, 50));
  }
  t.true(broker.logs.length < refused('memory'));
});

test('a Fetch that waits for more keeps no records meanwhile', async (t) => {
  const { ports, usedBytes } = watch();
  const { wire, parked } = await startWithTopic(t, {}, ports);
  await produce(wire, 't', 0, megabyte);
  fetchFrom(wire, { 0: 0 }, { minBytes: 50 * MIB }).catch(() => {});
  await parked();
  t.true(usedBytes() < 10_000);
});

test('a half-sent request ends after a minute, an idle connection after ten, and a waiting Fetch stays', async (t) => {
  const { ports, sweep, usedBytes, count, refused } = watch();
  const { broker, wire, parked } = await startWithTopic(t, {}, ports);
  const [idle, stalled] = [await openRaw(t, broker), await openRaw(t, broker, sized(Buffer.alloc(9), 99))];
  await until(() => count() === 3 && usedBytes());
  const waiting = fetchFrom(wire, { 0: 0 });
  await parked();
  sweep(Patience.stalled + 2);
  await stalled.closed;
  t.is(count(), 2);
  sweep(Patience.idle);
  await idle.closed;
  await produce(await broker.connect(), 't', 0, batchOf(['a']));
  t.is(partitionsOf(await waiting)[0].highWatermark, 1);
  t.deepEqual([refused('stalled'), refused('idle')], [1, 1]);
});

test('connections past a limit are closed at once, until others leave', async (t) => {
  const { ports, count } = watch();
  const { broker, wire } = await startWithTopic(t, { maxConnections: 3, maxConnectionsPerAddress: 2 }, ports);
  await openRaw(t, broker);
  await (
    await openRaw(t, broker)
  ).closed;
  await openRaw(t, broker, undefined, '127.0.0.2');
  await (
    await openRaw(t, broker, undefined, '127.0.0.3')
  ).closed;
  t.like(await metricsOf(broker), {
    varve_connections: 3,
    'varve_limit_refusals_total{limit="connections"}': 1,
    'varve_limit_refusals_total{limit="connections_per_address"}': 1,
  });
  wire.close();
  await until(() => count() === 2);
  t.is((await produce(await broker.connect(), 't', 0, batchOf(['a']))).errorCode, 0);
});

test('before signing in, a client gets small requests, little time, and no place that another needs', async (t) => {
  const { ports, sweep, count, refused } = watch();
  const broker = await startSignInBroker(t, { maxConnections: 8 }, ports);
  await (
    await openRaw(t, broker, sized(Buffer.alloc(0), 64 * 1024 + 1))
  ).closed;
  await until(() => count() === 1);
  const [first, second] = [await openRaw(t, broker), await openRaw(t, broker)];
  await until(() => count() === 3);
  sweep(Patience.whenShort.client);
  await broker.connectAs('admin');
  await first.closed;
  sweep(Patience.signIn);
  await second.closed;
  t.deepEqual([refused('connections_signing_in'), refused('sign_in_time')], [1, 1]);
  await createTopic(broker.admin, 't');
  t.is((await produce(broker.admin, 't', 0, megabyte)).errorCode, 0);
});

test('a request with too many array elements closes its connection', async (t) => {
  const { wire } = await startWithTopic(t, { requestMemory: '16MiB' });
  const describe = (count: number) => wire.call(api.DescribeGroups, 5, { groups: Array(count).fill('g') });
  t.is((await describe(5000)).groups.length, 1);
  await t.throwsAsync(describe(5300), { message: /closed|ECONNRESET/ });
});

test('those who wait for memory while they hold some are all served in the end', async (t) => {
  const budget = new MemoryBudget(16 * MIB);
  const accounts = range(0, 30).map(() => new Account(budget));
  for (const account of accounts) account.add(MIB / 2);
  const served = accounts.map(async (account, index) => {
    const needBytes = index % 2 ? MIB : 6 * MIB;
    await new Promise<void>((resolve) => budget.reserve(account, needBytes, needBytes, resolve) && resolve());
    account.add(-account.sizeBytes);
  });
  await Promise.all(served);
  t.like(budget, { usedBytes: 0, waiterCount: 0 });
});

/** The first error that `ask` gets, and how many times it got none. */
async function fill(ask: (index: number) => Promise<number>) {
  for (let count = 0; count < 1000; count++) {
    const errorCode = await ask(count);
    if (errorCode) return { errorCode, count };
  }
  throw new Error('nothing was refused');
}

test('full state refuses only what is new, and a broker with a lower limit still loads it all', async (t) => {
  const { broker, wire } = await startWithTopic(t, { stateMemory: '128KiB' });
  const commit = async (on, groupId: string, committedOffset = 1n) => {
    const topics = [{ name: 't', partitions: [{ partitionIndex: 0, committedOffset }] }];
    return (await on.call(api.OffsetCommit, 8, { groupId, topics })).topics[0].partitions[0].errorCode;
  };
  const init = async (on, transactionalId: string) =>
    (await on.call(api.InitProducerId, 4, { transactionalId, transactionTimeoutMs: 1000 })).errorCode;
  const write = (on, producerId: number, baseSequence = 0) =>
    produce(on, 't', 0, batchOf(['a'], { producerId, producerEpoch: 0, baseSequence }));
  const full = ErrorCode.THROTTLING_QUOTA_EXCEEDED;
  t.like(await fill((index) => commit(wire, `g${index}`)), { errorCode: ErrorCode.INVALID_COMMIT_OFFSET_SIZE });
  t.like(await fill((index) => init(wire, `x${index}`)), { errorCode: full });
  t.deepEqual(await fill(async (index) => (await write(wire, index)).errorCode), { errorCode: full, count: 98 });
  const protocols = [{ name: 'range', metadata: Buffer.alloc(2000) }];
  const join = { groupId: 'new', sessionTimeoutMs: 10_000, protocolType: 'consumer', protocols };
  const heartbeat = { groupId: 'new', memberId: 'm', rebalanceTimeoutMs: 1, topicPartitions: [] };
  const replies = [
    await wire.call(api.JoinGroup, 5, join),
    await wire.call(api.ConsumerGroupHeartbeat, 1, { ...heartbeat, subscribedTopicNames: ['t'] }),
  ];
  t.like(replies, Array(2).fill({ errorCode: ErrorCode.GROUP_MAX_SIZE_REACHED }));
  t.true((await metricsOf(broker))['varve_state_memory_bytes{kind="producers"}'] >= 98 * 500);

  await broker.stop();
  const again = await (await startTestBroker(t, { dataDir: broker.dataDir, stateMemory: '64KiB' })).connect();
  t.deepEqual([await commit(again, 'g0', 2n), await init(again, 'x0')], [0, 0]);
  t.like(await write(again, 97), { errorCode: 0, baseOffset: 97 });
  t.like(await write(again, 97, 1), { errorCode: 0, baseOffset: 98 });
  t.like(await write(again, 98), { errorCode: full });
});

test('short-lived producers give their room back after --producer-expiry, also in the catalog', async (t) => {
  const clock = stillClock();
  const options = { stateMemory: '64KiB', producerExpiry: '1h' };
  const restart = async (dataDir?: string, producerExpiry = options.producerExpiry) => {
    const broker = await startTestBroker(t, { ...options, dataDir, producerExpiry }, { clock });
    const wire = await broker.connect();
    const write = (producerId: number) =>
      produce(wire, 't', 0, batchOf(['a'], { producerId, producerEpoch: 0, baseSequence: 0 }));
    return { ...broker, wire, write };
  };
  const first = await restart();
  await createTopic(first.wire, 't');
  let count = 0;
  while ((await first.write(count)).errorCode === 0) count++;
  await first.stop();
  clock.nowMs += 3_600_001;
  const second = await restart(first.dataDir);
  t.like(await second.write(count), { errorCode: 0, baseOffset: count });
  await second.stop();
  t.like(await (await restart(first.dataDir, '1d')).write(0), { errorCode: 0, baseOffset: count + 1 });
});

test('one principal cannot use up an allowance, and what has gone is found by counting', (t) => {
  let nowMs = 0;
  const held = new Set<string>();
  const allowance = new Allowance<string>(3200, { ...systemClock, now: () => nowMs }, () => {});
  allowance.weigh = () => [...held].map((key) => [key, 100]);
  const ask = (principal: string, key: string, isNew = true) =>
    allowance.admits({ key, principal, sizeBytes: 100, isNew }) && Boolean(held.add(key));
  t.is(range(0, 99).filter((index) => ask('greedy', `new ${index}`)).length, 24);
  t.is(range(0, 99).filter((index) => ask('greedy', `grown ${index}`, false)).length, 4);
  nowMs += 2000;
  t.deepEqual([ask('greedy', 'more'), ask('modest', 'own')], [false, true]);
  held.clear();
  nowMs += 2000;
  t.true(ask('greedy', 'more'));
});

test('no partitions are created past the limit for all topics, until some are deleted', async (t) => {
  const { wire } = await startWithTopic(t, { partitions: 8, maxPartitions: 10 });
  await t.throwsAsync(createTopic(wire, 'u', 3), { message: /POLICY_VIOLATION.*--max-partitions/ });
  const grown = await wire.call(api.CreatePartitions, 3, { topics: [{ name: 't', count: 11, assignments: null }] });
  t.is(grown.results[0].errorCode, ErrorCode.POLICY_VIOLATION);
  await wire.call(api.DeleteTopics, 5, { topicNames: ['t'] });
  await until(() => createTopic(wire, 'u', 3).catch(() => false));
});
