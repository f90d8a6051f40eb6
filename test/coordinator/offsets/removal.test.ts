import test from 'ava';
import { SWEEP_INTERVAL_MS } from '../../../src/coordinator/group-machine.ts';
import { OFFSET_RETENTION_MS } from '../../../src/coordinator/offsets/removal.ts';
import { encodePrefixed } from '../../../src/protocol/codec.ts';
import { ErrorCode } from '../../../src/protocol/errors.ts';
import { ConsumerProtocolSubscription } from '../../../src/protocol/generated/messages.ts';
import { GROUP, NON_MEMBER, offset, Rig } from '../support/rig.ts';

const metadata = encodePrefixed(ConsumerProtocolSubscription, { topics: ['read'] }, 3);
const patient = { sessionTimeoutMs: 3 * SWEEP_INTERVAL_MS, protocols: [{ name: 'range', metadata }] };
const both = ['read', 'other'];

/** A member that subscribes to the first of two topics, and has offsets for both. */
async function consuming(overrides = {}) {
  const rig = new Rig();
  const [member] = await rig.stable([null], { ...patient, ...overrides });
  await rig.commit(
    member,
    both.map((name) => offset(rig.topics.create(name), 0, 1n)),
  );
  async function stay(ms: number) {
    for (let leftMs = ms; leftMs > 0; leftMs -= SWEEP_INTERVAL_MS) {
      await rig.heartbeat(member);
      rig.clock.advance(SWEEP_INTERVAL_MS);
    }
  }
  const remove = () =>
    rig.groups.offsets.delete(
      GROUP,
      both.map((topic) => ({ topic, partition: 0 })),
    );
  return { rig, member, stay, remove, committed: () => Promise.all(both.map((name) => rig.committed(name))) };
}

test('an offset expires a week after its commit, but not while its topic is read, nor for a week after that', async (t) => {
  const { rig, member, stay, committed } = await consuming();
  await stay(OFFSET_RETENTION_MS - SWEEP_INTERVAL_MS);
  t.deepEqual(await committed(), [1n, 1n]);
  await stay(SWEEP_INTERVAL_MS);
  t.deepEqual(await committed(), [1n, undefined]);
  await rig.leave(member);
  rig.restart();
  await committed();
  await rig.advance(OFFSET_RETENTION_MS - SWEEP_INTERVAL_MS);
  t.deepEqual(await committed(), [1n, undefined]);
  await rig.advance(SWEEP_INTERVAL_MS);
  t.deepEqual([await rig.committed('read'), await rig.state()], [undefined, undefined]);
});

test('a commit to a group that has long been empty gets a whole week', async (t) => {
  const { rig, member, committed } = await consuming();
  await rig.leave(member);
  await rig.advance(OFFSET_RETENTION_MS - SWEEP_INTERVAL_MS);
  await rig.commit(NON_MEMBER, [offset(rig.topics.live.get('read')!, 0, 2n)]);
  await rig.advance(SWEEP_INTERVAL_MS);
  t.deepEqual(await committed(), [2n, undefined]);
});

test("a commit's own retention time holds across a restart", async (t) => {
  const rig = new Rig();
  await rig.commit(NON_MEMBER, [offset(rig.topics.create('short'), 0, 1n)], { retentionMs: 1 });
  await rig.commit(NON_MEMBER, [offset(rig.topics.create('long'), 0, 1n)], { retentionMs: 2 ** 63 });
  rig.restart();
  t.is(await rig.committed('short'), 1n);
  await rig.advance(SWEEP_INTERVAL_MS);
  t.is(await rig.committed('short'), undefined);
  await rig.advance(OFFSET_RETENTION_MS);
  t.is(await rig.committed('long'), 1n);
});

test('only the offsets of topics that no member reads can be deleted', async (t) => {
  const { remove, committed } = await consuming();
  t.deepEqual(await remove(), [ErrorCode.GROUP_SUBSCRIBED_TO_TOPIC, ErrorCode.NONE]);
  t.deepEqual(await committed(), [1n, undefined]);
});

test('a group keeps all its offsets while its members are not consumers, or their subscriptions unreadable', async (t) => {
  const connect = await consuming({ protocolType: 'connect' });
  await t.throwsAsync(connect.remove(), { code: ErrorCode.NON_EMPTY_GROUP });
  await connect.stay(OFFSET_RETENTION_MS);
  t.deepEqual(await connect.committed(), [1n, 1n]);
  const garbled = await consuming({ protocols: [{ name: 'range', metadata: Buffer.from('x') }] });
  t.deepEqual(
    await garbled.remove(),
    both.map(() => ErrorCode.GROUP_SUBSCRIBED_TO_TOPIC),
  );
});

test('a sweep of more offsets than one step takes goes on to the last group', async (t) => {
  const rig = new Rig();
  const topic = rig.topics.create('wide', 250);
  const offsets = Array.from({ length: 250 }, (_, index) => offset(topic, index, 1n));
  // One more than there are shards.
  for (let group = 0; group < 51; group++) await rig.commit(NON_MEMBER, offsets, { groupId: `group-${group}` });
  t.is((await rig.groups.list()).length, 51);
  rig.clock.skip(OFFSET_RETENTION_MS);
  await rig.advance();
  t.not((await rig.groups.list()).length, 0);
  await rig.advance(1000);
  t.deepEqual(await rig.groups.list(), []);
});
