import test from 'ava';
import { SWEEP_INTERVAL_MS } from '../../../src/coordinator/group-machine.ts';
import { OFFSET_RETENTION_MS } from '../../../src/coordinator/offsets/removal.ts';
import { ErrorCode } from '../../../src/protocol/errors.ts';
import { GROUP, NON_MEMBER, offset, Rig } from '../support/rig.ts';

function setUp() {
  const rig = new Rig();
  const topic = rig.topics.create('t');
  const producer = (producerId: number) => ({ producerId, producerEpoch: 0, verify: () => ErrorCode.NONE });
  /** Plain without a producer id. */
  const commit = (value: bigint, id?: number, sender = NON_MEMBER) =>
    rig.commit(sender, [offset(topic, 0, value)], { transaction: id ? producer(id) : undefined });
  const end = (id: number, commits = true) =>
    rig.groups.offsets.writeMarker(rig.groups.offsets.partitionOf(GROUP), producer(id), {
      commits,
      coordinatorEpoch: 0,
    });
  /** As it is now, and as it is loaded. */
  const seen = async () => [await rig.committed('t'), await (rig.restart(), rig.committed('t'))];
  return { rig, commit, end, seen };
}

test('the last write in the log wins, whatever the order of the markers', async (t) => {
  const { commit, end, seen } = setUp();
  await commit(1n, 1);
  await commit(2n);
  await end(1);
  t.deepEqual(await seen(), [2n, 2n]);
  for (const id of [3, 4, 5]) await commit(BigInt(id), id);
  await end(5, false);
  await end(4);
  await end(3);
  t.deepEqual(await seen(), [4n, 4n]);
});

test('deleting an offset or its group also drops what is pending', async (t) => {
  const { rig, commit, end, seen } = setUp();
  await commit(1n, 1);
  await rig.groups.offsets.delete(GROUP, [{ topic: 't', partition: 0 }]);
  await end(1);
  t.deepEqual(await seen(), [undefined, undefined]);
  await commit(2n, 1);
  t.is(await rig.groups.delete(GROUP), ErrorCode.NONE);
  await end(1);
  t.deepEqual([await seen(), await rig.state()], [[undefined, undefined], undefined]);
});

test('a pending offset keeps its group from the sweep, and the committed one from expiry', async (t) => {
  const { rig, commit, end } = setUp();
  await commit(1n, 1);
  await rig.advance(SWEEP_INTERVAL_MS);
  t.is(await rig.state(), 'Empty');
  await commit(2n);
  await rig.advance(OFFSET_RETENTION_MS);
  t.is(await rig.committed('t'), 2n);
  await end(1, false);
  await rig.advance(SWEEP_INTERVAL_MS);
  t.is(await rig.state(), undefined);
});

test('a producer commits for a member of the current generation, or names none', async (t) => {
  const { rig, commit } = setUp();
  const [member] = await rig.joined([null]);
  const senders = [member, NON_MEMBER, { ...member, generationId: 99 }, { ...member, memberId: 'other' }];
  t.deepEqual((await Promise.all(senders.map((sender) => commit(1n, 1, sender)))).flat(), [
    ErrorCode.NONE,
    ErrorCode.NONE,
    ErrorCode.ILLEGAL_GENERATION,
    ErrorCode.UNKNOWN_MEMBER_ID,
  ]);
});
