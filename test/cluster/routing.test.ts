import test from 'ava';
import { ErrorCode } from '../../src/protocol/errors.ts';
import * as api from '../../src/protocol/generated/messages.ts';
import { batchOf, fetchOnce, produce, readValues, until } from '../support/records.ts';
import { startPair } from './routing-support.ts';

const NOT_LEADER = { errorCode: ErrorCode.NOT_LEADER_OR_FOLLOWER };

const describe = async ({ wire }, name = 't') => (await wire.call(api.Metadata, 12, { topics: [{ name }] })).topics[0];

async function fetchNewest(wire, topicId: string, query = {}, maxWaitMs = 0) {
  const topics = [{ topicId, partitions: [{ partition: 0, fetchOffset: 0, partitionMaxBytes: 1000, ...query }] }];
  const { responses, nodeEndpoints } = await wire.call(api.Fetch, 17, { maxWaitMs, minBytes: 1, topics });
  return { ...responses[0].partitions[0], nodeEndpoints };
}

test('each gateway names the same brokers and leaders, and lists only its own partitions as logs', async (t) => {
  const { gateways } = await startPair(t);
  const { partitions } = await describe(gateways[0]);
  t.deepEqual((await describe(gateways[1])).partitions, partitions);
  for (const each of partitions) t.like(each, { replicaNodes: [each.leaderId], isrNodes: [each.leaderId] });
  for (const { wire, nodeId } of gateways) {
    const { brokers } = await wire.call(api.DescribeCluster, 1, {});
    t.deepEqual(
      brokers.map(({ host, port }) => `${host}:${port}`),
      gateways.map(({ address }) => address),
    );
    const { results } = await wire.call(api.DescribeLogDirs, 4, { topics: null });
    t.deepEqual(
      results[0].topics.flatMap((topic) => topic.partitions.map(({ partitionIndex }) => partitionIndex)),
      partitions.filter(({ leaderId }) => leaderId === nodeId).map(({ partitionIndex }) => partitionIndex),
    );
  }
});

test('a partition that is led elsewhere is refused as such, and Produce and Fetch name its leader', async (t) => {
  const { leader, other, topicId } = await startPair(t);
  const { wire } = other;
  const currentLeader = { leaderId: leader.nodeId, leaderEpoch: (await describe(other)).partitions[0].leaderEpoch };
  const nodeEndpoints = [{ nodeId: leader.nodeId, port: Number(leader.address.split(':')[1]) }];
  const topicData = [{ name: 't', partitionData: [{ index: 0, records: batchOf(['a']) }] }];
  t.like(await wire.call(api.Produce, 11, { acks: -1, timeoutMs: 1000, topicData }), {
    responses: [{ partitionResponses: [{ ...NOT_LEADER, currentLeader }] }],
    nodeEndpoints,
  });
  t.like(await fetchNewest(wire, topicId), { ...NOT_LEADER, currentLeader, nodeEndpoints });

  const topics = [{ name: 't', topic: 't', partitions: [{ partitionIndex: 0, timestamp: -1 }], partitionIndexes: [0] }];
  const refusal = { topics: [{ partitions: [NOT_LEADER] }] };
  t.like(await wire.call(api.ListOffsets, 7, { topics }), refusal);
  t.like(await wire.call(api.DeleteRecords, 2, { topics }), refusal);
  t.like(await wire.call(api.OffsetForLeaderEpoch, 4, { topics }), refusal);
  t.like(await wire.call(api.DescribeProducers, 0, { topics }), refusal);
  t.like(await fetchOnce(wire, 't', 4, 0), { errorCode: ErrorCode.UNKNOWN_TOPIC_OR_PARTITION });
});

test('a move ends a waiting fetch, raises the epoch and keeps the records', async (t) => {
  const { leader, other, topicId, move } = await startPair(t);
  await produce(leader.wire, 't', 0, batchOf(['a']));
  const { leaderEpoch } = (await describe(leader)).partitions[0];
  const waiting = fetchNewest(await leader.connect(), topicId, { fetchOffset: 1 }, 3_600_000);
  await move('t', 0, other);
  t.like(await waiting, NOT_LEADER);
  t.deepEqual(await readValues(other.wire, 't'), ['a']);
  const stale = await fetchNewest(other.wire, topicId, { currentLeaderEpoch: leaderEpoch });
  t.like(stale, { errorCode: ErrorCode.FENCED_LEADER_EPOCH, currentLeader: { leaderId: other.nodeId } });
  t.true(stale.currentLeader.leaderEpoch > leaderEpoch);
});

test("a producer's second batch does not overtake a first that came before the partition did", async (t) => {
  const pair = await startPair(t);
  const send = (baseSequence: number) =>
    produce(pair.other.wire, 't', 0, batchOf([`${baseSequence}`], { producerId: 7, producerEpoch: 0, baseSequence }));
  t.like(await send(0), NOT_LEADER);
  await pair.move('t', 0, pair.other);
  t.not((await send(1)).errorCode, ErrorCode.NONE);
  t.like([await send(0), await send(1)], [{ baseOffset: 0 }, { baseOffset: 1 }]);
});

