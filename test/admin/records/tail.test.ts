import { once } from 'node:events';
import type { AddressInfo } from 'node:net';
import { setImmediate as nextTurn } from 'node:timers/promises';
import test, { type ExecutionContext } from 'ava';
import { WebSocket, WebSocketServer } from 'ws';
import { ADMIN_LIMITS } from '../../../src/admin/limits.ts';
import { tail } from '../../../src/admin/records/tail.ts';
import { SocketLine } from '../../../src/admin/socket-line.ts';
import { CreatePartitions, DeleteTopics } from '../../../src/protocol/generated/messages.ts';
import { deferred } from '../../../src/system/signal.ts';
import { Transactor } from '../../gateway/transactions/support.ts';
import { setUp } from '../../offload/follow/support.ts';
import { setAcls } from '../../support/acls.ts';
import { startTestBroker, temporaryFolder } from '../../support/broker.ts';
import { testAuthority } from '../../support/certificates.ts';
import { batchOf, createTopic, produce, until } from '../../support/records.ts';
import { ADMINISTRATOR, basicOf, startSignInBroker, startSignInCluster } from '../../support/sign-in.ts';
import { ask } from '../http.ts';
import { adminPorts, get, openTail, page, valuesOf, walk } from './support.ts';

const as = (name: string, password?: string) => ({ greeting: { authorization: basicOf(name, password) } });
const many = (count: number) => batchOf(Array.from({ length: count }, (_, at) => String(at)));

async function start(t: ExecutionContext, limits = {}) {
  const { seen, network } = adminPorts(limits);
  const broker = await startTestBroker(t, {}, { network });
  const wire = await broker.connect();
  await createTopic(wire, 't', 2);
  return { ...broker, seen, wire, send: (value: string, index = 0) => produce(wire, 't', index, batchOf([value])) };
}

test('a tail follows all partitions from their ends, new ones too, or one from an offset', async (t) => {
  const broker = await start(t);
  await broker.send('old');
  const [all, one] = [await openTail(t, broker), await openTail(t, broker, 'partition=0&from=earliest')];
  t.like(all.first, { type: 'started', positions: [{ offset: 1 }, { partition: 1, offset: 0 }] });
  const transactor = await Transactor.start(broker.wire);
  await transactor.send('aborted').then(() => transactor.end(false));
  await transactor.send('committed').then(() => transactor.end(true));
  await broker.send('second', 1);
  await broker.wire.call(CreatePartitions, 3, { topics: [{ name: 't', count: 3, assignments: null }] });
  await broker.send('third', 2);
  t.deepEqual(valuesOf(await all.take(3)).sort(), ['committed', 'second', 'third']);
  t.deepEqual(valuesOf(await one.take(2)), ['old', 'committed']);
});

test('a tail says how far behind it is, and a busy partition does not starve a quiet one', async (t) => {
  const broker = await start(t);
  const { next, take } = await openTail(t, broker);
  await produce(broker.wire, 't', 0, many(900));
  t.like(await next(), { records: { length: 200 }, skipped: [], behind: 700 });
  await broker.send('quiet', 1);
  const rest = await take(701);
  t.deepEqual(valuesOf(rest.filter(({ partition }) => partition === 0)), [...Array(900).keys()].slice(200).map(String));
  t.true(valuesOf(rest).includes('quiet'));
});

test('nothing is read for a client that does not take its message, and it is told what it missed', async (t) => {
  const { seen, wire, send } = await start(t);
  const [messages, taken, closing] = [[], deferred(), new AbortController()];
  const channel = {
    signal: closing.signal,
    send: async (each) => void (messages.push(each) === 2 && (await taken.promise)),
  };
  const running = tail(seen, await seen.topics.byName('t'), { partition: 0, from: 0 }, channel);
  await send('first');
  await until(() => messages.length === 2);
  for (let batch = 0; batch < 5; batch++) await produce(wire, 't', 0, many(1000));
  t.is(messages.length, 2);
  taken.resolve();
  await until(() => messages.length === 3);
  const skipped = [{ partition: 0, fromOffset: 1, toOffset: 4801 }];
  t.like(messages[2], { skipped, behind: 0, records: { length: 200, 199: { offset: 5000 } } });
  closing.abort();
  await t.throwsAsync(running, { name: 'AbortError' });
});

