import test, { type ExecutionContext } from 'ava';
import { partitionFor } from '../../src/protocol/partition-for.ts';
import { ErrorCode } from '../../src/protocol/errors.ts';
import { ConsumerGroupHeartbeat, ListGroups } from '../../src/protocol/generated/messages.ts';
import { OFFSETS_TOPIC } from '../../src/storage/internal-topics.ts';
import { GroupClient } from '../gateway/groups/support.ts';
import { until } from '../support/records.ts';
import { startPair } from './routing-support.ts';

async function setUp(t: ExecutionContext) {
  const pair = await startPair(t);
  const first = await pair.coordinatorOf('g');
  const moveGroup = (to) => pair.move(OFFSETS_TOPIC.name, partitionFor('g', OFFSETS_TOPIC.partitionCount), to);
  /** The same member, talking to another gateway. */
  const on = async (gateway, { member } = { member: { memberId: '', generationId: -1 } }) =>
    Object.assign(new GroupClient(await gateway.connect(), 'g'), { member });
  return { ...pair, first, second: pair.otherThan(first), moveGroup, on, topic: { name: 't', topicId: pair.topicId } };
}

const listed = async ({ wire }) => (await wire.call(ListGroups, 4, {})).groups.map(({ groupId }) => groupId);

test('a classic group keeps its generation and offsets through a move there and back', async (t) => {
  const { first, second, moveGroup, on, topic, coordinatorOf } = await setUp(t);
  const here = await (await on(first)).enter();
  const there = await on(second, here);
  t.deepEqual(await here.commitOne(topic, 1n), [0]);
  t.is(await there.heartbeat(), ErrorCode.NOT_COORDINATOR);
  t.deepEqual([await listed(first), await listed(second)], [['g'], []]);

  await moveGroup(second);
  t.is(await coordinatorOf('g'), second);
  t.deepEqual([await here.heartbeat(), await there.heartbeat()], [ErrorCode.NOT_COORDINATOR, ErrorCode.NONE]);
  t.deepEqual([await listed(first), await listed(second)], [[], ['g']]);
  t.like(await there.committed(topic), { committedOffset: 1n });
  t.deepEqual(await there.commitOne(topic, 2n), [0]);

  await moveGroup(first);
  t.is(await here.heartbeat(), ErrorCode.NONE);
  t.like(await here.committed(topic), { committedOffset: 2n });
  t.deepEqual([...first.logs, ...second.logs], []);
});

test('a member of a consumer group keeps its epoch through a move', async (t) => {
  const { first, second, moveGroup } = await setUp(t);
  const member = { groupId: 'g', memberId: 'm' };
  const join = {
    ...member,
    memberEpoch: 0,
    rebalanceTimeoutMs: 60_000,
    subscribedTopicNames: ['t'],
    topicPartitions: [],
  };
  const { memberEpoch, assignment } = await first.wire.call(ConsumerGroupHeartbeat, 1, join);
  t.is(assignment.topicPartitions[0].partitions.length, 4);
  await moveGroup(second);
  const beat = await second.wire.call(ConsumerGroupHeartbeat, 1, { ...member, memberEpoch });
  t.like(beat, { errorCode: ErrorCode.NONE, memberEpoch });
});

test('a parked join is sent away when its group moves', async (t) => {
  const { first, second, moveGroup, on } = await setUp(t);
  const member = await (await on(first)).enter();
  const parked = (await on(first)).join();
  await until(async () => (await member.heartbeat()) === ErrorCode.REBALANCE_IN_PROGRESS);
  await moveGroup(second);
  t.like(await parked, { errorCode: ErrorCode.NOT_COORDINATOR });
});

test('commits that race with moves are either refused or kept, and no gateway logs a fault', async (t) => {
  const { first, second, moveGroup, on, topic } = await setUp(t);
  const clients = [await on(first), await on(second)];
  let isMoving = true;
  const moves = (async () => {
    for (const to of [second, first, second, first]) await moveGroup(to);
  })().finally(() => (isMoving = false));
  for (let offset = 1n, turn = 0; isMoving; offset++) {
    const client = clients[turn % 2];
    const [code] = await client.commitOne(topic, offset);
    const { errorCode, topics } = await client.fetch(topic);
    t.true([code, errorCode].every((each) => each === ErrorCode.NONE || each === ErrorCode.NOT_COORDINATOR));
    if (code) turn++;
    else if (!errorCode) t.is(topics[0].partitions[0].committedOffset, offset);
  }
  await moves;
  t.deepEqual([...first.logs, ...second.logs], []);
});

test('a group outlives the failure of its coordinator', async (t) => {
  const { first, second, on, topic, coordinatorOf } = await setUp(t);
  const here = await (await on(first)).enter();
  t.deepEqual(await here.commitOne(topic, 5n), [0]);
  first.link.isCut = true;
  await first.fence();
  await until(async () => (await coordinatorOf('g', 'group', second.wire)) === second);
  const there = await on(second, here);
  t.is(await there.heartbeat(), ErrorCode.NONE);
  t.like(await there.committed(topic), { committedOffset: 5n });
  first.link.isCut = false;
});
