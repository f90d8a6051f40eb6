import { rmSync } from 'node:fs';
import { join } from 'node:path';
import test from 'ava';
import { openSqliteCatalog } from '../../../src/catalog/sqlite.ts';
import { ErrorCode } from '../../../src/protocol/errors.ts';
import { DeleteTopics, Metadata, OffsetForLeaderEpoch } from '../../../src/protocol/generated/messages.ts';
import { VarveError } from '../../../src/system/errors.ts';
import { flipBit } from '../../support/data-files.ts';
import { createTopic, fetchOnce, readValues } from '../../support/records.ts';
import { openSite, TICK_MS } from '../restore/support.ts';
import { commit, committed, setUp, topicsOf } from './support.ts';

const EAGER = [{ deleteDelay: 0 }, { minCheckpointBytes: 1 }];

async function epochOf(wire) {
  return (await wire.call(Metadata, 12, { topics: [{ name: 't' }] })).topics[0].partitions[0].leaderEpoch;
}

test('a clean restore upstream is followed in stride, with its leader epoch', async (t) => {
  const { site, writer, follow } = await setUp(t);
  await writer.store('a');
  const follower = await follow();
  await readValues(follower.wire, 't');
  await writer.stop();
  const restored = await site.startRestored();
  await restored.store('b');
  await follower.poll();
  t.deepEqual(await readValues(follower.wire, 't'), ['a', 'b']);
  t.is(await epochOf(follower.wire), await epochOf(restored.wire));
  t.is(follower.startOvers(), 0);
});

test('a restore that shortens the log makes it start over, and its commits stay', async (t) => {
  const { site, writer, follow } = await setUp(t);
  await writer.store('a');
  const manifest = site.keys('manifests').at(-1);
  await createTopic(writer.wire, 'lost');
  await writer.store(...'bcdefgh');
  const follower = await follow();
  await commit(follower.wire, 1);
  await Promise.all(['t', 'lost'].map((name) => readValues(follower.wire, name)));
  await writer.stop();
  await (await site.startRestored({ manifest, takeOver: true })).store('x');
  await follower.poll(30);
  t.is(follower.startOvers(), 1);
  t.deepEqual(await readValues(follower.wire, 't'), ['a', 'x']);
  t.is((await fetchOnce(follower.wire, 'lost', 0, 0)).errorCode, ErrorCode.UNKNOWN_TOPIC_OR_PARTITION);
  const topics = [{ topic: 't', partitions: [{ partition: 0, currentLeaderEpoch: -1, leaderEpoch: 0 }] }];
  t.like((await follower.wire.call(OffsetForLeaderEpoch, 4, { topics })).topics[0].partitions[0], { endOffset: 1 });
  t.is(await committed(follower.wire), 1);
});

test('one whose next manifest was deleted while it was stopped starts over from a checkpoint', async (t) => {
  const { site, writer, follow } = await setUp(t, ...EAGER);
  await createTopic(writer.wire, 'u');
  await writer.store('a');
  const first = await follow();
  await commit(first.wire, 1);
  await first.stop();
  await commit(writer.wire, 9);
  await writer.wire.call(DeleteTopics, 5, { topicNames: ['u'] });
  await writer.store('b', 'c');
  const old = site.keys('manifests');
  while (site.keys('manifests').some((key) => old.includes(key))) await writer.elapse(TICK_MS);
  const second = await follow({ dataDir: first.dataDir });
  t.is(second.startOvers(), 1);
  t.deepEqual(await readValues(second.wire, 't'), ['a', 'b', 'c']);
  t.deepEqual(await topicsOf(second.wire), { t: 2, __consumer_offsets: 50 });
  t.is(await committed(second.wire), 1);
  await writer.store('d');
  await second.poll();
  t.deepEqual(await readValues(second.wire, 't', 0, 3), ['d']);
  const events = (
    await (
      await fetch(`${second.adminUrl}/verify`, {
        method: 'POST',
        headers: { 'content-type': 'application/json' },
        body: '{"deep":true}',
      })
    ).text()
  )
    .trim()
    .split('\n');
  t.like(JSON.parse(events.at(-1)), { type: 'summary', faults: 0 });
});

