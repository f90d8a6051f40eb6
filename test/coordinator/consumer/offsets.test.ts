import test from 'ava';
import { SWEEP_INTERVAL_MS } from '../../../src/coordinator/group-machine.ts';
import { OFFSET_RETENTION_MS } from '../../../src/coordinator/offsets/removal.ts';
import { ErrorCode } from '../../../src/protocol/errors.ts';
import { GROUP, NON_MEMBER, offset } from '../support/rig.ts';
import { compacted } from './support/compact.ts';
import { settle, setUp, setUpPair } from './support/consumer.ts';

const { NONE, STALE_MEMBER_EPOCH, UNKNOWN_MEMBER_ID } = ErrorCode;

test('a commit from an earlier epoch stands only if its partitions have been with the member since', async (t) => {
  const { rig, topic, a, b } = await setUpPair();
  const commit = (memberId: string, generationId: number, ...indexes: number[]) =>
    rig.commit(
      { memberId, generationId },
      indexes.map((index) => offset(topic, index, 1n)),
    );
  t.deepEqual(await commit('a', 3, 0, 3), [NONE, NONE]);
  t.deepEqual(await commit('a', 2, 0, 1), [NONE, NONE]);
  t.deepEqual(await commit('a', 2, 0, 3), [STALE_MEMBER_EPOCH, STALE_MEMBER_EPOCH]);
  t.deepEqual(await commit('a', 4, 0), [STALE_MEMBER_EPOCH]);
  await b.leave();
  await settle(a);
  rig.restart();
  t.deepEqual(await commit('a', 2, 0), [NONE]);
  t.deepEqual(await commit('a', 2, 3), [STALE_MEMBER_EPOCH], 'it lost this one and got it back');
});

test('only members commit while there are members, and only in a version that knows epochs', async (t) => {
  const { rig, topic, a, b } = await setUpPair();
  const offsets = [offset(topic, 0, 1n)];
  t.deepEqual(await rig.commit(NON_MEMBER, offsets), [UNKNOWN_MEMBER_ID]);
  t.deepEqual(await rig.commit(a.sender, offsets, { version: 8 }), [ErrorCode.UNSUPPORTED_VERSION]);
  await Promise.all([a.leave(), b.leave()]);
  t.deepEqual(await rig.commit(NON_MEMBER, offsets), [NONE]);
});

test('a transaction commits for a member in its epoch, or for no member at all', async (t) => {
  const { rig, topic, a } = await setUpPair();
  const inTransaction = { version: 3, transaction: { producerId: 7, producerEpoch: 0, verify: () => NONE } };
  const offsets = [offset(topic, 3, 1n)];
  t.deepEqual(await rig.commit(a.sender, offsets, inTransaction), [NONE]);
  t.deepEqual(await rig.commit(NON_MEMBER, offsets, inTransaction), [NONE]);
  t.deepEqual(await rig.commit({ memberId: 'a', generationId: 2 }, offsets, inTransaction), [STALE_MEMBER_EPOCH]);
});

test('a member fetches offsets only in its own epoch, and a tool at any time', async (t) => {
  const { rig } = await setUpPair();
  const fetch = (memberId: string | null, memberEpoch: number) =>
    rig.groups.offsets.fetch(GROUP, null, { fetcher: { memberId, memberEpoch } });
  t.deepEqual([await fetch('a', 3), await fetch(null, -1)], [[], []]);
  await t.throwsAsync(fetch('a', 2), { code: STALE_MEMBER_EPOCH });
  await t.throwsAsync(fetch('z', 3), { code: UNKNOWN_MEMBER_ID });
});

test('the offsets of a topic subscribed by name or by pattern cannot be deleted', async (t) => {
  const { rig, consumer } = setUp();
  for (const name of ['u', 'v']) rig.topics.create(name);
  await consumer('a', { subscribedTopicRegex: 'u+' }).beat();
  rig.restart();
  const partitions = ['t', 'u', 'v'].map((topic) => ({ topic, partition: 0 }));
  const subscribed = ErrorCode.GROUP_SUBSCRIBED_TO_TOPIC;
  t.deepEqual(await rig.groups.offsets.delete(GROUP, partitions), [subscribed, subscribed, NONE]);
});

test('an empty group goes once its offsets expire, and leaves nothing in a compacted log', async (t) => {
  const { rig, topic, a } = await setUpPair({ subscribedTopicRegex: 't' });
  await rig.commit(a.sender, [offset(topic, 0, 5n)]);
  await rig.advance(OFFSET_RETENTION_MS);
  t.is(await rig.committed('t'), 5n);
  await rig.advance(2 * SWEEP_INTERVAL_MS);
  t.deepEqual([await rig.groups.list(), compacted(rig.log).stored], [[], []]);
});
