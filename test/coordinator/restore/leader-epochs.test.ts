import test from 'ava';
import { buildBatch } from '../../../src/protocol/build-batch.ts';
import { ErrorCode } from '../../../src/protocol/errors.ts';
import * as api from '../../../src/protocol/generated/messages.ts';
import { openSqliteCatalog } from '../../../src/catalog/sqlite.ts';
import { fetchFrom, listOffset, offsetsIn, partitionsOf } from '../../gateway/records/support.ts';
import { createTopic, fetchOnce, produce } from '../../support/records.ts';
import { openSite, TICK_MS } from '../../offload/restore/support.ts';
import { temporaryFolder } from '../../support/broker.ts';
import { beginSite, endOf, STEP } from './support.ts';
import { cp } from 'node:fs/promises';
import { join } from 'node:path';

/** Offsets 0 and 1 are restored, 2 and 3 are lost, and the new broker has written 2 to 5. */
async function shortenAndGrow(t) {
  const rig = await beginSite(t);
  await rig.first.store('a', 'b');
  for (const value of ['lost', 'lost']) await rig.first.send(value);
  const second = await rig.takeOver();
  t.deepEqual(await endOf(second, 0), [0, 2]);
  for (const value of 'cdef') await second.send(value);
  return { ...rig, second };
}

async function trim({ wire }, offset: number) {
  const topics = [{ name: 't', partitions: [{ partitionIndex: 0, offset }] }];
  await wire.call(api.DeleteRecords, 2, { topics, timeoutMs: 10_000 });
}

test('an epoch ends where the restored log did, however far the log has grown', async (t) => {
  const { second } = await shortenAndGrow(t);
  t.deepEqual(await endOf(second, 0), [0, 2]);
  t.deepEqual(await endOf(second, 7), [0, 2]);
  t.deepEqual(await endOf(second, STEP), [STEP, 6]);
  for (const epoch of [-1, STEP + 1]) t.deepEqual(await endOf(second, epoch), [-1, -1]);
  t.deepEqual(await endOf(second, 0, 1), [0, 0]);
});

test('Fetch fences the old epoch, and gives a consumer of lost records no others', async (t) => {
  const { second } = await shortenAndGrow(t);
  const at = async (offset, query) => partitionsOf(await fetchFrom(second.wire, [offset], { query }))[0];
  t.is((await at(4, { currentLeaderEpoch: 0 })).errorCode, ErrorCode.FENCED_LEADER_EPOCH);
  for (const [offset, lastFetchedEpoch] of [
    [3, 0],
    [9, 0],
    [1, 7],
  ]) {
    const reply = await at(offset, { currentLeaderEpoch: STEP, lastFetchedEpoch });
    t.like(reply, { errorCode: 0, divergingEpoch: { epoch: 0, endOffset: 2 } });
    t.deepEqual(offsetsIn(reply), []);
  }
  t.deepEqual(offsetsIn(await at(2, { lastFetchedEpoch: 0 })), [2, 3, 4, 5]);
  t.deepEqual(offsetsIn(await at(4, { lastFetchedEpoch: STEP })), [4, 5]);
  t.is((await at(4, { lastFetchedEpoch: STEP + 1 })).errorCode, ErrorCode.OFFSET_OUT_OF_RANGE);
});

test("ListOffsets gives each offset's own epoch, and Metadata the present one", async (t) => {
  const { second } = await shortenAndGrow(t);
  t.like(await listOffset(second.wire, -2), { offset: 0, leaderEpoch: 0 });
  t.like(await listOffset(second.wire, -5), { offset: 1, leaderEpoch: 0 });
  t.like(await listOffset(second.wire, -6), { offset: 2, leaderEpoch: STEP });
  t.like(await listOffset(second.wire, -1), { offset: 6, leaderEpoch: STEP });
  const { topics } = await second.wire.call(api.Metadata, 12, { topics: [{ name: 't' }] });
  t.like(topics[0].partitions, [{ leaderEpoch: STEP }, { leaderEpoch: STEP }]);
});