async function openLine(t: ExecutionContext, limits = {}) {
  const server = new WebSocketServer({ host: '127.0.0.1', port: 0, autoPong: false });
  t.teardown(() => server.close());
  await once(server, 'listening');
  const client = new WebSocket(`ws://127.0.0.1:${(server.address() as AddressInfo).port}`);
  const [[accepted]] = await Promise.all([once(server, 'connection'), once(client, 'open')]);
  return { client, accepted, line: new SocketLine(accepted, { ...ADMIN_LIMITS, ...limits }) };
}

test('a client that sends no greeting is told so', async (t) => {
  const { client } = await openLine(t, { requestMs: 20 });
  t.like(JSON.parse((await once(client, 'message'))[0]), { type: 'end', error: 'usage' });
});

test('a stalled socket holds one message, and gets no pongs on top', async (t) => {
  const { client, accepted, line } = await openLine(t, { requestMs: 600_000 });
  client.pause();
  const message = { text: 'x'.repeat(2 ** 20) };
  const sending = t.throwsAsync(async () => {
    for (;;) await line.send(message).then(() => nextTurn());
  });
  await until(() => accepted.bufferedAmount > 0);
  let pingCount = 0;
  accepted.on('ping', () => pingCount++);
  for (let count = 0; count < 1000; count++) client.ping('p'.repeat(100));
  await until(() => pingCount === 1000);
  t.true(accepted.bufferedAmount < 2 ** 20 + 200);
  client.terminate();
  await sending;
  t.true(line.signal.aborted);
});

test('a peer that stops reading is dropped, which frees its place', async (t) => {
  const broker = await start(t, { sockets: 1, stalledMs: 1000 });
  let startedCount = 0;
  await until(async () => {
    const { socket, first } = await openTail(t, broker);
    if (first.type === 'started') socket.pause();
    return first.type === 'started' && ++startedCount === 2;
  });
  t.is(startedCount, 2);
});

test('a bad request ends the socket with its reason', async (t) => {
  const broker = await start(t);
  await createTopic(broker.wire, 'wide', 1001);
  const ends = async (error: string, message: RegExp, query: string, options = {}) => {
    const { first, closed } = await openTail(t, broker, query, options);
    t.deepEqual([first.type, first.error, await closed], ['end', error, 1008]);
    t.regex(first.message, message);
  };
  await ends('missing', /no topic/, '', { topic: 'pond%zz' });
  await ends('missing', /no partition 2/, 'partition=2');
  await ends('usage', /needs a partition/, 'from=3');
  await ends('usage', /at most 1000 partitions/, '', { topic: 'wide' });
  await ends('usage', /^Send one message/, '', { greeting: '{"authorization":"secret' });
  t.is(await (await openTail(t, broker, '', { greeting: 'x'.repeat(33_000) })).closed, 1009);
  const chatty = await openTail(t, broker);
  chatty.socket.send('{}');
  t.like(await chatty.next(), { error: 'usage' });
  t.false(broker.logs.some(({ level }) => level >= 50));
});

test('other sites cannot open one, and an offer of HTTP/2 is served as usual', async (t) => {
  const broker = await start(t);
  for (const options of [
    { origin: 'https://page.example' },
    { origin: 'null' },
    { headers: { host: 'page.example' } },
  ]) {
    await t.throwsAsync(openTail(t, broker, '', options), { message: /403/ });
  }
  await t.throwsAsync(openTail(t, broker, '', { topic: 't/records/..x' }), { message: /404/ });
  t.is((await openTail(t, broker, '', { origin: broker.adminUrl })).first.type, 'started');
  const headers = { connection: 'Upgrade', upgrade: 'h2c' };
  t.is((await ask(`${broker.adminUrl}/offload`, { headers, body: {} })).status, 200);
});

test('a tail ends when its topic is deleted, even if the name is taken again, and when the broker stops', async (t) => {
  const broker = await start(t);
  const old = await openTail(t, broker);
  await broker.wire.call(DeleteTopics, 5, { topicNames: ['t'], timeoutMs: 10_000 });
  await createTopic(broker.wire, 't');
  t.like(await old.next(), { type: 'end', error: 'missing' });
  const current = await openTail(t, broker);
  await broker.stop();
  t.like(await current.next(), { type: 'end', error: 'unavailable' });
  t.is(await current.closed, 1001);
  t.false(broker.logs.some(({ level }) => level >= 50));
});