test('in a replica, a manifest before its parent means waiting, and before its segment a retriable error', async (t) => {
  const { site, writer, follow, openReplica } = await setUp(t);
  const { archive, deliver } = await openReplica();
  await writer.store('a', 'b', 'c');
  const [[a, b, c], manifests] = [site.keys('segments'), site.keys('manifests')];
  deliver(a, ...manifests.slice(0, -2), manifests.at(-1));
  const follower = await follow({ archive });
  await follower.poll(70);
  t.deepEqual(await readValues(follower.wire, 't'), ['a']);
  t.regex(follower.logs[0].msg, /has not reached/);
  deliver(manifests.at(-2), c);
  await follower.poll();
  t.is((await fetchOnce(follower.wire, 't', 0, 1)).errorCode, ErrorCode.KAFKA_STORAGE_ERROR);
  deliver(b);
  t.deepEqual(await readValues(follower.wire, 't'), ['a', 'b', 'c']);
  t.is(follower.startOvers(), 0);
});

test('a checkpoint that overtakes an earlier manifest is no reason to start over, unless that never comes', async (t) => {
  const { site, writer, follow, openReplica } = await setUp(t, {}, { minCheckpointBytes: 1 });
  const { archive, deliver } = await openReplica();
  const early = site.keys('manifests');
  deliver(...early);
  const follower = await follow({ archive });
  await writer.store('a');
  await writer.elapse(TICK_MS).then(() => writer.offload());
  deliver(...site.keys('segments'), ...site.keys('manifests').slice(early.length + 1));
  await follower.poll(50);
  t.deepEqual([follower.startOvers(), await readValues(follower.wire, 't')], [0, []]);
  await follower.poll(15);
  t.deepEqual([follower.startOvers(), await readValues(follower.wire, 't')], [1, ['a']]);
});

test('it serves up to a damaged manifest, and gets past it with the next checkpoint', async (t) => {
  const { site, writer, follow } = await setUp(t, {}, { minCheckpointBytes: 1 });
  const follower = await follow();
  await writer.store('a', 'b', 'c');
  flipBit(join(site.folder, site.keys('manifests').at(-2)), 60);
  await follower.poll();
  t.deepEqual(await readValues(follower.wire, 't'), ['a']);
  t.regex(follower.logs[0].msg, /is damaged/);
  await writer.elapse(TICK_MS).then(() => writer.offload());
  await follower.poll(5);
  t.deepEqual(await readValues(follower.wire, 't'), ['a', 'b', 'c']);
});

test('a step that was committed although it failed is neither lost nor repeated', async (t) => {
  const { writer, follow } = await setUp(t);
  let failures = 1;
  async function openCatalog(path) {
    const catalog = await openSqliteCatalog(path);
    const fail = (result) => (failures-- > 0 ? Promise.reject(new VarveError('unavailable', 'In doubt.')) : result);
    return { ...catalog, follow: (...args) => catalog.follow(...args).then(fail) };
  }
  const follower = await follow({}, { openCatalog });
  await readValues(follower.wire, 't');
  await writer.wire.call(DeleteTopics, 5, { topicNames: ['t'] });
  await createTopic(writer.wire, 't');
  await writer.store('a');
  await follower.poll(2);
  t.deepEqual(await readValues(follower.wire, 't'), ['a']);
});

test("each kind of data directory is refused in the other's role, and a wrong archive is named", async (t) => {
  const { site, writer, follow, openReplica } = await setUp(t);
  const follower = await follow();
  await Promise.all([follower.stop(), writer.stop()]);
  const { dataDir } = follower;
  await t.throwsAsync(site.start({ dataDir }), { message: /belongs to a read-only broker\. Add --read-only/ });
  await t.throwsAsync(follow({ dataDir: writer.dataDir }), { message: /Leave --read-only out/ });
  await t.throwsAsync(site.restore({ dataDir }), { message: /never overwrites/ });
  await t.throwsAsync(follow({ archive: undefined }), { message: /--archive URL/ });
  await t.throwsAsync(follow({ archive: (await openReplica()).archive }), { message: /holds no manifest/ });
  const other = await openSite(t);
  await (await other.begin()).offload();
  await t.throwsAsync(follow({ dataDir, archive: other.archive }), { message: /another cluster/ });
  rmSync(join(site.folder, 'manifests'), { recursive: true });
  t.regex((await follow({ dataDir })).logs[0].msg, /no longer holds/);
});
