// Clients that take all they can from a broker with default options. With MEMORY_CAP_TLS=1 they all use TLS.
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import https from 'node:https';
import { connect, type Socket } from 'node:net';
import { text } from 'node:stream/consumers';
import { connect as connectTls, createSecureContext } from 'node:tls';
import test, { type ExecutionContext } from 'ava';
import { Connection } from '../../src/client/connection.ts';
import { Compression } from '../../src/protocol/batch.ts';
import { ErrorCode } from '../../src/protocol/errors.ts';
import { Fetch, Metadata } from '../../src/protocol/generated/messages.ts';
import { startVarve } from '../../tools/services/varve.ts';
import { batchAt, range, TIME } from '../gateway/records/support.ts';
import { temporaryFolder } from '../support/broker.ts';
import { testAuthority } from '../support/certificates.ts';
import { frameOf, sized } from '../support/frames.ts';
import { metricsOf, parseMetrics } from '../support/metrics.ts';
import { createTopic, fetchOnce, produce, until } from '../support/records.ts';
import { createCgroup } from './memory-cap/cgroup.ts';

const MIB = 1024 * 1024;
const CAP_BYTES = 1024 * MIB;
/** A TLS connection takes five times the memory. */
const IDLE_COUNT = process.env.MEMORY_CAP_TLS ? 2000 : 10_000;
const megabyte = batchAt([TIME], {}, 1_000_000);
/** Each codec just under the limit, which is taken, and past it. */
const bombs = [Compression.gzip, Compression.snappy, Compression.lz4, Compression.zstd].map((compression) =>
  [63, 70].map((sizeMib) => batchAt([TIME], { compression }, sizeMib * MIB)),
);

