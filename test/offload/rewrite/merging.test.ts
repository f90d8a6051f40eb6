import { rmSync, truncateSync } from 'node:fs';
import test from 'ava';
import { systemDisk } from '../../../src/system/disk.ts';
import { VarveError } from '../../../src/system/errors.ts';
import { filesIn, flipBit } from '../../support/data-files.ts';
import { readValues } from '../../support/records.ts';
import { HOUR_MS, MINUTE_MS, numbered, startMerging } from './merge-support.ts';

const sum = (numbers) => numbers.reduce((total, each) => total + each, 0);

async function sealRounds(rig, count, partitions = 1, request = {}) {
  for (let round = 0; round < count; round++) {
    await rig.seal(
      't',
      numbered(partitions, (partition) => `value ${round} of ${partition}`),
      request,
    );
  }
}

test('one partition of 1,000 replays in one request of its own bytes, and merging read each source once', async (t) => {
  const rig = await startMerging(t, { limits: { maxRuns: 6 } });
  await rig.create('t', 1000);
  await sealRounds(rig, 6, 1000, { evict: true });
  const sourceBytes = sum((await rig.extents('t')).map(({ sizeBytes }) => sizeBytes));
  await rig.elapse();
  const reads = rig.takeReads();
  t.deepEqual([reads.length, sum(reads)], [12, sourceBytes], 'one read of each source for each page of extents');
  t.is(rig.objects().length, 1);
  t.deepEqual(filesIn(rig.broker.dataDir, 'segments'), [], 'evicted data does not come back to the disk');

  // The second page of extents starts within this partition.
  const values = await readValues(rig.wire, 't', 682);
  t.deepEqual(
    values,
    numbered(6, (round) => `value ${round} of 682`),
  );
  const extents = await rig.extents('t');
  t.is(extents.length, 1000);
  t.deepEqual(rig.takeReads(), [extents[682].sizeBytes]);
  t.deepEqual(rig.errors(), []);
});

test('local sources are read from the disk, and what replaces them is evicted before newer segments', async (t) => {
  const rig = await startMerging(t);
  await rig.create('t');
  await sealRounds(rig, 4);
  rig.clock.skip(1);
  await rig.seal('t', ['newer']);
  await rig.elapse();
  t.deepEqual(rig.takeReads(), []);
  const tiers = async () => (await rig.extents('t')).map(({ tier }) => tier);
  t.deepEqual(await tiers(), ['both', 'both']);
  await rig.broker.offload({ evict: true, keepBytes: 400 });
  t.deepEqual(await tiers(), ['archive', 'both']);
});

test('a trickle leaves few objects, across restarts and restores, and no byte is written again more than four times', async (t) => {
  const rig = await startMerging(t, { limits: { maxRuns: 2 } });
  const topicId = await rig.create('t');
  for (let round = 0; round < 32; round++) {
    await rig.seal('t', [`${round}`]);
    if (round === 7) await rig.restart();
    if (round === 13) await rig.restore();
    if (round % 2 === 1) await rig.elapse();
  }
  await rig.elapse(1000 * 24 * HOUR_MS);
  t.deepEqual(await rig.ranges('t'), ['0:0-16', '0:16-32']);
  t.is(rig.objects().length, 2);
  t.deepEqual(
    numbered(32, (offset) => rig.timesRewritten(topicId, 0, offset)),
    Array(32).fill(4),
  );
  t.deepEqual(await readValues(rig.wire, 't'), numbered(32));
});

test('fewer segments are merged once the oldest has waited ten minutes', async (t) => {
  const rig = await startMerging(t, { limits: { maxRuns: 32 } });
  await rig.create('t');
  await sealRounds(rig, 5);
  await rig.elapse(8 * MINUTE_MS);
  t.is(rig.objects().length, 5);
  await rig.elapse(2 * MINUTE_MS);
  t.deepEqual(await rig.ranges('t'), ['0:0-5']);
});

test('segments of large extents are left alone, and a large extent among small ones moves once', async (t) => {
  const rig = await startMerging(t, { limits: { largeBytes: 4096 } });
  await rig.create('bulk', 2);
  for (let round = 0; round < 4; round++) await rig.seal('bulk', ['x'.repeat(5000), 'y'.repeat(3000)]);
  await rig.elapse(48 * HOUR_MS);
  t.deepEqual(rig.rewrites, []);

  const topicId = await rig.create('t', 10);
  for (let round = 0; round < 4; round++) await rig.seal('t', ['z'.repeat(5000), ...numbered(9)]);
  await rig.elapse();
  t.deepEqual(
    [0, 1].map((partition) => rig.timesRewritten(topicId, partition, 0)),
    [0, 1],
  );
  for (let day = 0; day < 3; day++) await rig.elapse(24 * HOUR_MS);
  t.deepEqual(
    [0, 1].map((partition) => rig.timesRewritten(topicId, partition, 0)),
    [1, 1],
  );
  t.deepEqual((await rig.ranges('t')).slice(0, 5), ['0:0-1', '0:1-2', '0:2-3', '0:3-4', '1:0-4']);
});

