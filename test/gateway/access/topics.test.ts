// What a user is shown of topics that a request does not name, or names only by id.
import test, { type ExecutionContext } from 'ava';
import { Attribute } from '../../../src/protocol/batch.ts';
import { ErrorCode } from '../../../src/protocol/errors.ts';
import * as api from '../../../src/protocol/generated/messages.ts';
import { errorCodesIn, show } from '../../full/differential/tree.ts';
import { setAcls } from '../../support/acls.ts';
import { batchOf, createTopic, produce, readValues, recordsIn, until } from '../../support/records.ts';
import { ADMINISTRATOR, connectAs, startSignInBroker } from '../../support/sign-in.ts';

const { TOPIC_AUTHORIZATION_FAILED: DENIED, UNKNOWN_TOPIC_ID } = ErrorCode;

async function setUp(t: ExecutionContext, ...acls: string[]) {
  const broker = await startSignInBroker(t);
  await Promise.all(['ann', 'bob'].map((name) => broker.addUser(name)));
  const ids: Record<string, string> = {};
  for (const name of ['a-open', 'b-secret', 'c-open', 'd-secret']) ids[name] = await createTopic(broker.admin, name, 2);
  const allow = (...lines: string[]) => setAcls(broker.security, ...lines);
  await allow(...acls);
  return { ...broker, ids, allow, ann: await broker.connectAs('ann'), bob: await broker.connectAs('bob') };
}

const SEES_OPEN = ['allow ann read topic a-open', 'allow ann read topic c-open'];
const names = (topics: { name: string | null }[]) => topics.map(({ name }) => name);
const writeOf = (name: string, topicId?: string) => ({
  ...{ name, topicId },
  partitionData: [{ index: 0, records: batchOf([`to ${name}`]) }],
});

test('no listing shows a topic that may not be described, even to a user of the cluster and the group', async (t) => {
  const wide = ['describe cluster', 'describeConfigs cluster', 'all group *', 'all transactionalId *'];
  const { ann, admin } = await setUp(t, ...SEES_OPEN, ...wide.map((words) => `allow ann ${words}`));
  const both = ['a-open', 'b-secret'];
  const offsets = both.map((name) => ({ name, partitions: [{ committedOffset: 1n }] }));
  await admin.call(api.OffsetCommit, 8, { groupId: 'g', topics: offsets });
  const producer = await admin.call(api.InitProducerId, 4, { transactionalId: 'x', transactionTimeoutMs: 60_000 });
  await admin.call(api.AddPartitionsToTxn, 3, {
    ...{ v3AndBelowTransactionalId: 'x', v3AndBelowProducerId: producer.producerId },
    v3AndBelowTopics: both.map((name) => ({ name, partitions: [0] })),
  });
  const replies = [
    await ann.call(api.Metadata, 0, { topics: [] }),
    await ann.call(api.Metadata, 13, { topics: null }),
    await ann.call(api.DescribeTopicPartitions, 0, {}),
    await ann.call(api.DescribeLogDirs, 4, { topics: null }),
    await ann.call(api.ListConfigResources, 1, {}),
    await ann.call(api.OffsetFetch, 7, { groupId: 'g', topics: null }),
    await ann.call(api.OffsetFetch, 9, { groups: [{ groupId: 'g', topics: null }] }),
    await ann.call(api.DescribeTransactions, 0, { transactionalIds: ['x'] }),
  ];
  for (const reply of replies.map(show)) {
    t.regex(reply, /a-open/);
    t.notRegex(reply, /secret|__consumer|__transaction/);
  }
  t.deepEqual(names((await ann.call(api.Metadata, 0, { topics: [{ name: 'b-secret' }] })).topics), ['b-secret']);
});

test('pages of topics are filled from what is seen, and no cursor names anything else', async (t) => {
  const { ann, admin } = await setUp(t, ...SEES_OPEN);
  const topics = Array.from({ length: 9 }, (_, at) => ({
    name: `b-secret${at}`,
    numPartitions: 1,
    replicationFactor: 1,
  }));
  await admin.call(api.CreateTopics, 7, { topics });
  const first = await ann.call(api.DescribeTopicPartitions, 0, { responsePartitionLimit: 2 });
  t.deepEqual([names(first.topics), first.nextCursor], [['a-open'], { topicName: 'c-open', partitionIndex: 0 }]);
  const last = await ann.call(api.DescribeTopicPartitions, 0, { responsePartitionLimit: 2, cursor: first.nextCursor });
  t.deepEqual([names(last.topics), last.nextCursor], [['c-open'], null]);
  t.is(last.topics[0].topicAuthorizedOperations, (1 << 3) | (1 << 8));
});