async function startCapped(t: ExecutionContext) {
  const cgroup = await createCgroup(CAP_BYTES);
  t.log(cgroup ? 'A cgroup enforces the cap.' : 'No cgroup could be made, so only the resident size is judged.');
  t.teardown(() => cgroup?.remove());
  const authority = process.env.MEMORY_CAP_TLS ? await testAuthority(await temporaryFolder(t)) : undefined;
  const { tlsCert, tlsKey } = authority?.files ?? {};
  // The admin port then has the test authority's certificate too.
  if (authority) https.globalAgent.options.ca = authority.authority.cert;
  const args = authority ? ['--protocol', 'ssl', '--tls-cert', tlsCert!, '--tls-key', tlsKey!] : [];
  const varve = await startVarve({ args, nodeArgs: cgroup?.nodeArgs });
  const sockets: Socket[] = [];
  t.teardown(() => (sockets.forEach((socket) => socket.destroy()), varve.stop('SIGKILL')));
  t.teardown(() => t.passed || t.log(varve.output().slice(-2000)));
  const tls = authority && { secureContext: createSecureContext(authority.client()) };
  const target = { host: '127.0.0.1', port: Number(varve.address.split(':')[1]) };

  /** Sockets that never read. */
  async function openMany(count: number) {
    const opened: Socket[] = [];
    while (opened.length < count) {
      const wave = range(0, Math.min(100, count - opened.length)).map(() =>
        tls ? connectTls({ ...target, ...tls }) : connect(target),
      );
      sockets.push(...wave);
      await Promise.all(
        wave.map((socket) =>
          once(
            socket.on('error', () => {}),
            tls ? 'secureConnect' : 'connect',
          ),
        ),
      );
      opened.push(...wave.map((socket) => socket.pause()));
    }
    return opened;
  }

  async function open() {
    const wire = await Connection.open(varve.address, 'test', undefined, { tls });
    sockets.push(wire.socket);
    return wire;
  }

  async function metrics() {
    if (!authority) return metricsOf(varve);
    const [reply] = await once(https.get(`${varve.adminUrl}/metrics`), 'response');
    return parseMetrics(await text(reply));
  }

  const peakBytes = () => 1024 * Number(/VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${varve.pid}/status`, 'utf8'))![1]);
  return { openMany, open, peakBytes, metrics };
}

/** Writes a megabyte and reads it back, over and over on one connection. Any failure ends it, and the test. */
function keepWorking(wire: Connection) {
  let rounds = 0;
  let isOver = false;
  const working = (async () => {
    for (; !isOver; rounds++) {
      const { errorCode, baseOffset } = await produce(wire, 'good', 0, megabyte);
      if (errorCode || baseOffset !== rounds) throw new Error(`write ${rounds} got ${errorCode} at ${baseOffset}`);
      const { records } = await fetchOnce(wire, 'good', 0, baseOffset);
      if (!records?.subarray(21).equals(megabyte.subarray(21))) throw new Error(`read ${rounds} is wrong`);
      await new Promise((resolve) => setTimeout(resolve, 50));
    }
  })();
  working.catch(() => {});
  return {
    /** Resolves once `holds`, and this many more rounds are done. */
    async goesOn(count: number, holds: () => unknown = () => true) {
      const goal = rounds + count;
      await Promise.race([working, until(async () => rounds >= goal && (await holds()))]);
    },
    stop: () => ((isOver = true), working),
  };
}

test('under a cap of 1 GiB, a good client keeps working among thousands that take all they can', async (t) => {
  const { openMany, open, peakBytes, metrics } = await startCapped(t);
  const notePeak = (after: string) => t.log(`${Math.round(peakBytes() / MIB)} MiB at most after ${after}`);
  const closed = async () => (await metrics())['varve_limit_refusals_total{limit="memory"}'];
  const wire = await open();
  for (const name of ['good', 'bulk', 'bombs']) await createTopic(wire, name, 1, { 'max.message.bytes': 8 * MIB });
  await createTopic(wire, 'wide', 10_000);
  for (let count = 0; count < 200; count++) await produce(wire, 'bulk', 0, megabyte);
  notePeak('filling the ring');
  const client = keepWorking(await open());
  await client.goesOn(10);
  t.teardown(() => client.stop().catch(() => {}));

  const idle = await openMany(IDLE_COUNT);
  await client.goesOn(3, async () => (await metrics()).varve_connections > IDLE_COUNT);
  notePeak('idle connections');

  // Claims of 100 MiB and of 3 MiB. What the broker does not read stays in the kernel, which drops everyone's packets
  // once its sockets hold a gigabyte or so.
  const body = Buffer.alloc(50 * MIB);
  const senders = await openMany(600);
  const halves = [
    [100, 1],
    [100, MIB / 4],
    [3, MIB / 4],
  ];
  senders.forEach((socket, index) => {
    const [claimedMib, sentBytes] = halves[index < 10 ? 0 : index % halves.length];
    socket.write(sized(Buffer.alloc(0), claimedMib * MIB));
    socket.write(index < 10 ? body : body.subarray(0, sentBytes));
  });
  await client.goesOn(5, async () => (await closed()) >= 100);
  notePeak('half-sent requests');

  const topics = [{ topic: 'bulk', partitions: [{ partition: 0, fetchOffset: 0, partitionMaxBytes: 100 * MIB }] }];
  const greedy = [frameOf(Fetch, 12, { maxBytes: 100 * MIB, topics }), frameOf(Metadata, 12, { topics: null })];
  const closedBefore = await closed();
  (await openMany(120)).forEach((socket, index) => {
    socket.write(Buffer.concat(Array(20).fill(greedy[index % 10 === 0 ? 1 : 0])));
  });
  await client.goesOn(5, async () => (await closed()) >= closedBefore + 50);
  notePeak('clients that never read');

  const bombers = bombs.map(async (pair) => {
    const [bomber, codes] = [await open(), [] as number[]];
    for (const bomb of pair) {
      for (let count = 0; count < 3; count++) codes.push((await produce(bomber, 'bombs', 0, bomb)).errorCode);
    }
    return codes;
  });
  const expected = [...Array(3).fill(ErrorCode.NONE), ...Array(3).fill(ErrorCode.MESSAGE_TOO_LARGE)];
  t.deepEqual(await Promise.all(bombers), Array(4).fill(expected));
  await client.goesOn(5);
  await client.stop();
  notePeak('compression bombs');

  t.false(idle.some((socket) => socket.destroyed));
  t.true((await metrics()).varve_connections > IDLE_COUNT);
  t.true(peakBytes() < CAP_BYTES);
});
