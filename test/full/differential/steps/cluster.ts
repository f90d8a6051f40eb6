import * as api from '../../../../src/protocol/generated/messages.ts';
import { TOPIC_RESOURCE } from '../settle.ts';
import type { Step, World } from '../world.ts';
import { TIMEOUT_MS as timeoutMs } from './topics.ts';

const [ANY, READ, ALLOW, LITERAL] = [1, 3, 3, 3];
const ANY_ACL = { resourceTypeFilter: ANY, patternTypeFilter: LITERAL, operation: ANY, permissionType: ANY };

function topicPartitions(world: World) {
  return world
    .places()
    .map(({ name, indexes }) => ({ name, topic: name, partitions: indexes, partitionIndexes: indexes }));
}

export const clusterSteps: Record<string, Step> = {
  async ApiVersions({ pair, random }, version) {
    const name = () => random.mostly('varve-1.0', '', 'a b', '-x');
    await pair.ask(api.ApiVersions, version, { clientSoftwareName: name(), clientSoftwareVersion: name() });
  },

  async DescribeCluster({ pair, random }, version) {
    await pair.ask(api.DescribeCluster, version, {
      includeClusterAuthorizedOperations: random.flip(),
      endpointType: random.pick([1, 1, 1, 2, 9]),
      includeFencedBrokers: random.flip(),
    });
  },

  async FindCoordinator({ pair, random, groupIds, transactionalIds }, version) {
    const coordinatorKeys = random.mostly(random.some([...groupIds, ...transactionalIds, ''], 3), []);
    await pair.ask(api.FindCoordinator, version, {
      key: coordinatorKeys[0],
      coordinatorKeys,
      keyType: random.below(2),
    });
  },

  async DescribeLogDirs(world, version) {
    const topics = world.random.mostly(topicPartitions(world), null, []);
    await world.pair.ask(api.DescribeLogDirs, version, { topics }, ({ results }) => {
      for (const result of results) {
        // These depend on the machine.
        Object.assign(result, { logDir: '', totalBytes: 0, usableBytes: 0 });
        if (topics === null) result.topics = result.topics.filter(({ name }) => world.owns(name));
      }
    });
  },

  async AlterPartitionReassignments(world, version) {
    const { random } = world;
    const topics = world.places().map(({ name, indexes }) => ({
      name,
      partitions: indexes.map((partitionIndex) => ({
        partitionIndex,
        replicas: random.pick([[1], [1], null, [], [7], [1, 1]]),
      })),
    }));
    await world.pair.ask(api.AlterPartitionReassignments, version, {
      topics,
      timeoutMs,
      allowReplicationFactorChange: random.flip(),
    });
  },

  async ListPartitionReassignments(world, version) {
    const topics = world.random.mostly(topicPartitions(world), null);
    await world.pair.ask(api.ListPartitionReassignments, version, { topics, timeoutMs });
  },

  async ElectLeaders(world, version) {
    const request = { topicPartitions: topicPartitions(world), electionType: world.random.below(2), timeoutMs };
    await world.pair.ask(api.ElectLeaders, version, request);
  },

  /** Only a feature that does not exist, because other sequences share the broker. */
  async UpdateFeatures({ pair, random }, version) {
    const update = { feature: 'no.such.feature', maxVersionLevel: random.pick([1, 2, -1]), upgradeType: 1 };
    await pair.ask(api.UpdateFeatures, version, { featureUpdates: [update], timeoutMs, validateOnly: true });
  },

  DescribeAcls: ({ pair }, version) => pair.ask(api.DescribeAcls, version, ANY_ACL),

  async CreateAcls({ pair, prefix }, version) {
    const resource = { resourceType: TOPIC_RESOURCE, resourceName: `${prefix}absent`, resourcePatternType: LITERAL };
    const creation = { ...resource, principal: 'User:ann', host: '*', operation: READ, permissionType: ALLOW };
    await pair.ask(api.CreateAcls, version, { creations: [creation] });
  },

  DeleteAcls: ({ pair, prefix }, version) =>
    pair.ask(api.DeleteAcls, version, { filters: [{ ...ANY_ACL, resourceNameFilter: `${prefix}absent` }] }),
};