test('a topic is auto-created only for a user who may create it', async (t) => {
  const { ann, admin } = await setUp(
    t,
    'allow ann describe topic new-*',
    'allow ann create topic new-yes',
    ...SEES_OPEN,
  );
  const { topics } = await ann.call(api.Metadata, 12, {
    topics: ['new-yes', 'new-no', 'a-open'].map((name) => ({ name })),
  });
  t.deepEqual(Object.fromEntries(topics.map(({ name, errorCode }) => [name, errorCode])), {
    ...{ 'new-yes': 0, 'new-no': DENIED, 'a-open': 0 },
  });
  t.false(names((await admin.call(api.Metadata, 12, { topics: null })).topics).includes('new-no'));
});

test("creating a topic shows neither its configs nor a hidden topic's name without the right", async (t) => {
  const { ann, admin } = await setUp(t, 'allow ann create topic x.*', 'allow ann describe topic x_seen');
  for (const name of ['x_seen', 'x_hidden']) await createTopic(admin, name);
  const topics = ['x.new', 'x.seen', 'x.hidden'].map((name) => ({ name, numPartitions: 1, replicationFactor: 1 }));
  const [created, seen, hidden] = (await ann.call(api.CreateTopics, 7, { topics })).topics;
  t.like(created, { errorCode: 0, topicConfigErrorCode: DENIED, numPartitions: -1, configs: [] });
  t.regex(seen.errorMessage!, /x_seen/);
  t.like(hidden, { errorCode: ErrorCode.INVALID_TOPIC_EXCEPTION, errorMessage: 'This name is not available.' });
});

test('the rights to create and delete on the cluster cover every topic', async (t) => {
  const { ann } = await setUp(t, 'allow ann create cluster', 'allow ann delete cluster');
  await createTopic(ann, 'new');
  t.deepEqual(errorCodesIn(await ann.call(api.DeleteTopics, 5, { topicNames: ['new'] })), []);
});

test('the allowed part of a write is stored, and with acks=0 the rest closes the connection', async (t) => {
  const { ann, admin } = await setUp(t, 'allow ann write topic a-open');
  const topicData = [writeOf('b-secret'), writeOf('a-open')];
  t.deepEqual(errorCodesIn(await ann.call(api.Produce, 9, { acks: -1, topicData })), [DENIED]);
  ann.send(api.Produce, 9, { acks: 0, topicData });
  await until(() => ann.socket.destroyed);
  await until(async () => (await readValues(admin, 'a-open')).length === 2);
  t.deepEqual(await readValues(admin, 'b-secret'), []);
});

test('writes by id keep their bytes and their order while the name is looked up', async (t) => {
  const first = await setUp(t, 'allow ann write topic a-open', 'allow ann describe topic c-open');
  await first.stop();
  const { address, admin } = await startSignInBroker(t, { dataDir: first.dataDir });
  const ann = await connectAs(t, address, 'ann');
  const values = Array.from({ length: 20 }, (_, at) => `${at}`.repeat(5000));
  const write = (name: string, value: string) => {
    const partitionData = [{ index: 0, records: batchOf([value]) }];
    return ann.call(api.Produce, 13, { acks: -1, topicData: [{ topicId: first.ids[name], partitionData }] });
  };
  const replies = await Promise.all([
    ...values.map((value) => write('a-open', value)),
    write('b-secret', ''),
    write('c-open', ''),
  ]);
  t.deepEqual(errorCodesIn(replies), [UNKNOWN_TOPIC_ID, DENIED]);
  t.deepEqual(await readValues(admin, 'a-open'), values);
});

test('a transactional batch needs its transactional id, and an idempotent producer any topic', async (t) => {
  const { ann, bob } = await setUp(t, 'allow ann write topic a-*', 'allow bob read topic *');
  const records = batchOf(['x'], {
    producerId: 5,
    producerEpoch: 0,
    baseSequence: 0,
    attributes: Attribute.transactional,
  });
  const request = { acks: -1, transactionalId: 'x', topicData: [{ name: 'a-open', partitionData: [{ records }] }] };
  t.deepEqual(errorCodesIn(await ann.call(api.Produce, 12, request)), [
    ErrorCode.TRANSACTIONAL_ID_AUTHORIZATION_FAILED,
  ]);
  t.like(await ann.call(api.InitProducerId, 4, { transactionalId: null }), { errorCode: 0 });
  t.like(await bob.call(api.InitProducerId, 4, { transactionalId: null }), {
    errorCode: ErrorCode.CLUSTER_AUTHORIZATION_FAILED,
  });
});

