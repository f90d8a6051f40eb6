import test from 'ava';
import { ErrorCode } from '../../../src/protocol/errors.ts';
import { ConsumerGroupHeartbeat } from '../../../src/protocol/generated/messages.ts';
import { VarveError } from '../../../src/system/errors.ts';
import { GroupClient } from '../../gateway/groups/support.ts';
import { Transactor } from '../../gateway/transactions/support.ts';
import { watchedStore } from '../../support/watched-store.ts';
import { beginSite, STEP } from './support.ts';

const T = { name: 't', topicId: undefined };
const JOIN = { memberEpoch: 0, rebalanceTimeoutMs: 600_000, subscribedTopicNames: ['t'], topicPartitions: [] };
const beat = ({ wire }, request) => wire.call(ConsumerGroupHeartbeat, 1, { groupId: 'new', memberId: 'm', ...request });

/** Members of each kind. Returns their heartbeats' errors at another broker. */
async function joinAll(broker) {
  const dynamic = await new GroupClient(broker.wire, 'dynamic').enter();
  const fixed = await new GroupClient(broker.wire, 'static').enter({ groupInstanceId: 'i' });
  const { memberEpoch } = await beat(broker, JOIN);
  return (other) =>
    Promise.all([
      ...[dynamic, fixed].map(({ groupId, member }) =>
        Object.assign(new GroupClient(other.wire, groupId), { member }).heartbeat(),
      ),
      beat(other, { memberEpoch }).then(({ errorCode }) => errorCode),
    ]);
}

test('members carry on after a clean restore', async (t) => {
  const { first, replace } = await beginSite(t);
  const heartbeats = await joinAll(first);
  t.deepEqual(await heartbeats(await replace(first)), [0, 0, 0]);
});

test('after an unclean restore, members have to join again, and a restart does not bring them back', async (t) => {
  const { first, takeOver, restart, said } = await beginSite(t);
  const heartbeats = await joinAll(first);
  await first.offload();
  const second = await restart(await takeOver());
  t.deepEqual(await heartbeats(second), Array(3).fill(ErrorCode.UNKNOWN_MEMBER_ID));
  t.regex(said.join('\n'), /members that must join again: 3/);
  t.is(await (await new GroupClient(second.wire, 'dynamic').enter()).heartbeat(), 0);
  t.like(await beat(second, JOIN), { errorCode: 0 });
});

test('offsets and their epochs are brought back to the restored end, before any new marker', async (t) => {
  const { first, takeOver } = await beginSite(t);
  await first.store('a', 'b');
  await (await Transactor.start(first.wire)).send('open');
  const cases = [
    { given: [2n, 0], restored: [2n, 0] },
    { given: [3n, 0], restored: [3n, 0] },
    { given: [9n, -1], restored: [3n, -1] },
    { given: [2n ** 62n, 5], restored: [3n, 0] },
    { given: [1n, STEP + 1], restored: [1n, 0] },
  ] as const;
  for (const [index, { given }] of cases.entries()) {
    const partition = { partitionIndex: 0, committedOffset: given[0], committedLeaderEpoch: given[1] };
    await new GroupClient(first.wire, `g${index}`).commit(
      [{ ...T, partitions: [{ ...partition, committedMetadata: 'note' }] }],
      9,
    );
  }
  await first.offload();
  const { wire } = await takeOver();
  for (const [index, { restored }] of cases.entries()) {
    const expected = { committedOffset: restored[0], committedLeaderEpoch: restored[1], metadata: 'note' };
    t.like(await new GroupClient(wire, `g${index}`).committed(T, 9), expected);
  }
});

test('a first start that cannot read the groups fails, and the next one does the work', async (t) => {
  const { site, first } = await beginSite(t);
  const heartbeats = await joinAll(first);
  await first.offload();
  const { dataDir } = await site.restore({ takeOver: true });
  const openStore = watchedStore((method, run, [key]) =>
    method === 'get' && String(key).startsWith('segments/')
      ? Promise.reject(new VarveError('unavailable', 'It is away.'))
      : run(),
  );
  await t.throwsAsync(site.start({ dataDir }, { openStore }), { message: /could not settle groups and transactions/ });
  t.deepEqual(await heartbeats(await site.start({ dataDir })), Array(3).fill(ErrorCode.UNKNOWN_MEMBER_ID));
});