test('a reassignment is listed until it is done, and can be cancelled until then', async (t) => {
  const { leader, other } = await startPair(t);
  const alter = async (replicas: number[] | null) => {
    const topics = [{ name: 't', partitions: [{ partitionIndex: 0, replicas }] }];
    return (await other.wire.call(api.AlterPartitionReassignments, 1, { topics })).responses[0].partitions[0].errorCode;
  };
  const list = async (topics = null) => (await other.wire.call(api.ListPartitionReassignments, 0, { topics })).topics;
  for (const bad of [[], [99], [other.nodeId, other.nodeId]])
    t.is(await alter(bad), ErrorCode.INVALID_REPLICA_ASSIGNMENT);
  t.is(await alter(null), ErrorCode.NO_REASSIGNMENT_IN_PROGRESS);

  // The leader does not hear of it, and so does not hand over.
  leader.link.isCut = true;
  t.is(await alter([other.nodeId, leader.nodeId]), ErrorCode.NONE);
  const moving = { partitionIndex: 0, addingReplicas: [other.nodeId], removingReplicas: [leader.nodeId] };
  t.like(await list(), [{ name: 't', partitions: [moving] }]);
  t.deepEqual(await list([{ name: 't', partitionIndexes: [1] }]), []);
  t.is(await alter(null), ErrorCode.NONE);
  t.deepEqual(await list(), []);
  leader.link.isCut = false;
  t.is((await describe(other)).partitions[0].leaderId, leader.nodeId);
});

test('new partitions go to the first broker of their assignment', async (t) => {
  const { leader, other } = await startPair(t);
  const brokerIds = [other.nodeId, leader.nodeId];
  const assignments = [0, 1].map((partitionIndex) => ({ partitionIndex, brokerIds }));
  const topics = [{ name: 'placed', numPartitions: -1, replicationFactor: -1, assignments, count: 4 }];
  t.like(await leader.wire.call(api.CreateTopics, 7, { topics }), { topics: [{ errorCode: 0 }] });
  t.like(await leader.wire.call(api.CreatePartitions, 3, { topics }), { results: [{ errorCode: 0 }] });
  await until(async () =>
    (await describe(leader, 'placed')).partitions.every(({ leaderId }) => leaderId === other.nodeId),
  );
  t.is((await describe(leader, 'placed')).partitions.length, 4);
});

test('while the catalog is away, what needs it gets a retriable error on a connection that stays open', async (t) => {
  const { leader, database } = await startPair(t);
  const { wire } = leader;
  database.isAway = true;
  t.like(await describe(leader, 'unheard'), { errorCode: ErrorCode.LEADER_NOT_AVAILABLE });
  t.like(await produce(wire, 'unheard', 0, batchOf(['a'])), NOT_LEADER);
  t.like(await fetchOnce(wire, 'unheard', 0, 0), NOT_LEADER);
  const topics = [{ name: 'new', numPartitions: 1, replicationFactor: 1 }];
  t.like(await wire.call(api.CreateTopics, 7, { topics }), { topics: [{ errorCode: ErrorCode.REQUEST_TIMED_OUT }] });
  t.like(await wire.call(api.FindCoordinator, 3, { key: 'g' }), { errorCode: ErrorCode.COORDINATOR_NOT_AVAILABLE });
  const init = { transactionalId: null };
  t.like(await wire.call(api.InitProducerId, 4, init), { errorCode: ErrorCode.COORDINATOR_LOAD_IN_PROGRESS });
  database.isAway = false;
  t.like(await wire.call(api.CreateTopics, 7, { topics }), { topics: [{ errorCode: ErrorCode.NONE }] });
});

for (const [resourceType, resourceName, settings] of [
  [2, 't', { 'retention.ms': '50000', 'retention.bytes': '7' }],
  [4, '', { 'log.retention.ms': '50000', 'log.retention.bytes': '7' }],
  [32, 'g', { 'consumer.session.timeout.ms': '50000', 'consumer.heartbeat.interval.ms': '7000' }],
] as const) {
  test(`edits of one resource of type ${resourceType} on two gateways at once both hold, on both`, async (t) => {
    const { gateways } = await startPair(t);
    async function valuesOn({ wire }) {
      const resources = [{ resourceType, resourceName, configurationKeys: Object.keys(settings) }];
      const { configs } = (await wire.call(api.DescribeConfigs, 4, { resources })).results[0];
      return Object.fromEntries(configs.map(({ name, value }) => [name, value]));
    }
    for (const gateway of gateways) t.notDeepEqual(await valuesOn(gateway), settings);
    const edits = Object.entries(settings).map(([name, value], position) => {
      const resources = [{ resourceType, resourceName, configs: [{ name, value, configOperation: 0 }] }];
      return gateways[position].wire.call(api.IncrementalAlterConfigs, 1, { resources });
    });
    for (const reply of await Promise.all(edits)) t.like(reply, { responses: [{ errorCode: 0 }] });
    for (const gateway of gateways) t.deepEqual(await valuesOn(gateway), settings);
  });
}
