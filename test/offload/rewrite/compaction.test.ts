import { statSync } from 'node:fs';
import { join } from 'node:path';
import test from 'ava';
import fc from 'fast-check';
import { OffsetCommit, OffsetFetch } from '../../../src/protocol/generated/messages.ts';
import { filesIn, flipBit } from '../../support/data-files.ts';
import { archivedChanges } from '../../support/manifests.ts';
import { fetchOnce, recordsIn, until } from '../../support/records.ts';
import { ROUND_MS, startRig } from './support.ts';

const HOUR_MS = 3_600_000;
const EAGER = { 'cleanup.policy': 'compact', 'min.cleanable.dirty.ratio': 0 };

const record = fc.tuple(fc.nat(12), fc.option(fc.oneof(fc.nat(10), fc.nat(90_000)), { freq: 6 }));
const write = fc.record({
  partition: fc.nat(1),
  compression: fc.nat(4),
  records: fc.array(record, { minLength: 1, maxLength: 6 }),
});
const step = fc.oneof(
  { arbitrary: write, weight: 8 },
  fc.constantFrom('seal', 'settle', 'evict', 'restart'),
  fc.constant('seal'),
);

test('exactly the newest record of each key stays, at its offset, in any tier and with any memory', async (t) => {
  const steps = fc.array(step, { minLength: 10, maxLength: 40, size: 'max' });
  const sizes = fc.record({ maxKeys: fc.constantFrom(2, 1000), segmentSize: fc.constantFrom(4096, 1 << 26) });
  const property = fc.asyncProperty(steps, sizes, fc.nat(), async (list, { maxKeys, segmentSize }, pick) => {
    const rig = await startRig(t, EAGER, { partitions: 2, options: { segmentSize }, ports: { maxKeys } });
    const newest = [new Map(), new Map()];
    for (const each of list) {
      if (each === 'seal') await rig.broker.offload();
      else if (each === 'restart') await rig.restart();
      else if (typeof each === 'string') await rig.settle(each === 'evict');
      else {
        const texts = each.records.map(([key, size]) => (size === null ? `k${key}` : `k${key}=${'v'.repeat(size)}`));
        const baseOffset = await rig.send(texts, each.partition, { compression: each.compression });
        each.records.forEach(([key], i) => newest[each.partition].set(key, [baseOffset + i, texts[i]]));
      }
    }
    await rig.settle(true);
    for (const [partition, keys] of newest.entries()) {
      const kept = [...keys.values()].sort(([a], [b]) => a - b);
      const from = pick % ((kept.at(-1)?.[0] ?? 0) + 1);
      const expected = (start) => kept.filter(([offset]) => offset >= start).map((each) => each.join(':'));
      t.deepEqual(await rig.read(partition, 0), expected(0));
      t.deepEqual(await rig.read(partition, from, 0), expected(from));
    }
    await rig.broker.stop();
    t.deepEqual(
      rig.broker.logs.filter(({ level }) => level >= 50),
      [],
    );
  });
  await fc.assert(property, { seed: 5, numRuns: 10 });
});

test('a tombstone stays for delete.retention.ms after the pass that saw it, and consumers step over its place', async (t) => {
  const rig = await startRig(t, { ...EAGER, 'delete.retention.ms': HOUR_MS });
  await rig.send(['a=1', 'b=1']);
  await rig.send(['b']);
  rig.clock.advance(2 * HOUR_MS);
  await rig.settle();
  t.deepEqual(await rig.read(), ['0:a=1', '2:b']);
  await rig.restart();
  rig.clock.advance(HOUR_MS / 2);
  await rig.settle();
  t.deepEqual(await rig.read(), ['0:a=1', '2:b']);
  rig.clock.advance(HOUR_MS / 2);
  await rig.settle();
  t.deepEqual(await rig.read(), ['0:a=1']);
  t.deepEqual(await rig.read(0, 1), []);
  t.is(await rig.send(['c=1']), 3);
});

test('records younger than min.compaction.lag.ms neither go nor replace others', async (t) => {
  const rig = await startRig(t, { ...EAGER, 'min.compaction.lag.ms': HOUR_MS });
  await rig.send(['a=1', 'a=2']);
  await rig.settle();
  t.is((await rig.read()).length, 2);
  rig.clock.advance(HOUR_MS);
  await rig.send(['a=3', 'a=4']);
  await rig.settle();
  t.deepEqual(await rig.read(), ['1:a=2', '2:a=3', '3:a=4']);
});

test('a little dirt waits for the ratio, or for max.compaction.lag.ms', async (t) => {
  const rig = await startRig(t, { 'cleanup.policy': 'compact', 'max.compaction.lag.ms': HOUR_MS });
  await rig.send([`big=${'x'.repeat(5000)}`, 'a=1']);
  await rig.settle();
  await rig.send(['a=2']);
  await rig.settle();
  t.deepEqual(await rig.read(0, 1), ['1:a=1', '2:a=2']);
  rig.clock.advance(HOUR_MS);
  await rig.settle();
  t.deepEqual(await rig.read(0, 1), ['2:a=2']);
  t.is(rig.counts.rewrites, 2);
});