test('records of different ages stay apart, so that the older expire in time', async (t) => {
  const rig = await startMerging(t);
  await rig.create('t', 1, { 'retention.ms': 4 * HOUR_MS });
  await sealRounds(rig, 2);
  await rig.elapse(2 * HOUR_MS);
  await sealRounds(rig, 2);
  await rig.elapse();
  t.deepEqual(await rig.ranges('t'), ['0:0-2', '0:2-4']);
  await rig.elapse(2 * HOUR_MS);
  t.deepEqual(await rig.ranges('t'), ['0:2-4']);
});

const FAULTS = {
  'a flipped bit': [(path) => flipBit(path, 'value 1 of 1'), ['0:0-4', '1:0-1', '1:1-2', '1:2-4']],
  'an object cut short': [(path) => truncateSync(path, 100), ['0:0-4', '1:0-1', '1:1-2', '1:2-4']],
  'a missing object': [rmSync, ['0:0-1', '0:1-2', '0:2-4', '1:0-1', '1:1-2', '1:2-4']],
};

for (const [fault, [spoil, ranges]] of Object.entries(FAULTS)) {
  test(`after ${fault} the extent stays where it is and is logged, and the others are merged`, async (t) => {
    const rig = await startMerging(t);
    await rig.create('t', 2);
    await sealRounds(rig, 4, 2, { evict: true });
    const { key } = (await rig.extents('t'))[1];
    spoil(rig.objects()[1]);
    await rig.elapse();
    await rig.elapse(4 * MINUTE_MS);
    t.deepEqual(await rig.ranges('t'), ranges);
    t.is(rig.errors().length, 1);
    t.regex(rig.errors()[0].msg, new RegExp(`^Offsets 1 to 1 of t-. cannot be read, so they stay in ${key}`));

    await rig.elapse(12 * HOUR_MS);
    rig.takeReads();
    await rig.elapse(30 * MINUTE_MS);
    t.deepEqual(rig.takeReads(), [], 'it rests');
    await t.throwsAsync(readValues(rig.wire, 't', 1), { message: 'CORRUPT_MESSAGE at offset 1' });
    t.deepEqual(await readValues(rig.wire, 't', 1, 2), ['value 2 of 1', 'value 3 of 1']);
  });
}

test('while uploads fail nothing is replaced, logged or written again', async (t) => {
  const rig = await startMerging(t);
  await rig.create('t');
  await sealRounds(rig, 4, 1, { evict: true });
  const files = new Set();
  rig.beforeCall = (method, [, path]) => {
    if (method !== 'putFile') return;
    files.add(path);
    throw new VarveError('unavailable', 'The bucket is away.');
  };
  for (let minute = 0; minute < 10; minute++) await rig.elapse();
  t.is((await rig.ranges('t')).length, 4);
  t.true(rig.calls.filter(({ method, args }) => method === 'putFile' && files.has(args[1])).length <= 6);
  t.is(files.size, 1);

  rig.beforeCall = () => {};
  await rig.elapse(5 * MINUTE_MS);
  t.deepEqual(await rig.ranges('t'), ['0:0-4']);
  t.is(rig.takeReads().length, 4);
  t.deepEqual(rig.errors(), []);
});

test('merging waits for room on the disk', async (t) => {
  let freeBytes = 2 ** 40;
  const disk = { ...systemDisk, space: async () => ({ freeBytes, totalBytes: 2 ** 40 }) };
  const rig = await startMerging(t, { ports: { disk } });
  await rig.create('t');
  await sealRounds(rig, 4);
  freeBytes = 40 * 2 ** 20;
  await rig.elapse();
  t.deepEqual(rig.rewrites, []);
  freeBytes = 2 ** 40;
  await rig.elapse();
  t.deepEqual(await rig.ranges('t'), ['0:0-4']);
});

test('a stop does not wait for a merge whose reads hang', async (t) => {
  const rig = await startMerging(t);
  await rig.create('t');
  await sealRounds(rig, 4, 1, { evict: true });
  await new Promise((resolve) => {
    rig.beforeCall = (method) => method === 'get' && new Promise(resolve);
    rig.clock.advance(MINUTE_MS);
  });
  rig.beforeCall = () => {};
  await rig.restart();
  await rig.elapse();
  t.deepEqual(await rig.ranges('t'), ['0:0-4']);
});