test('the starts outlive a crash, a restart, and further restores with and without writes', async (t) => {
  const { site, second, restart, replace } = await shortenAndGrow(t);
  const dataDir = await temporaryFolder(t);
  await second.rewritten();
  await cp(second.dataDir, dataDir, { recursive: true });
  const crashed = await site.start({ dataDir, takeOver: true });
  t.deepEqual(await endOf(crashed, 0), [0, 2]);
  const restarted = await restart(crashed);
  t.deepEqual(await endOf(restarted, 0), [0, 2]);

  const fourth = await replace(await replace(restarted));
  await fourth.send('g');
  const ends = await Promise.all([0, 1, 2, 3].map((steps) => endOf(fourth, steps * STEP)));
  t.deepEqual(ends, [
    [0, 2],
    [STEP, 6],
    [STEP, 6],
    [3 * STEP, 7],
  ]);
});

test('a restore that loses a whole epoch sends its consumers back to the one before', async (t) => {
  const { takeOver } = await shortenAndGrow(t);
  const third = await takeOver();
  for (const value of 'uvwxyz') await third.send(value);
  t.deepEqual(await endOf(third, STEP), [0, 2]);
});

test('a checkpoint holds the starts', async (t) => {
  const site = await openSite(t);
  const first = await site.begin();
  await first.store('a');
  await first.stop();
  const second = await site.startRestored({}, { minCheckpointBytes: 1 });
  await second.store('b');
  for (const value of 'cdefghij') await second.store(value).then(() => second.elapse(TICK_MS));
  await second.stop();
  const { dataDir, manifestCount } = await site.restore();
  t.true(manifestCount < 8);
  t.deepEqual(await endOf(await site.start({ dataDir }), 0), [0, 1]);
});

test('a trim moves the starts on, and drops those that it passes, as a deleted topic does', async (t) => {
  const { second, replace, restart } = await shortenAndGrow(t);
  let third = await replace(second);
  for (const value of 'gh') await third.send(value);
  await trim(third, 3);
  t.deepEqual(
    [await endOf(third, 0), await endOf(third, STEP)],
    [
      [0, 3],
      [STEP, 6],
    ],
  );
  await trim(third, 7);
  const stored = async () => {
    await third.stop();
    const catalog = await openSqliteCatalog(join(third.dataDir, 'catalog.db'));
    return catalog
      .partitionStates(topicId, [0])
      .then(([state]) => state.epochStarts)
      .finally(() => catalog.close());
  };
  const [{ topicId }] = (await third.wire.call(api.Metadata, 12, { topics: [{ name: 't' }] })).topics;
  t.like(await stored(), [{ epoch: 2 * STEP, startOffset: 6 }]);

  third = await restart(third);
  t.deepEqual(
    [await endOf(third, 0), await endOf(third, STEP)],
    [
      [0, 7],
      [STEP, 7],
    ],
  );
  t.like(await listOffset(third.wire, -2), { offset: 7, leaderEpoch: 2 * STEP });
  await third.wire.call(api.DeleteTopics, 5, { topicNames: ['t'], timeoutMs: 10_000 });
  t.deepEqual(await stored(), []);
});

test("compaction may remove an epoch's first record without moving its start", async (t) => {
  const site = await openSite(t);
  const first = await site.start();
  await createTopic(first.wire, 't', 1, { 'cleanup.policy': 'compact', 'min.cleanable.dirty.ratio': 0 });
  const record = { key: Buffer.from('k'), value: Buffer.from('v'), timestamp: site.clock.now() };
  const send = ({ wire }) => produce(wire, 't', 0, buildBatch([record]));
  await send(first);
  await first.stop();
  const second = await site.startRestored();
  for (let i = 0; i < 3; i++) await send(second);
  await second.offload();
  const left = async () => offsetsIn(await fetchOnce(second.wire, 't', 0, 0));
  for (let round = 0; round < 10 && (await left())[0] < 3; round++) await second.elapse(60_000);
  t.deepEqual(await left(), [3]);
  await second.stop();
  t.deepEqual(await endOf(await site.startRestored(), 0), [0, 1]);
});
