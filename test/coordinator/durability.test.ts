import test from 'ava';
import { buildBatch } from '../../src/protocol/build-batch.ts';
import { ErrorCode } from '../../src/protocol/errors.ts';
import { GROUP, isPending, NON_MEMBER, offset, Rig, SESSION_MS, UNAVAILABLE } from './support/rig.ts';

test('a shard is read once, on first use', async (t) => {
  const rig = new Rig();
  await rig.advance();
  t.deepEqual(rig.log.reads, []);
  await Promise.all([rig.state(), rig.state()]);
  t.is(rig.log.reads.length, 1);
  await rig.groups.list();
  t.is(rig.log.reads.length, rig.log.partitionCount);
});

test('neither a commit nor a read of it is answered before it is durable', async (t) => {
  const rig = new Rig();
  rig.log.writes = 'hold';
  const commit = rig.commit(NON_MEMBER, [offset(rig.topics.create('t'), 0, 7n)]);
  const reads = [rig.committed('t'), rig.state(), rig.groups.list()];
  for (const reply of [commit, ...reads]) t.true(await isPending(reply));
  t.false(await isPending(rig.described('in another shard')));
  rig.log.release();
  t.deepEqual(await commit, [ErrorCode.NONE]);
  t.is(await reads[0], 7n);
});

test('no member learns its assignment before it is durable', async (t) => {
  const rig = new Rig();
  const [leader, early, late] = await rig.joined([null, null, null]);
  rig.log.writes = 'hold';
  const syncs = [early, leader, late].map((member) => rig.sync(member));
  for (const sync of syncs) t.true(await isPending(sync));
  rig.log.release();
  for (const { assignment } of await Promise.all(syncs)) t.truthy(assignment?.length);
});

test('a failed write fails all who could have seen it, and the shard goes back to what is stored', async (t) => {
  const rig = new Rig();
  const topic = rig.topics.create('t');
  const [member] = await rig.stable([null]);
  await rig.commit(member, [offset(topic, 0, 1n)]);
  rig.log.writes = 'hold';
  const replies = [rig.join(), rig.commit(member, [offset(topic, 0, 2n)]), rig.committed('t')];
  rig.log.held.pop()!.fail();
  await Promise.all(replies.map((reply) => t.throwsAsync(reply, UNAVAILABLE)));
  t.is(rig.clock.timerCount, 0);
  t.is(await rig.committed('t'), 1n);
  t.is(await rig.heartbeat(member), ErrorCode.NONE);
});

test('a reload waits for the writes that were still in flight', async (t) => {
  const rig = new Rig();
  const topic = rig.topics.create('t');
  rig.log.writes = 'hold';
  const commits = [0, 1].map((partition) => rig.commit(NON_MEMBER, [offset(topic, partition, 1n)]));
  const refusals = Promise.all(commits.map((commit) => t.throwsAsync(commit, UNAVAILABLE)));
  await rig.advance();
  rig.log.held.shift()!.fail();
  await rig.advance();
  const read = rig.committed('t', 1);
  t.true(await isPending(read));
  rig.log.release();
  await refusals;
  t.is(await read, 1n);
});

test("a timer's failed write reloads the shard too", async (t) => {
  const rig = new Rig();
  await rig.stable([null]);
  rig.log.writes = 'fail';
  await rig.advance(SESSION_MS);
  rig.log.writes = 'store';
  t.is(await rig.state(), 'Stable');
  await rig.advance(SESSION_MS);
  t.is(await rig.state(), 'Empty');
});

test('a load that fails halfway is an error to retry, never a missing or an old offset', async (t) => {
  const rig = new Rig();
  const topic = rig.topics.create('t');
  for (const position of [1n, 2n]) await rig.commit(NON_MEMBER, [offset(topic, 0, position)]);
  rig.restart();
  rig.log.readableBatches = 1;
  await t.throwsAsync(rig.committed('t'), UNAVAILABLE);
  await t.throwsAsync(rig.groups.list(), UNAVAILABLE);
  rig.log.readableBatches = Infinity;
  t.is(await rig.committed('t'), 2n);
});

test('a record of an unknown type is passed over, and a damaged one stops the load', async (t) => {
  const rig = new Rig();
  await rig.commit(NON_MEMBER, [offset(rig.topics.create('t'), 0, 1n)]);
  const restartAfter = async (key: number[]) => {
    await rig.log.append(rig.log.stored[0].partition, buildBatch([{ key: Buffer.from(key), timestamp: 0 }]));
    rig.restart();
  };
  await restartAfter([0x7f, 0]);
  t.is(await rig.committed('t'), 1n);
  await restartAfter([0, 1, 0, 9]);
  await t.throwsAsync(rig.committed('t'), UNAVAILABLE);
});

test('a stable group survives a restart, and its sessions start afresh', async (t) => {
  const rig = new Rig();
  const [alive] = await rig.stable([null, 'static']);
  const before = await rig.groups.describe(GROUP);
  await rig.advance(SESSION_MS - 1);
  rig.restart();
  await rig.keepAlive(SESSION_MS - 1, alive);
  t.deepEqual(await rig.groups.describe(GROUP), before);
  await rig.advance(1);
  t.deepEqual(await rig.memberIds(), [alive.memberId]);
});

test('stopping answers waiting joins, finishes writes and leaves no timer', async (t) => {
  const rig = new Rig();
  const [member] = await rig.stable([null]);
  rig.log.writes = 'hold';
  const join = rig.join();
  const commit = rig.commit(member, [offset(rig.topics.create('t'), 0, 1n)]);
  const loading = rig.described('in another shard');
  rig.groups.stop();
  const turnedAway = [join, loading, rig.heartbeat(member)];
  await Promise.all(turnedAway.map((reply) => t.throwsAsync(reply, { code: ErrorCode.NOT_COORDINATOR })));
  rig.log.release();
  t.deepEqual(await commit, [ErrorCode.NONE]);
  t.is(rig.clock.timerCount, 0);
});

test('failing to create the offsets topic is an error to retry', async (t) => {
  const rig = new Rig();
  rig.log.writes = 'fail';
  await t.throwsAsync(rig.groups.prepare(), UNAVAILABLE);
});
