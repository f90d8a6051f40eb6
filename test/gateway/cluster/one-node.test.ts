import test from 'ava';
import { ErrorCode } from '../../../src/protocol/errors.ts';
import {
  AlterPartitionReassignments,
  CreateAcls,
  DeleteAcls,
  DescribeAcls,
} from '../../../src/protocol/generated/messages.ts';
import { DescribeLogDirs, ElectLeaders, ListPartitionReassignments } from '../../../src/protocol/generated/messages.ts';
import { batchOf, createTopic, produce } from '../../support/records.ts';
import { codes, everyVersion, open } from '../topics/support.ts';

const UNKNOWN = ErrorCode.UNKNOWN_TOPIC_OR_PARTITION;

test("a partition's size counts each record once, whether in the tail, on disk or evicted", async (t) => {
  const { broker, connection: wire } = await open(t);
  await createTopic(wire, 'orders', 2);
  const batch = batchOf(['x'.repeat(1000)]);
  async function batchesHeld(version = 4) {
    const { results } = await wire.call(DescribeLogDirs, version, { topics: null });
    const { partitions } = results[0]!.topics.find(({ name }) => name === 'orders')!;
    // A segment adds a few bytes of checksum.
    return partitions.map(({ partitionSize }) => Math.floor(partitionSize / batch.length));
  }
  await produce(wire, 'orders', 1, batch);
  t.deepEqual(await batchesHeld(), [0, 1]);
  await broker.offload();
  await produce(wire, 'orders', 1, batch);
  t.deepEqual(await batchesHeld(), [0, 2]);
  await broker.offload({ evict: true });
  for (const version of everyVersion(DescribeLogDirs)) t.deepEqual(await batchesHeld(version), [0, 2]);
});

test('DescribeLogDirs reports the disk, and leaves out repeats and what does not exist', async (t) => {
  const { broker, connection: wire } = await open(t);
  await createTopic(wire, 'orders', 2);
  const topics = ['orders', 'missing', 'orders'].map((topic) => ({ topic, partitions: [1, 1, 2, -1] }));
  const folder = (await wire.call(DescribeLogDirs, 4, { topics })).results[0]!;
  t.is(folder.logDir, broker.dataDir);
  t.true(folder.usableBytes > 0 && folder.usableBytes <= folder.totalBytes);
  t.deepEqual(
    folder.topics.map(({ name, partitions }) => [name, partitions.map((each) => each.partitionIndex)]),
    [['orders', [1]]],
  );
});

test('a partition can be reassigned only to where it is, so nothing is ever under way', async (t) => {
  const { connection: wire, nodeId } = await open(t);
  await createTopic(wire, 'orders');
  const partitions = [[nodeId], null, [], [nodeId, 2]].map((replicas) => ({ partitionIndex: 0, replicas }));
  const topics = ['orders', 'missing'].map((name) => ({ name, partitions }));
  const { responses } = await wire.call(AlterPartitionReassignments, 1, { topics });
  const { NONE, NO_REASSIGNMENT_IN_PROGRESS, INVALID_REPLICA_ASSIGNMENT: INVALID } = ErrorCode;
  t.deepEqual(codes(responses[0]!.partitions), [NONE, NO_REASSIGNMENT_IN_PROGRESS, INVALID, INVALID]);
  t.deepEqual(codes(responses[1]!.partitions), Array(4).fill(UNKNOWN));
  const listed = await wire.call(ListPartitionReassignments, 0, { topics: null });
  t.deepEqual([listed.errorCode, listed.topics], [NONE, []]);
});

test('no partition needs an election', async (t) => {
  const { connection: wire } = await open(t);
  await createTopic(wire, 'orders');
  async function elect(electionType: number, partitions?: number[]) {
    const topicPartitions = partitions ? [{ topic: 'orders', partitions }] : null;
    const reply = await wire.call(ElectLeaders, 2, { electionType, topicPartitions });
    return codes(reply.replicaElectionResults[0]!.partitionResult);
  }
  t.deepEqual(await elect(1, [0, 1]), [ErrorCode.ELECTION_NOT_NEEDED, UNKNOWN]);
  t.deepEqual(await elect(0), []);
  t.deepEqual(await elect(2, [0]), [ErrorCode.INVALID_REQUEST]);
});

test('every request about ACLs is told that security is disabled', async (t) => {
  const { connection: wire } = await open(t);
  const described = await wire.call(DescribeAcls, 3, {});
  const { results } = await wire.call(CreateAcls, 3, { creations: [{}, {}] });
  const { filterResults } = await wire.call(DeleteAcls, 3, { filters: [{}] });
  t.deepEqual(codes([described, ...results, ...filterResults]), Array(4).fill(ErrorCode.SECURITY_DISABLED));
});
