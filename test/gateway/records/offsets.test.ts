import test from 'ava';
import { Compression } from '../../../src/protocol/batch.ts';
import { ErrorCode } from '../../../src/protocol/errors.ts';
import { ListOffsets, OffsetForLeaderEpoch } from '../../../src/protocol/generated/messages.ts';
import { produce } from '../../support/records.ts';
import { batchAt, listOffset, range, startWithTopic, TIME } from './support.ts';

const batch = batchAt([TIME, TIME + 9, TIME + 5, TIME + 9], { compression: Compression.gzip });

test('every version finds the ends and the exact record for a time, and nothing past the end', async (t) => {
  const { wire } = await startWithTopic(t);
  await produce(wire, 't', 0, batch);
  for (const version of range(1, 12)) {
    const leaderEpoch = version < 4 ? -1 : 0;
    t.like(await listOffset(wire, -2, { version }), { errorCode: 0, offset: 0, timestamp: -1, leaderEpoch });
    t.like(await listOffset(wire, -1, { version }), { errorCode: 0, offset: 4, timestamp: -1, leaderEpoch });
    t.like(await listOffset(wire, TIME + 5, { version }), { offset: 1, timestamp: TIME + 9, leaderEpoch });
    t.like(await listOffset(wire, TIME + 10, { version }), {
      errorCode: 0,
      offset: -1,
      timestamp: -1,
      leaderEpoch: -1,
    });
  }
  t.deepEqual((await listOffset(wire, -2, { version: 0 })).oldStyleOffsets, [0]);
  t.deepEqual((await listOffset(wire, -1, { version: 0 })).oldStyleOffsets, [4]);
  t.deepEqual((await listOffset(wire, -1, { version: 0, maxNumOffsets: 0 })).oldStyleOffsets, []);
});

test('each special timestamp needs the version that brought it', async (t) => {
  const { wire } = await startWithTopic(t);
  for (const [timestamp, first] of Object.entries({ '-3': 7, '-4': 8, '-5': 9, '-6': 11, '-7': 12 })) {
    for (const version of range(1, 12)) {
      const { errorCode } = await listOffset(wire, Number(timestamp), { version });
      t.is(errorCode, version < first ? ErrorCode.UNSUPPORTED_VERSION : 0);
    }
  }
});

test('the special timestamps follow records into the archive', async (t) => {
  const { broker, wire } = await startWithTopic(t);
  const offsets = () =>
    Promise.all([-1, -2, -3, -4, -5, -6].map(async (form) => (await listOffset(wire, form)).offset));
  t.deepEqual(await offsets(), [0, 0, -1, 0, -1, -1]);
  await produce(wire, 't', 0, batch);
  t.deepEqual(await offsets(), [4, 0, 1, 0, -1, -1]);
  await broker.offload();
  t.deepEqual(await offsets(), [4, 0, 1, 0, 3, 4]);
  await broker.offload({ evict: true });
  await produce(wire, 't', 0, batch);
  t.deepEqual(await offsets(), [8, 0, 1, 4, 3, 4]);
});

test('ListOffsets refuses unknown partitions, a later epoch and a partition that is named twice', async (t) => {
  const { wire } = await startWithTopic(t);
  const unknown = { errorCode: ErrorCode.UNKNOWN_TOPIC_OR_PARTITION, offset: -1 };
  t.like(await listOffset(wire, -1, { name: 'absent' }), unknown);
  t.like(await listOffset(wire, -1, { partitionIndex: 1 }), unknown);
  t.is((await listOffset(wire, -1, { currentLeaderEpoch: 1 })).errorCode, ErrorCode.UNKNOWN_LEADER_EPOCH);
  t.is((await listOffset(wire, -1, { currentLeaderEpoch: -2 })).errorCode, ErrorCode.FENCED_LEADER_EPOCH);
  const topic = { name: 't', partitions: [{ partitionIndex: 0, timestamp: -1 }] };
  const { topics } = await wire.call(ListOffsets, 5, { replicaId: -1, topics: [topic, topic] });
  t.like(topics, [{ partitions: [{ errorCode: ErrorCode.INVALID_REQUEST }] }]);
});

test("OffsetForLeaderEpoch gives the log's end for the present epoch, and nothing for another", async (t) => {
  const { wire } = await startWithTopic(t);
  await produce(wire, 't', 0, batch);
  async function ask(version: number, query: object) {
    const topics = [{ topic: 't', partitions: [{ partition: 0, leaderEpoch: 0, ...query }] }];
    return (await wire.call(OffsetForLeaderEpoch, version, { topics })).topics[0].partitions[0];
  }
  for (const version of range(0, 5)) {
    t.like(await ask(version, {}), { errorCode: 0, leaderEpoch: version < 1 ? -1 : 0, endOffset: 4 });
    for (const leaderEpoch of [-1, 1]) t.like(await ask(version, { leaderEpoch }), { errorCode: 0, endOffset: -1 });
    t.like(await ask(version, { partition: 1 }), { errorCode: ErrorCode.UNKNOWN_TOPIC_OR_PARTITION, endOffset: -1 });
  }
  t.is((await ask(4, { currentLeaderEpoch: 3 })).errorCode, ErrorCode.UNKNOWN_LEADER_EPOCH);
});
