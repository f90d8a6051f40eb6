import { connect } from 'node:net';
import test, { type ExecutionContext } from 'ava';
import fc from 'fast-check';
import { indentJson } from '../../../src/admin/records/indent-json.ts';
import { show } from '../../../src/admin/records/show.ts';
import { Compression } from '../../../src/protocol/batch.ts';
import { buildBatch } from '../../../src/protocol/build-batch.ts';
import { DeleteRecords } from '../../../src/protocol/generated/messages.ts';
import { VarveError } from '../../../src/system/errors.ts';
import { Transactor } from '../../gateway/transactions/support.ts';
import { startRig } from '../../offload/rewrite/support.ts';
import { startTestBroker } from '../../support/broker.ts';
import { filesIn, flipBit } from '../../support/data-files.ts';
import { FakeClock } from '../../support/fake-clock.ts';
import { batchOf, createTopic, produce, until } from '../../support/records.ts';
import { watchedStore } from '../../support/watched-store.ts';
import { adminPorts, get, page, valuesOf, walk } from './support.ts';

const MIB = 2 ** 20;
const numbers = (from: number, to: number) => Array.from({ length: to - from }, (_, at) => String(from + at));

async function start(t: ExecutionContext, ports = {}) {
  const broker = await startTestBroker(t, {}, ports);
  const wire = await broker.connect();
  await createTopic(wire, 't', 2, { 'max.message.bytes': 40 * MIB });
  const send = async (batch: Buffer) => t.is((await produce(wire, 't', 0, batch)).errorCode, 0);
  return { ...broker, wire, send };
}

test('bytes are told apart as JSON, text and binary, and cut between characters', (t) => {
  const kindOf = (bytes: string | number[]) => show(Buffer.from(bytes as string), 100).kind;
  t.deepEqual([' {"a":1}', '[]'].map(kindOf), ['json', 'json']);
  for (const text of ['', '12', '{"a":', '<script>', 'zoë\t\r\n', '\x1b[1mbold']) t.is(kindOf(text), 'text', text);
  for (const bytes of [[0, 0, 0, 5], [0xff], [0xc3], [0xed, 0xa0, 0x80]]) t.is(kindOf(bytes), 'binary');
  t.is(show(Buffer.from('{"id":12345678901234567890.10}'), 100).text, '{"id":12345678901234567890.10}');
  t.deepEqual(show(Buffer.from('["🌊🌊"]'), 8), { kind: 'json', text: '["🌊', sizeBytes: 12, isCut: true });
  t.deepEqual(show(Buffer.from([97, 98, 0xff]), 2), { kind: 'binary', text: '6162', sizeBytes: 3, isCut: true });
});

test('JSON is laid out without being parsed, even if it is cut or deep', (t) => {
  const laysOut = (value: unknown) => indentJson(JSON.stringify(value, null, '\t')) === JSON.stringify(value, null, 2);
  fc.assert(fc.property(fc.jsonValue({ maxDepth: 5 }), laysOut), { seed: 1, numRuns: 200 });
  const nested = '['.repeat(100_000) + ']'.repeat(100_000);
  t.is(indentJson(nested).split('\n').length, 20_000);
  t.true(indentJson(nested).replace(/\s/g, '') === nested);
  t.is(indentJson('{"a":12345678901234567890,"b":"x, {y'), '{\n  "a": 12345678901234567890,\n  "b": "x, {y');
  t.true(indentJson('['.repeat(10_000)).length < 400_000);
});