for (const version of [12, 17]) {
  test(`a right that is taken away stops a fetch session, even one that is waiting, in v${version}`, async (t) => {
    const { ann, admin, allow, ids } = await setUp(t, ...SEES_OPEN);
    const topics = [{ topic: 'a-open', topicId: ids['a-open'], partitions: [{ partitionMaxBytes: 1000 }] }];
    const { sessionId } = await ann.call(api.Fetch, version, { sessionEpoch: 0, topics });
    const waiting = ann.call(api.Fetch, version, { sessionId, sessionEpoch: 1, minBytes: 1, maxWaitMs: 60_000 });
    await allow('allow ann describe topic a-open');
    await produce(admin, 'a-open', 0, batchOf(['later']));
    const [partition] = (await waiting).responses[0].partitions;
    t.deepEqual([partition.errorCode, partition.highWatermark, recordsIn(partition.records)], [DENIED, -1, []]);
    await allow(...SEES_OPEN);
    const { responses } = await ann.call(api.Fetch, version, { sessionId, sessionEpoch: 2 });
    t.is(recordsIn(responses[0].partitions[0].records)[0].value, 'later');
  });
}

test("a fetch session is its principal's alone, and a replica's id gains nothing", async (t) => {
  const { ann, bob, allow, address } = await setUp(t, ...SEES_OPEN, 'allow bob read topic *');
  const topics = [{ topic: 'a-open', partitions: [{ partitionMaxBytes: 1000 }] }];
  const { sessionId } = await ann.call(api.Fetch, 12, { sessionEpoch: 0, topics });
  for (const other of [bob, await connectAs(t, address, ADMINISTRATOR)]) {
    const { errorCode } = await other.call(api.Fetch, 12, { sessionId, sessionEpoch: 1 });
    t.is(errorCode, ErrorCode.FETCH_SESSION_ID_NOT_FOUND);
    await other.call(api.Fetch, 12, { sessionId, sessionEpoch: -1 });
  }
  t.like(await ann.call(api.Fetch, 12, { sessionId, sessionEpoch: 1 }), { errorCode: 0, sessionId });
  t.deepEqual(errorCodesIn(await ann.call(api.Fetch, 12, { replicaId: 2, topics })), [DENIED]);
  await allow('allow ann clusterAction cluster');
  t.deepEqual(errorCodesIn(await ann.call(api.Fetch, 12, { replicaId: 2, topics })), [DENIED]);
});

test('a pattern matches only the topics that all of its subscribers may describe, as their ACLs change', async (t) => {
  const base = ['allow * all group g', 'allow bob read topic *'];
  const { ann, bob, allow, ids } = await setUp(t, ...base, ...SEES_OPEN);
  const member = (wire: typeof ann, memberId: string) => {
    let [memberEpoch, topicPartitions] = [0, [] as { topicId: string; partitions: number[] }[]];
    const held = () => Object.keys(ids).filter((name) => topicPartitions.some(({ topicId }) => topicId === ids[name]));
    async function beat() {
      const profile = { subscribedTopicRegex: '.*', rebalanceTimeoutMs: 60_000, serverAssignor: 'range' };
      const request = { groupId: 'g', memberId, memberEpoch, topicPartitions, ...profile };
      const reply = await wire.call(api.ConsumerGroupHeartbeat, 1, request);
      t.is(reply.errorCode, 0);
      [memberEpoch, topicPartitions] = [reply.memberEpoch, reply.assignment!.topicPartitions];
      return held();
    }
    return { beat };
  };
  const [strong, weak] = [member(bob, 'm1'), member(ann, 'm2')];
  const settle = async () => {
    const seen = new Set<string>();
    for (let round = 0; round < 4; round++) {
      for (const name of await weak.beat()) seen.add(name);
      await strong.beat();
    }
    return [...seen];
  };
  t.deepEqual(await strong.beat(), Object.keys(ids));
  const describe = () => ann.call(api.ConsumerGroupDescribe, 1, { groupIds: ['g'] });
  t.like((await describe()).groups[0], { errorCode: DENIED, members: [] });

  t.deepEqual(await settle(), ['a-open', 'c-open']);
  t.is((await describe()).groups[0].members.length, 2);
  await allow(...base, 'allow ann read topic c-open', 'allow ann read topic d-secret');
  t.deepEqual(await settle(), ['c-open', 'd-secret']);
  await ann.call(api.ConsumerGroupHeartbeat, 1, { groupId: 'g', memberId: 'm2', memberEpoch: -1 });
  await strong.beat();
  t.deepEqual(await strong.beat(), Object.keys(ids));
});