test('a tail needs sign-in and Read for as long as it lasts, and users share the sockets', async (t) => {
  const broker = await startSignInBroker(t, {}, adminPorts({ sockets: 3, socketsPerUser: 1 }));
  await createTopic(broker.admin, 't');
  await Promise.all(['ann', 'bob', 'eve'].map((name) => broker.addUser(name)));
  await setAcls(broker.security, 'allow ann read topic t', 'allow bob read topic t', 'allow eve describe topic *');
  const firstOf = async (options) => (await openTail(t, broker, '', options)).first;
  for (const options of [{}, as('ann', 'wrong')]) t.like(await firstOf(options), { error: 'sign-in' });
  t.like(await firstOf(as('eve')), { ...(await firstOf({ ...as('eve'), topic: 'pond' })), error: 'denied' });

  const ann = await openTail(t, broker, '', as('ann'));
  t.like(ann.first, { type: 'started' });
  t.like(await firstOf(as('ann')), { error: 'unavailable' });
  const bob = await openTail(t, broker, '', { headers: as('bob').greeting });
  const root = await openTail(t, broker, '', as(ADMINISTRATOR));
  t.like(await firstOf(as(ADMINISTRATOR)), { error: 'unavailable' });
  await setAcls(broker.security, 'allow bob read topic t');
  await produce(broker.admin, 't', 0, batchOf(['not for ann']));
  t.like(await ann.next(), { type: 'end', error: 'denied' });
  t.deepEqual(valuesOf([...(await bob.take(1)), ...(await root.take(1))]), ['not for ann', 'not for ann']);
  await broker.addUser('bob', 'another');
  t.like(await bob.next(), { type: 'end', error: 'sign-in' });
});

test('with TLS a client certificate signs in', async (t) => {
  const { files, caFile, client } = await testAuthority(await temporaryFolder(t));
  const broker = await startTestBroker(t, { ...files, protocol: 'ssl', tlsClientCa: caFile, tlsPrincipal: 'cn' });
  await broker.setPassword('ops', 'secret', true);
  await createTopic(await broker.connect(undefined, { tls: client('ops') }), 't');
  t.like((await openTail(t, broker, '', client())).first, { error: 'sign-in' });
  const { first, next } = await openTail(t, broker, '', client('ops'));
  t.is(first.type, 'started');
  await broker.stop();
  t.like(await next(), { error: 'unavailable' });
});

test('a gateway browses and follows what another leads, with sign-in, and through a move', async (t) => {
  const cluster = await startSignInCluster(t);
  const { wire } = cluster.gateways[0];
  await createTopic(wire, 't');
  const leader = await cluster.leaderOf('t');
  const other = cluster.gateways.find((each) => each !== leader);
  const signedIn = { as: basicOf(ADMINISTRATOR) };
  await produce(leader.wire, 't', 0, batchOf(['archived'], {}, 1000));
  t.is((await ask(`${leader.adminUrl}/offload`, { ...signedIn, body: { evict: true } })).status, 200);
  await produce(leader.wire, 't', 0, batchOf(['a', 'b'], {}, 2000));
  for (const direction of ['forwards', 'backwards'] as const) {
    t.deepEqual(valuesOf(await walk(other, direction, 'limit=2', signedIn)), ['archived', 'a', 'b']);
  }
  t.deepEqual(valuesOf((await page(other, 'time=1500', signedIn)).records), ['a', 'b']);
  t.like(await get(other, 'record?offset=2', signedIn), { value: { text: 'b' } });

  const tails = await Promise.all([leader, other].map((each) => openTail(t, each, '', as(ADMINISTRATOR))));
  await produce(leader.wire, 't', 0, batchOf(['before']));
  t.is((await ask(`${leader.adminUrl}/drain`, { ...signedIn, body: {} })).status, 200);
  await until(async () => (await produce(other.wire, 't', 0, batchOf(['after']))).errorCode === 0);
  for (const { take } of tails) t.deepEqual(valuesOf(await take(2)), ['before', 'after']);
});

test('a read-only broker browses and follows the archive', async (t) => {
  const { writer, follow } = await setUp(t);
  await writer.store('a');
  const follower = await follow();
  t.deepEqual(valuesOf((await page(follower)).records), ['a']);
  const { take } = await openTail(t, follower);
  await writer.store('b');
  await follower.poll(2);
  t.deepEqual(valuesOf(await take(1)), ['b']);
});