test('pages start at an offset, a time or either end, in every codec and tier', async (t) => {
  const broker = await start(t);
  t.like(await page(broker), { records: [], startOffset: 0, endOffset: 0, previous: null, next: null });
  for (const compression of Object.values(Compression)) {
    const values = numbers(compression * 10, compression * 10 + 10);
    const records = values.map((text) => ({ value: Buffer.from(text), timestamp: 1000 * Number(text) }));
    await broker.send(buildBatch(records, { compression }));
    if (compression < 4) await broker.offload({ evict: compression < 2 });
  }
  const holds = async (query: string, from: number, to: number, previous: number | null, next: number | null) => {
    const reply = await page(broker, query);
    t.deepEqual([valuesOf(reply.records), reply.previous, reply.next], [numbers(from, to), previous, next], query);
  };
  await holds('limit=3', 47, 50, 47, null);
  await holds('from=earliest&limit=12', 0, 12, null, 12);
  await holds('from=18&limit=25', 18, 43, 18, 43);
  await holds('before=23&limit=15', 8, 23, 8, 23);
  await holds('before=4', 0, 4, null, 4);
  await holds('time=14500&limit=2', 15, 17, 15, 17);
  await holds('time=1970-01-01T01:00:44%2B01:00', 44, 50, 44, null);
  await holds('time=99000', 50, 50, 50, null);
  await holds('from=999', 50, 50, 50, null);
  const topics = [{ name: 't', partitions: [{ partitionIndex: 0, offset: 13 }] }];
  await broker.wire.call(DeleteRecords, 2, { topics, timeoutMs: 10_000 });
  await holds('from=2&limit=2', 13, 15, null, 15);
  await holds('time=0&limit=2', 13, 15, null, 15);
  await holds('before=16', 13, 16, null, 16);

  // The same thread inflates a batch of 60 MiB, and the reply stays small.
  const value = Buffer.alloc(60 * MIB, 'a');
  await broker.send(buildBatch([{ value, timestamp: 1 }], { compression: Compression.zstd }));
  const [huge] = (await page(broker, 'limit=1')).records;
  t.like(huge, { isCut: true, value: { kind: 'text', sizeBytes: 60 * MIB, text: 'a'.repeat(8192) } });
});

test('aborted records, markers and open transactions stay out, before and after an offload', async (t) => {
  const broker = await start(t);
  const [one, other] = [await Transactor.start(broker.wire), await Transactor.start(broker.wire, 'KIP-890', 'y')];
  for (const round of ['a', 'b', 'c']) {
    for (let count = 0; count < 5; count++) await other.send('aborted');
    await one.send(round);
    await other.send('aborted');
    await one.end(true);
    await other.end(false);
  }
  await one.send('open');
  await broker.send(batchOf(['behind the open one']));
  for (const evict of [false, true]) {
    if (evict) await broker.offload({ evict });
    t.deepEqual(valuesOf(await walk(broker, 'forwards', 'limit=1')), ['a', 'b', 'c']);
    t.deepEqual(valuesOf(await walk(broker, 'backwards', 'limit=2')), ['a', 'b', 'c']);
    t.like(await page(broker), { endOffset: 27 });
    for (const offset of [0, 7, 27]) t.is((await get(broker, `record?offset=${offset}`)).status, 404);
  }
});

test('cursors cross what compaction has dropped', async (t) => {
  const rig = await startRig(t, { 'cleanup.policy': 'compact', 'min.cleanable.dirty.ratio': 0 });
  await rig.send(['first=1']);
  for (let batch = 0; batch < 5; batch++) await rig.send(numbers(0, 2000).map((text) => `busy=${text}`));
  await rig.send(['last=3', 'gone']);
  await rig.settle(true);
  for (const direction of ['forwards', 'backwards'] as const) {
    const records = await walk(rig.broker, direction, 'limit=1');
    t.deepEqual(
      records.map(({ offset }) => offset),
      [0, 10_000, 10_001, 10_002],
    );
  }
  t.deepEqual(valuesOf((await page(rig.broker, 'limit=4')).records), ['1', '1999', '3', undefined]);
  t.regex((await get(rig.broker, 'record?offset=5')).message, /compacted/);
});

test('a page ends at its bytes or its time, and its cursors lose nothing', async (t) => {
  const clock = new FakeClock();
  const { seen, network } = adminPorts();
  const broker = await start(t, { clock, network });
  const sizeOf = (index: number) => (index % 50 === 7 ? 400_000 : 9000);
  for (const text of numbers(0, 150)) await broker.send(batchOf([text.padEnd(sizeOf(Number(text)))]));
  const check = async (most: number) => {
    for (const query of ['limit=500', 'limit=500&from=0']) t.true((await page(broker, query)).records.length <= most);
    for (const direction of ['forwards', 'backwards'] as const) {
      const values = valuesOf(await walk(broker, direction, 'limit=500'));
      t.deepEqual(
        values.map((text) => text.trim()),
        numbers(0, 150),
      );
    }
  };
  await check(64);
  const { log } = seen.kafka.services;
  const abortedWithin = log.abortedWithin.bind(log);
  log.abortedWithin = (...span) => (clock.advance(1000), abortedWithin(...span));
  t.true((await page(broker, 'limit=500&from=0')).records.length < 30);
});

