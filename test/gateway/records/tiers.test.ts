// A consumer cannot tell which tier answers. Each test compares all three with a simple model.
import test, { type ExecutionContext } from 'ava';
import fc from 'fast-check';
import { Produce } from '../../../src/protocol/generated/messages.ts';
import { startTestBroker } from '../../support/broker.ts';
import { produce, readValues } from '../../support/records.ts';
import { batchAt, fetchFrom, listOffset, offsetsIn, partitionsOf } from './support.ts';
import { produceRequest, range, startWithTopic, TIME } from './support.ts';

const SEED = 20_240_607;

async function inEachTier(t: ExecutionContext, { broker, wire }, check: (wire, tier: string) => Promise<void>) {
  await check(wire, 'tail');
  await broker.stop();
  const restarted = await startTestBroker(t, { dataDir: broker.dataDir });
  restarted.logs.length = 0;
  const again = await restarted.connect();
  await check(again, 'local');
  await restarted.offload({ evict: true });
  await check(again, 'archive');
  t.deepEqual(restarted.logs, []);
}

test('byte limits cut at whole batches, and only the first batch of a reply may exceed them', async (t) => {
  const rig = await startWithTopic(t, { partitions: 3 });
  const batch = batchAt([TIME, TIME], {}, 500);
  const size = batch.length;
  for (let round = 0; round < 3; round++) await rig.wire.call(Produce, 9, produceRequest([batch, batch, batch]));
  const cases = [
    // Offsets, the reply's limit and each partition's, then the offsets that come back.
    [[0, 3, 6], 99 * size, 99 * size, [range(0, 6), range(2, 6), []]],
    [[0, 0, 0], 0, 0, [[0, 1], [], []]],
    [[6, 1, 0], -1, -1, [[], [0, 1], []]],
    [[0, 0, 0], 99 * size, size - 1, [[0, 1], [], []]],
    [[0, 2, 5], 99 * size, size, [range(0, 2), range(2, 4), range(4, 6)]],
    [[0, 0, 0], 4 * size, 2 * size, [range(0, 4), range(0, 4), []]],
    [[0, 0, 0], 4 * size + 9, 99 * size, [range(0, 6), [0, 1], []]],
  ] as const;
  await inEachTier(t, rig, async (wire, tier) => {
    // A slow read is left out of a reply, so the cases come after one that has waited for all.
    await Promise.all(range(0, 3).map((partition) => readValues(wire, 't', partition)));
    for (const [offsets, maxBytes, partitionMaxBytes, expected] of cases) {
      const reply = await fetchFrom(wire, offsets, { maxBytes, query: { partitionMaxBytes } });
      t.deepEqual(partitionsOf(reply).map(offsetsIn), expected as never, `${tier}: ${maxBytes}, ${partitionMaxBytes}`);
    }
  });
});

test('a fetch from any offset and a lookup of any time agree with the model', async (t) => {
  const rig = await startWithTopic(t, { partitions: 3, segmentSize: '256KiB' });
  const shape = fc.record({
    partition: fc.nat(2),
    compression: fc.nat(4),
    valueBytes: fc.constantFrom(0, 100, 20_000),
    jitters: fc.array(fc.integer({ min: -150, max: 150 }), { minLength: 1, maxLength: 6 }),
  });
  const logs = range(0, 3).map(() => ({ times: [], batches: [] }));
  for (const [step, each] of fc.sample(shape, { seed: SEED, numRuns: 240 }).entries()) {
    const times = each.jitters.map((jitter) => TIME + 10 * step + jitter);
    const batch = batchAt(times, { compression: each.compression as never }, each.valueBytes);
    const log = logs[each.partition];
    log.batches.push({ offsets: range(log.times.length, log.times.push(...times)), sizeBytes: batch.length });
    await produce(rig.wire, 't', each.partition, batch);
  }

  const queries = fc.tuple(fc.nat(2), fc.nat(), fc.nat(400_000), fc.integer({ min: TIME - 200, max: TIME + 2700 }));
  await inEachTier(t, rig, async (wire, tier) => {
    for (const [partitionIndex, pick, partitionMaxBytes, time] of fc.sample(queries, { seed: SEED, numRuns: 80 })) {
      const { times, batches } = logs[partitionIndex];
      const found = times.findIndex((each) => each >= time);
      t.like(await listOffset(wire, time, { partitionIndex }), { offset: found, timestamp: times[found] ?? -1 }, tier);

      const from = pick % times.length;
      let leftBytes = partitionMaxBytes;
      const ahead = batches.filter(({ offsets }) => offsets.at(-1) >= from);
      const fitting = ahead.filter(({ sizeBytes }, index) => (leftBytes -= sizeBytes) >= 0 || index === 0);
      const [reply] = partitionsOf(await fetchFrom(wire, { [partitionIndex]: from }, { query: { partitionMaxBytes } }));
      const expected = fitting.flatMap(({ offsets }) => offsets);
      const got = offsetsIn(reply);
      // A sealed reply that is half full, checksums included, may end at a block, and a cold seek's ends with its extent.
      const isHalfFull = reply.records.length > 0.49 * partitionMaxBytes;
      const mayStop = got.length > 0 && (tier === 'archive' || (tier === 'local' && isHalfFull));
      const message = `${tier}: ${partitionMaxBytes} bytes from ${from}`;
      t.deepEqual(got, mayStop ? expected.slice(0, got.length) : expected, message);
    }
    for (const [partitionIndex, { times }] of logs.entries()) {
      const timestamp = Math.max(...times);
      t.like(await listOffset(wire, -3, { partitionIndex }), { offset: times.indexOf(timestamp), timestamp }, tier);
      t.is((await listOffset(wire, -1, { partitionIndex })).offset, times.length);
    }
  });
});
