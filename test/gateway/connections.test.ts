import { once } from 'node:events';
import { connect } from 'node:net';
import test from 'ava';
import fc from 'fast-check';
import * as api from '../../src/protocol/generated/messages.ts';
import { frameOf, sized } from '../support/frames.ts';
import { batchOf, produce, readValues, until } from '../support/records.ts';
import { batchAt, edited, listOffset, produceRequest, range, startWithTopic, TIME } from './records/support.ts';

const WARN = 40;

async function openSocket(t, { address }) {
  const socket = connect({ host: '127.0.0.1', port: Number(address.split(':')[1]), noDelay: true });
  t.teardown(() => socket.destroy());
  await once(socket, 'connect');
  const closed = new Promise((resolve) => socket.on('error', () => {}).on('close', resolve));
  return { socket, closed };
}

const write = frameOf(api.Produce, 9, produceRequest([batchOf(['a'])]));
const fetchRequest = (partitionMaxBytes: number) => ({
  topics: [{ topic: 't', partitions: [{ partition: 0, fetchOffset: 0, partitionMaxBytes }] }],
});

test('a bad frame closes only its own connection, after the replies that are owed, with one log line', async (t) => {
  const { broker, wire } = await startWithTopic(t);
  const frames = {
    'a cut request': sized(write.subarray(4, 30)),
    'an empty frame': sized(Buffer.alloc(0)),
    'an unknown API': Buffer.from(write).fill(0x7f, 4, 6),
    'a negative API': Buffer.from(write).fill(0xff, 4, 6),
    'an unsupported version': Buffer.from(write).fill(99, 7, 8),
    'an oversized frame': sized(Buffer.alloc(0), 100 * 1024 * 1024 + 1),
    'a negative size': sized(Buffer.alloc(0), -1),
    HTTP: Buffer.from('GET / HTTP/1.1\r\n\r\n'),
  };
  for (const [index, [kind, frame]] of Object.entries(frames).entries()) {
    const { socket, closed } = await openSocket(t, broker);
    socket.resume().write(Buffer.concat([write, frame, frame, write]));
    await closed;
    t.true(socket.bytesRead > 0, kind);
    t.is((await listOffset(wire, -1)).offset, index + 1, kind);
    const levels = broker.logs.splice(0).map(({ level }) => level);
    t.deepEqual(levels, [WARN], kind);
  }
});

test('requests may be split at any byte, while other connections are read', async (t) => {
  const { broker, wire } = await startWithTopic(t);
  const { socket } = await openSocket(t, broker);
  const bytes = Buffer.concat([write, frameOf(api.ApiVersions, 0, {}), write]);
  socket.resume();
  for (const at of range(1, bytes.length)) {
    socket.write(bytes.subarray(0, at));
    await listOffset(wire, -1);
    socket.write(bytes.subarray(at));
  }
  const count = 2 * (bytes.length - 1);
  await until(async () => (await listOffset(wire, -1)).offset === count);
  t.deepEqual(await readValues(wire, 't'), Array(count).fill('a'));
  t.deepEqual(broker.logs, []);
});

test('a frame of 40 MB is taken whole, and its batch comes back past the limit of a reply', async (t) => {
  const { wire } = await startWithTopic(t, { configs: { 'max.message.bytes': 50_000_000 } });
  const replies = [batchAt([TIME], {}, 40_000_000), batchOf(['next'])].map((batch) => produce(wire, 't', 0, batch));
  t.like(await Promise.all(replies), [{ baseOffset: 0 }, { baseOffset: 1 }]);
  const sizes = (await readValues(wire, 't')).map(({ length }) => length);
  t.deepEqual(sizes, [40_000_000, 4]);
});

test('a client that never reads has no more requests started than its socket holds replies', async (t) => {
  const { broker, wire } = await startWithTopic(t, { partitions: 2 });
  await produce(wire, 't', 0, batchAt([TIME], {}, 1_000_000));
  const { socket } = await openSocket(t, broker);
  // Each write shows that the fetch of 1 MB before it has been answered.
  const marker = produceRequest([], { acks: 0 });
  marker.topicData[0].partitionData.push({ index: 1, records: batchOf(['a']) });
  const pair = Buffer.concat([frameOf(api.Fetch, 12, fetchRequest(1)), frameOf(api.Produce, 9, marker)]);
  socket.write(Buffer.concat(Array(150).fill(pair)));
  const answered = async () => (await listOffset(wire, -1, { partitionIndex: 1 })).offset;
  await until(answered);
  for (let turn = 0; turn < 300; turn++) await answered();
  t.true((await answered()) < 50);
  socket.resume();
  await until(async () => (await answered()) === 150);
});

const edits = fc.array(fc.tuple(fc.nat(), fc.oneof(fc.nat(255), fc.constantFrom(0, 1, 0x7f, 0x80, 0xff))), {
  minLength: 1,
  maxLength: 4,
});

function damage(bytes: Buffer, changes: [number, number][], from: number) {
  for (const [at, value] of changes) bytes[from + (at % (bytes.length - from))] = value;
  return bytes;
}

test('fuzzed frames cause no internal error', async (t) => {
  const { broker, wire, topicId } = await startWithTopic(t);
  const topics = [{ name: 't', topic: 't', partitions: [{ timestamp: TIME }] }];
  const frames = [
    ...[3, 9, 13].map((version) => frameOf(api.Produce, version, produceRequest([batchOf(['a'])], { topicId }))),
    ...[0, 4, 11, 12].map((version) => frameOf(api.Fetch, version, { ...fetchRequest(99), sessionEpoch: 0 })),
    ...[0, 5, 11].map((version) => frameOf(api.ListOffsets, version, { topics })),
    frameOf(api.OffsetForLeaderEpoch, 4, { topics }),
    frameOf(api.InitProducerId, 4, { transactionalId: null }),
    frameOf(api.Metadata, 12, { topics }),
  ];
  for (const [frame, changes] of fc.sample(fc.tuple(fc.constantFrom(...frames), edits), { seed: 1, numRuns: 800 })) {
    const { socket, closed } = await openSocket(t, broker);
    socket.resume().end(damage(Buffer.from(frame), changes, 4));
    await closed;
  }
  t.is((await produce(wire, 't', 0, batchOf(['a']))).errorCode, 0);
  const errors = broker.logs.filter(({ level }) => level > WARN);
  t.deepEqual(errors, []);
});

test('fuzzed batches with a right CRC are refused, or else can be archived and read', async (t) => {
  const { broker, wire } = await startWithTopic(t);
  const replies = fc.sample(fc.tuple(fc.nat(4), edits), { seed: 2, numRuns: 3000 }).map(([compression, changes]) => {
    const options = { compression: compression as never, producerEpoch: 0, baseSequence: 0 };
    const batch = edited((bytes) => damage(bytes, changes, 21), batchOf(['a', 'b'], options));
    return produce(wire, 't', 0, batch);
  });
  const accepted = (await Promise.all(replies)).filter(({ errorCode }) => errorCode === 0).length;
  await broker.offload({ evict: true });
  t.true(accepted > 0 && accepted < 3000);
  t.is((await readValues(wire, 't')).length, (await listOffset(wire, -1)).offset);
  t.deepEqual(broker.logs, []);
});