test('long parts are cut in a page, longer by themselves, and whole as bytes', async (t) => {
  const broker = await start(t);
  const [key, value] = [Buffer.alloc(2000, 'k'), Buffer.alloc(MIB + 5, 0xfe)];
  const headers = numbers(0, 30).map((key) => ({ key, value: key === '1' ? null : Buffer.alloc(300, key) }));
  await broker.send(buildBatch([{ key, value, headers, timestamp: 5 }, { timestamp: 6 }]));
  const [listed, empty] = (await page(broker)).records;
  t.like(listed, { timestamp: 5, isCut: true, headerCount: 30, key: { text: 'k'.repeat(1024), sizeBytes: 2000 } });
  t.like(listed.headers, { length: 20, 0: { key: { text: '0' }, value: { isCut: true } }, 1: { value: null } });
  t.like(empty, { offset: 1, key: null, value: null, headers: [], isCut: false });
  const alone = await get(broker, 'record?offset=0');
  t.like(alone, { key: { isCut: false }, value: { kind: 'binary', isCut: true }, headers: { length: 30 } });
  t.is(alone.value.text.length, 2 * MIB);
  for (const [part, bytes] of Object.entries({ key, value, 29: headers[29].value })) {
    const response = await fetch(`${broker.adminUrl}/topics/t/record/bytes?offset=0&part=${part}`);
    t.is(response.headers.get('content-type'), 'application/octet-stream');
    t.true(bytes.equals(Buffer.from(await response.arrayBuffer())));
  }
  t.regex((await get(broker, 'record/bytes?offset=1')).message, /no record with a value/);
});

test('replies that nobody reads are bounded, and their room comes back', async (t) => {
  const { seen, network } = adminPorts();
  const broker = await start(t, { network });
  await broker.send(batchOf(['v'.repeat(200_000)]));
  const release = seen.records.hold(90 * MIB);
  const socket = connect(Number(new URL(broker.adminUrl).port), '127.0.0.1').on('error', () => {});
  t.teardown(() => socket.destroy());
  await broker.send(batchOf(['v'.repeat(5.9 * MIB)]));
  socket.write('GET /topics/t/record/bytes?offset=1 HTTP/1.1\r\nHost: localhost\r\n\r\n'.repeat(16));
  await until(async () => (await get(broker, 'record?offset=0')).status === 503);
  socket.destroy();
  await until(async () => (await get(broker, 'record?offset=0')).status === 200);
  release();
  await until(() =>
    Promise.resolve(96 * MIB)
      .then((all) => (seen.records.hold(all)(), true))
      .catch(() => false),
  );
});

test('bad queries, an absent archive and damage each get their own answer', async (t) => {
  const clock = new FakeClock();
  const bucket = { isAway: false };
  const openStore = watchedStore((method, run) => {
    if (!bucket.isAway || method !== 'get') return run();
    clock.advance(10_000);
    return Promise.reject(new VarveError('unavailable', 'The bucket is away.'));
  });
  const broker = await start(t, { clock, openStore });
  const bad = ['limit=0', 'limit=501', 'from=-1', 'from=1&before=2', 'time=noon', 'time=2026-05-01T12:00:00', 'form=1'];
  for (const query of [...bad, 'partition=1&partition=1']) t.is((await get(broker, `records?${query}`)).status, 400);
  t.like(await get(broker, 'records?partition=2'), { status: 404, error: 'missing' });
  t.regex((await get(broker, 'tail')).message, /WebSocket/);
  await broker.send(batchOf(['a'.repeat(5000)]));
  await broker.offload({ evict: true });
  for (const path of filesIn(`${broker.dataDir}/archive`, 'segments')) flipBit(path, 1000);
  t.like(await get(broker, 'records'), { status: 500, error: 'damaged' });
  await broker.offload({ evict: true });
  bucket.isAway = true;
  t.like(await get(broker, 'records'), { status: 503, error: 'unavailable' });
});
