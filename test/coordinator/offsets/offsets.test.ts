import test from 'ava';
import { SWEEP_INTERVAL_MS } from '../../../src/coordinator/group-machine.ts';
import { ErrorCode } from '../../../src/protocol/errors.ts';
import { GROUP, NON_MEMBER, offset, Rig } from '../support/rig.ts';

const { NONE } = ErrorCode;

test('a commit is one batch, and leaves out only the offsets whose metadata is too long', async (t) => {
  const rig = new Rig();
  const topic = rig.topics.create('t');
  const offsets = [
    offset(topic, 0, 1n, 'é'.repeat(4096)),
    offset(topic, 1, 2n, 'x'.repeat(4097)),
    offset(topic, 2, 3n),
  ];
  t.deepEqual(await rig.commit(NON_MEMBER, offsets), [NONE, ErrorCode.OFFSET_METADATA_TOO_LARGE, NONE]);
  t.deepEqual(
    rig.batches().map((records) => records.length),
    [2],
  );
  t.deepEqual([await rig.committed('t', 1), await rig.committed('t', 2)], [undefined, 3n]);
});

test('who may commit depends on the state of the group', async (t) => {
  const rig = new Rig();
  const offsets = [offset(rig.topics.create('t'), 0, 1n)];
  t.deepEqual(await rig.commit({ generationId: 1 }, offsets), [ErrorCode.GROUP_ID_NOT_FOUND]);
  const [member] = await rig.joined([null]);
  t.deepEqual(await rig.commit(member, offsets), [ErrorCode.REBALANCE_IN_PROGRESS]);
  await rig.sync(member);
  t.deepEqual(await rig.commit(NON_MEMBER, offsets), [ErrorCode.UNKNOWN_MEMBER_ID]);
  t.deepEqual(await rig.commit({ ...member, generationId: 0 }, offsets), [ErrorCode.ILLEGAL_GENERATION]);
  t.is(await rig.committed('t'), undefined);
  const joining = rig.join();
  t.deepEqual(await rig.commit(member, offsets), [NONE], 'a member commits before it gives up its partitions');
  await rig.leave(member);
  await rig.leave(await joining);
  t.deepEqual(await rig.commit(NON_MEMBER, offsets), [NONE]);
});

test('a commit too large for one batch is refused whole', async (t) => {
  const rig = new Rig();
  const topic = rig.topics.create('t', 3000);
  const offsets = Array.from({ length: 3000 }, (_, index) => offset(topic, index, 1n, 'x'.repeat(4096)));
  t.deepEqual(new Set(await rig.commit(NON_MEMBER, offsets)), new Set([ErrorCode.INVALID_COMMIT_OFFSET_SIZE]));
  t.deepEqual(rig.log.stored, []);
  t.is(await rig.committed('t'), undefined);
});

test('deleting a group removes its offsets, in as many batches as that takes', async (t) => {
  const rig = new Rig();
  const topic = rig.topics.create('t', 400);
  const groupId = 'g'.repeat(30_000);
  for (let index = 0; index < 400; index++) await rig.commit(NON_MEMBER, [offset(topic, index, 1n)], { groupId });
  t.is(await rig.groups.delete(groupId), NONE);
  t.is(rig.log.stored.length, 402);
  t.true(rig.log.stored.every(({ batch }) => batch.length < 8 * 2 ** 20));
  rig.restart();
  t.deepEqual(await rig.groups.offsets.fetch(groupId, null), []);
  t.is(await rig.groups.delete(groupId), ErrorCode.GROUP_ID_NOT_FOUND);
});

test('a group with members cannot be deleted', async (t) => {
  const rig = new Rig();
  await rig.stable([null]);
  t.is(await rig.groups.delete(GROUP), ErrorCode.NON_EMPTY_GROUP);
});

test("deleting a topic writes tombstones for its offsets and no other topic's", async (t) => {
  const rig = new Rig();
  const [doomed, kept] = [rig.topics.create('doomed'), rig.topics.create('kept')];
  await rig.commit(NON_MEMBER, [offset(doomed, 0, 1n), offset(kept, 0, 2n)]);
  rig.topics.delete(doomed);
  t.is(await rig.committed('kept'), 2n);
  t.deepEqual(rig.batches().at(-1), [
    { type: 'offset', key: { group: GROUP, topic: 'doomed', partition: 0 }, value: null },
  ]);
});

test('a topic created again has no offsets, even before any tombstone', async (t) => {
  const rig = new Rig();
  await rig.commit(NON_MEMBER, [offset(rig.topics.create('t'), 0, 1n)]);
  await rig.advance();
  rig.topics.create('t');
  t.is(await rig.committed('t'), undefined);
  t.deepEqual(await rig.groups.offsets.fetch(GROUP, null), []);
  t.is(rig.log.stored.length, 1);
});

test("the next load writes the tombstones that a crash prevented, and spares the new topic's offsets", async (t) => {
  const rig = new Rig();
  const old = rig.topics.create('t');
  await rig.commit(NON_MEMBER, [offset(old, 0, 1n), offset(old, 1, 1n)]);
  await rig.advance();
  const current = rig.topics.create('t');
  await rig.commit(NON_MEMBER, [offset(current, 1, 5n)]);
  t.is(rig.log.stored.length, 2);
  rig.restart();
  t.is(await rig.committed('t', 1), 5n);
  await rig.advance();
  t.deepEqual(rig.batches().at(-1), [{ type: 'offset', key: { group: GROUP, topic: 't', partition: 0 }, value: null }]);
  rig.topics.delete(current);
  await rig.advance(SWEEP_INTERVAL_MS);
  t.deepEqual(await rig.groups.list(), []);
});

test('a commit that waited while its topic was deleted is refused', async (t) => {
  const rig = new Rig();
  const topic = rig.topics.create('t');
  const commit = rig.commit(NON_MEMBER, [offset(topic, 0, 1n)]);
  rig.topics.delete(topic);
  t.deepEqual(await commit, [ErrorCode.UNKNOWN_TOPIC_OR_PARTITION]);
});