test('a rewrite is archived like a seal, and a time lookup follows it', async (t) => {
  const rig = await startRig(t, EAGER, { partitions: 2 });
  const startMs = rig.clock.now();
  for (const partition of [0, 1]) await rig.send(['a=1', 'a=2'], partition);
  await rig.settle();
  await rig.broker.offload({ evict: true });
  t.deepEqual(filesIn(rig.broker.dataDir, 'segments'), []);
  t.is(await rig.offsetAt(startMs), 1);
  const { segments, extents } = archivedChanges(join(rig.broker.dataDir, 'archive')).find(
    ({ type }) => type === 'rewrite',
  );
  t.like(
    extents,
    [0, 1].map((partition) => ({ partition, baseOffset: 0, endOffset: 2, segmentId: segments[0].id })),
  );
});

test('a damaged partition is reported and left as it is, and the others are compacted', async (t) => {
  const rig = await startRig(t, EAGER, { partitions: 3 });
  for (const partition of [0, 1, 2]) await rig.send(['a=old', `a=new${partition}`], partition);
  await rig.broker.offload({ evict: true });
  flipBit(filesIn(rig.broker.dataDir, 'archive/segments')[0], 'new1');
  await rig.settle();
  t.deepEqual([await rig.read(0), await rig.read(2)], [['1:a=new0'], ['1:a=new2']]);
  await t.throwsAsync(rig.read(1), { message: 'CORRUPT_MESSAGE' });
  t.true(rig.broker.logs.some(({ msg }) => msg.startsWith('Compacting t-1 failed')));
});

test('what a start must read does not grow with the number of commits', async (t) => {
  const rig = await startRig(t, {});
  const topics = (committedOffset) => [
    {
      name: 't',
      partitionIndexes: [0],
      partitions: [{ partitionIndex: 0, committedOffset, committedMetadata: 'm'.repeat(4000) }],
    },
  ];
  for (let offset = 1n; offset <= 300n; offset++) {
    await rig.wire.call(OffsetCommit, 8, { groupId: 'g', generationIdOrMemberEpoch: -1, topics: topics(offset) });
    if (offset % 100n === 0n) await rig.broker.offload();
  }
  await rig.settle();
  await rig.broker.offload({ evict: true });
  const local = filesIn(rig.broker.dataDir, 'segments');
  t.true(local.length === 1 && statSync(local[0]).size < 10_000);
  await rig.restart();
  const { topics: found } = await rig.wire.call(OffsetFetch, 7, { groupId: 'g', topics: topics(0n) });
  t.is(found[0].partitions[0].committedOffset, 300n);
});

test('a batch that compaction has emptied is served only when no record follows it', async (t) => {
  const rig = await startRig(t, { ...EAGER, 'delete.retention.ms': 0 });
  await rig.send(['a=1']);
  rig.clock.advance(1);
  await rig.send(['b']);
  await rig.settle();
  t.is((await fetchOnce(rig.wire, 't', 0, 1)).records.length, 61);
  t.is(await rig.offsetAt(-3), 0);
  await rig.send(['c=1']);
  t.like(recordsIn((await fetchOnce(rig.wire, 't', 0, 1, 0)).records), [{ offset: 2 }]);
});

test('a large extent is written again only when it loses a record', async (t) => {
  const rig = await startRig(t, EAGER);
  const archivedBytes = () =>
    filesIn(rig.broker.dataDir, 'archive/segments').reduce((sum, path) => sum + statSync(path).size, 0);
  await rig.send([`big=${'x'.repeat(200_000)}`, 'a=1']);
  for (let index = 0; index < 4; index++) {
    await rig.settle(true);
    await rig.send([`hot=${index}`]);
  }
  t.true(archivedBytes() < 210_000);
  await rig.send(['a=2']);
  await rig.settle(true);
  t.deepEqual(await rig.read(0, 1), ['5:hot=3', '6:a=2']);
});

test('max.compaction.lag.ms has the tail sealed before its age', async (t) => {
  const configs = { 'cleanup.policy': 'compact', 'max.compaction.lag.ms': '100' };
  const rig = await startRig(t, configs, { options: { segmentAge: '24d' } });
  await rig.send(['a=1', 'a=2']);
  await rig.send(['a=3']);
  await until(async () => {
    rig.clock.advance(ROUND_MS);
    await rig.broker.rewritten();
    return rig.counts.rewrites > 0;
  });
  t.like(recordsIn((await fetchOnce(rig.wire, 't', 0, 0)).records), [{ offset: 2, value: '3' }]);
});
