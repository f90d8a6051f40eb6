import test from 'ava';
import { ErrorCode } from '../../src/protocol/errors.ts';
import { Fetch, ListOffsets } from '../../src/protocol/generated/messages.ts';
import { startTestBroker } from '../support/broker.ts';
import { filesIn, flipBit } from '../support/data-files.ts';
import { batchOf, createTopic, fetchOnce, produce, recordsIn } from '../support/records.ts';
import { watchedStore } from '../support/watched-store.ts';

/** Each is a block of its own. */
const valueOf = (name: string) => name.padEnd(200_000, '.');
const namesIn = (records) => recordsIn(records).map(({ value }) => value.split('.', 1)[0]);

async function setUp(t, partitionCount: number) {
  const gets = { count: 0 };
  const openStore = watchedStore((name, run) => (name === 'get' && gets.count++, run()));
  const broker = await startTestBroker(t, {}, { openStore });
  const wire = await broker.connect();
  await createTopic(wire, 't', partitionCount);
  const send = (partition, name, timestamp?) => produce(wire, 't', partition, batchOf([valueOf(name)], {}, timestamp));
  async function evict() {
    await broker.offload({ evict: true });
    gets.count = 0;
  }
  return { broker, wire, gets, send, evict };
}

test('a cold seek takes two requests by offset and three by time, also at the end of a segment', async (t) => {
  const { wire, gets, send, evict } = await setUp(t, 1);
  for (let offset = 0; offset < 16; offset++) {
    await send(0, String(offset), offset);
    if (offset % 8 === 7) await evict();
  }
  for (const offset of [0, 3, 7]) {
    await evict();
    t.is(namesIn((await fetchOnce(wire, 't', 0, offset)).records)[0], String(offset));
    t.is(gets.count, 2);
    await evict();
    const topics = [{ name: 't', partitions: [{ partitionIndex: 0, timestamp: offset }] }];
    t.like((await wire.call(ListOffsets, 5, { replicaId: -1, topics })).topics[0].partitions[0], { offset });
    t.is(namesIn((await fetchOnce(wire, 't', 0, offset)).records)[0], String(offset));
    t.true(gets.count <= 3);
  }
});

test('small extents that lie side by side come with their indexes, and share requests', async (t) => {
  const { wire, gets, send, evict } = await setUp(t, 5);
  const partitions = [0, 1, 2, 3, 4].map((partition) => ({ partition, fetchOffset: 0, partitionMaxBytes: 1 << 20 }));
  for (const { partition } of partitions) for (const name of 'abc') await send(partition, name + partition);
  await evict();
  const reply = await wire.call(Fetch, 12, { maxWaitMs: 30_000, minBytes: 1, topics: [{ topic: 't', partitions }] });
  t.deepEqual(
    reply.responses[0].partitions.map(({ records }) => namesIn(records).join()),
    partitions.map(({ partition }) => `a${partition},b${partition},c${partition}`),
  );
  t.true(gets.count <= 2);
});

test('a damaged block of a small extent leaves the blocks on both sides readable', async (t) => {
  const { broker, wire, send, evict } = await setUp(t, 1);
  for (const name of ['before', 'flipped', 'after']) await send(0, name);
  await evict();
  flipBit(filesIn(`${broker.dataDir}/archive`, 'segments')[0], 'flipped');
  t.deepEqual(namesIn((await fetchOnce(wire, 't', 0, 0)).records), ['before']);
  t.like(await fetchOnce(wire, 't', 0, 1), { errorCode: ErrorCode.CORRUPT_MESSAGE });
  t.deepEqual(namesIn((await fetchOnce(wire, 't', 0, 2)).records), ['after']);
});
