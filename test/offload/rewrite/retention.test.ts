import { join } from 'node:path';
import test from 'ava';
import { buildBatch } from '../../../src/protocol/build-batch.ts';
import { ErrorCode } from '../../../src/protocol/errors.ts';
import { DeleteRecords } from '../../../src/protocol/generated/messages.ts';
import { startTestBroker } from '../../support/broker.ts';
import { crashCopy } from '../../support/data-files.ts';
import { archivedChanges } from '../../support/manifests.ts';
import { createTopic, fetchOnce, produce, until } from '../../support/records.ts';
import { watchedStore } from '../../support/watched-store.ts';
import { ROUND_MS, startRig } from './support.ts';

const HOUR_MS = 3_600_000;

async function deleteBefore(wire, offset, name = 't', partitionIndex = 0) {
  const topics = [{ name, partitions: [{ partitionIndex, offset }] }];
  const { errorCode, lowWatermark } = (await wire.call(DeleteRecords, 2, { topics })).topics[0].partitions[0];
  return errorCode || `from ${lowWatermark}`;
}

for (const configs of [{}, { 'cleanup.policy': 'compact', 'retention.ms': 1, 'retention.bytes': 1 }]) {
  test(`nothing expires with the configs ${JSON.stringify(configs)}`, async (t) => {
    const rig = await startRig(t, configs);
    await rig.send(['a=1']);
    await rig.settle();
    rig.clock.skip(30 * 24 * HOUR_MS);
    await rig.settle();
    t.deepEqual(await rig.read(), ['0:a=1']);
  });
}

test('retention.ms drops old extents, archived ones too, and offsets go on after the last has gone', async (t) => {
  const rig = await startRig(t, { 'retention.ms': HOUR_MS });
  await rig.send(['a=1']);
  await rig.settle(true);
  rig.clock.advance(HOUR_MS / 2);
  await rig.send(['b=1']);
  await rig.settle();
  t.is((await rig.read()).length, 2);
  rig.clock.advance(HOUR_MS / 2);
  await rig.settle();
  t.deepEqual(await rig.read(), ['1:b=1']);
  await t.throwsAsync(rig.read(0, 0), { message: 'OFFSET_OUT_OF_RANGE' });
  rig.clock.advance(HOUR_MS);
  await rig.settle();
  await rig.restart();
  t.deepEqual([await rig.offsetAt(-2), await rig.offsetAt(-1), await rig.offsetAt(0)], [2, 2, -1]);
  t.is(await rig.send(['c=1']), 2);
});

test('records without a time age from their seal', async (t) => {
  const rig = await startRig(t, { 'retention.ms': HOUR_MS });
  await produce(rig.wire, 't', 0, buildBatch([{ timestamp: -1 }]));
  await rig.settle();
  t.is(await rig.offsetAt(-2), 0);
  rig.clock.advance(HOUR_MS);
  await rig.settle();
  t.is(await rig.offsetAt(-2), 1);
});

test('retention.bytes keeps at least that much', async (t) => {
  const rig = await startRig(t, { 'retention.bytes': 2500 });
  for (let i = 0; i < 6; i++) {
    await rig.send([`k=${'x'.repeat(1000)}`]);
    await rig.broker.offload();
  }
  await rig.settle();
  t.is(await rig.offsetAt(-2), 3);
});

test('DeleteRecords moves the start into a batch, durably, and reaches the archive after those records', async (t) => {
  const rig = await startRig(t, {});
  await rig.send(['a=1', 'b=1', 'c=1']);
  t.is(await deleteBefore(rig.wire, 2), 'from 2');
  t.is(await deleteBefore(rig.wire, 1), 'from 2');
  t.deepEqual(await rig.read(), ['2:c=1']);
  t.deepEqual([await rig.offsetAt(0), await rig.offsetAt(-3), await rig.offsetAt(-4)], [2, 2, 2]);
  await rig.broker.offload();
  t.deepEqual(
    archivedChanges(join(rig.broker.dataDir, 'archive')).map(({ type }) => type),
    ['started', 'topic', 'seal', 'trim'],
  );

  const again = await (await startTestBroker(t, { dataDir: await crashCopy(t, rig.broker.dataDir) })).connect();
  t.like(await fetchOnce(again, 't', 0, 1), { errorCode: ErrorCode.OFFSET_OUT_OF_RANGE });
  t.like(await fetchOnce(again, 't', 0, 2), { errorCode: ErrorCode.NONE, logStartOffset: 2 });
  t.is(await deleteBefore(again, -1), 'from 3');
});

test('DeleteRecords refuses what Kafka does, and deletes nothing then', async (t) => {
  const rig = await startRig(t, {});
  await createTopic(rig.wire, 'keyed', 1, { 'cleanup.policy': 'compact' });
  await rig.send(['a=1']);
  t.is(await deleteBefore(rig.wire, 2), ErrorCode.OFFSET_OUT_OF_RANGE);
  t.is(await deleteBefore(rig.wire, -2), ErrorCode.OFFSET_OUT_OF_RANGE);
  t.is(await deleteBefore(rig.wire, 0, 't', 1), ErrorCode.UNKNOWN_TOPIC_OR_PARTITION);
  t.is(await deleteBefore(rig.wire, 0, 'keyed'), ErrorCode.POLICY_VIOLATION);
  t.deepEqual(await rig.read(), ['0:a=1']);
});

test('compaction goes on from a start inside an extent', async (t) => {
  const rig = await startRig(t, { 'cleanup.policy': 'compact,delete', 'min.cleanable.dirty.ratio': 0 });
  await rig.send(['a=1', 'b=1', 'c=1', 'c=2']);
  await deleteBefore(rig.wire, 1);
  await rig.settle();
  t.deepEqual(await rig.read(), ['1:b=1', '3:c=2']);
});

test('an old key expires while its partition goes on being compacted', async (t) => {
  const rig = await startRig(t, {
    'cleanup.policy': 'compact,delete',
    'min.cleanable.dirty.ratio': 0,
    'retention.ms': HOUR_MS,
  });
  await rig.send(['old=1']);
  for (let index = 0; index < 16; index++) {
    await rig.send([`hot=${index}`]);
    await rig.settle();
    rig.clock.advance(HOUR_MS / 12);
  }
  t.deepEqual(await rig.read(), ['16:hot=15']);
});

test('retention goes on while compaction waits for the archive', async (t) => {
  const hanging = [];
  const openStore = watchedStore((name, run) =>
    name === 'get' ? new Promise((_, fail) => hanging.push(fail)) : run(),
  );
  const rig = await startRig(t, { 'cleanup.policy': 'compact' }, { ports: { openStore } });
  await createTopic(rig.wire, 'brief', 1, { 'retention.ms': HOUR_MS });
  await rig.send(['a=1']);
  await produce(rig.wire, 'brief', 0, rig.batch(['a=1']));
  await rig.broker.offload({ evict: true });
  rig.clock.advance(ROUND_MS);
  await until(() => hanging.length > 0);
  rig.clock.advance(HOUR_MS);
  await until(async () => (await rig.offsetAt(-2, 0, 'brief')) === 1);
  t.is(hanging.length, 1);
  hanging[0](new Error('Away.'));
});

test('the newest record is looked for among those that are not deleted', async (t) => {
  const rig = await startRig(t, {});
  await produce(rig.wire, 't', 0, buildBatch([9, 3, 5, 4].map((timestamp) => ({ timestamp }))));
  await deleteBefore(rig.wire, 1);
  t.is(await rig.offsetAt(-3), 2);
});
