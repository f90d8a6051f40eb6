// A request to each API, and the ACLs that it needs.
import type { Api } from '../../../src/protocol/codec.ts';
import * as api from '../../../src/protocol/generated/messages.ts';
import { creations } from '../../support/acls.ts';
import { batchOf } from '../../support/records.ts';

export interface Target {
  name: string;
  topicId: string;
}

export interface Case {
  request(topic: Target, version: number): unknown;
  /** Each one is needed. They are given as the end of an ACL's words, with T for the topic's name. */
  needs(version: number): string[];
  /** Whether the reply leaves out what is denied, where others have an error. */
  isFiltered?: boolean;
}

function asks<Input>(
  { name }: Api<unknown, Input>,
  needs: string[] | Case['needs'],
  request: (topic: Target, version: number) => NoInfer<Input>,
  isFiltered = false,
): [string, Case] {
  return [name, { request, needs: Array.isArray(needs) ? () => needs : needs, isFiltered }];
}

export const [GROUP, TRANSACTION] = ['the-group', 'the-transaction'];
const [groupId, transactionalId] = [GROUP, TRANSACTION];
const READ_GROUP = `read group ${GROUP}`;
const DESCRIBE_GROUP = `describe group ${GROUP}`;
const WRITE_ID = `write transactionalId ${TRANSACTION}`;
const DESCRIBE_ID = `describe transactionalId ${TRANSACTION}`;
const first = { partitions: [{ partitionIndex: 0 }] };
const numbered = ({ name }: Target) => [{ name, topic: name, partitions: [0], partitionIndexes: [0] }];
const offsets = (topic: Target) => [{ ...topic, partitions: [{ partitionIndex: 0, committedOffset: 7n }] }];
const configs = ({ name }: Target) => ({
  resources: [{ resourceType: 2, resourceName: name, configs: [{ name: 'retention.bytes', value: '99999999' }] }],
});
const ANY_ACL = {
  ...{ resourceTypeFilter: 1, operation: 1, permissionType: 1 },
  ...{ resourceNameFilter: null, principalFilter: 'User:other', hostFilter: null },
};

export const cases = new Map([
  asks(api.ApiVersions, [], () => ({ clientSoftwareName: 'a', clientSoftwareVersion: '1' })),
  asks(api.SaslHandshake, [], () => ({ mechanism: 'PLAIN' })),
  asks(api.SaslAuthenticate, [], () => ({})),
  asks(api.DescribeCluster, [], () => ({})),
  asks(api.Produce, ['write topic T'], (topic) => ({
    acks: -1,
    topicData: [{ ...topic, partitionData: [{ index: 0, records: batchOf(['new']) }] }],
  })),
  asks(
    api.Fetch,
    (version) => (version < 4 ? [] : ['read topic T']),
    ({ name, topicId }) => ({
      topics: [{ topic: name, topicId, partitions: [{ partitionMaxBytes: 1000 }] }],
    }),
  ),
  asks(api.ListOffsets, ['describe topic T'], ({ name }) => ({
    topics: [{ name, partitions: [{ timestamp: -1 }] }],
  })),
  asks(api.OffsetForLeaderEpoch, ['describe topic T'], ({ name }) => ({ topics: [{ topic: name, partitions: [{}] }] })),
  asks(api.DeleteRecords, ['delete topic T'], ({ name }) => ({ topics: [{ name, partitions: [{ offset: 1 }] }] })),
  asks(api.DescribeProducers, ['read topic T'], (topic) => ({ topics: numbered(topic) })),
  asks(api.Metadata, ['describe topic T'], ({ name, topicId }, version) => ({
    topics: [version === 13 ? { name: null, topicId } : { name }],
  })),
  asks(api.DescribeTopicPartitions, ['describe topic T'], ({ name }) => ({ topics: [{ name }] })),
  asks(api.CreateTopics, ['create topic T'], ({ name }) => ({
    topics: [{ name, numPartitions: 1, replicationFactor: 1 }],
  })),
  asks(api.CreatePartitions, ['alter topic T'], ({ name }) => ({ topics: [{ name, count: 2, assignments: null }] })),
  asks(api.DeleteTopics, ['delete topic T'], ({ name, topicId }) => ({
    topicNames: [name],
    topics: [{ name: null, topicId }],
  })),
  asks(api.DescribeConfigs, ['describeConfigs topic T'], configs),
  asks(api.AlterConfigs, ['alterConfigs topic T'], configs),
  asks(api.IncrementalAlterConfigs, ['alterConfigs topic T'], configs),
  asks(api.ListConfigResources, ['describeConfigs cluster'], () => ({})),
  asks(api.FindCoordinator, [DESCRIBE_GROUP], () => ({ key: groupId, coordinatorKeys: [groupId] })),
  asks(api.JoinGroup, [READ_GROUP], () => ({ groupId, sessionTimeoutMs: 10_000, protocolType: 'consumer' })),
  asks(api.SyncGroup, [READ_GROUP], () => ({ groupId, protocolType: 'consumer', protocolName: 'range' })),
  asks(api.Heartbeat, [READ_GROUP], () => ({ groupId })),
  asks(api.LeaveGroup, [READ_GROUP], () => ({ groupId })),
  asks(api.ConsumerGroupHeartbeat, ['read group T', 'describe topic T'], ({ name }) => ({
    ...{ groupId: name, memberId: 'm', rebalanceTimeoutMs: 1000 },
    ...{ subscribedTopicNames: [name], topicPartitions: [] },
  })),
  asks(api.ConsumerGroupDescribe, [DESCRIBE_GROUP], () => ({ groupIds: [groupId] })),
  asks(api.DescribeGroups, [DESCRIBE_GROUP], () => ({ groups: [groupId] })),
  asks(api.DeleteGroups, ['delete group T'], ({ name }) => ({ groupsNames: [name] })),
  asks(api.ListGroups, [DESCRIBE_GROUP], () => ({}), true),
  asks(api.OffsetCommit, [READ_GROUP, 'read topic T'], (topic) => ({ groupId, topics: offsets(topic) })),
  asks(api.OffsetFetch, [DESCRIBE_GROUP, 'describe topic T'], (topic) => {
    const query = { groupId, topics: [{ ...topic, partitionIndexes: [0] }] };
    return { ...query, groups: [query] };
  }),
  asks(api.OffsetDelete, [`delete group ${GROUP}`, 'read topic T'], ({ name }) => ({
    groupId,
    topics: [{ name, ...first }],
  })),
  asks(api.InitProducerId, [WRITE_ID], () => ({ transactionalId, transactionTimeoutMs: 60_000 })),
  asks(
    api.AddPartitionsToTxn,
    (version) => (version < 4 ? [WRITE_ID, 'write topic T'] : ['clusterAction cluster']),
    (topic) => ({
      ...{ v3AndBelowTransactionalId: transactionalId, v3AndBelowTopics: numbered(topic) },
      transactions: [{ transactionalId, topics: numbered(topic) }],
    }),
  ),
  asks(api.AddOffsetsToTxn, [WRITE_ID, READ_GROUP], () => ({ transactionalId, groupId })),
  asks(api.TxnOffsetCommit, [WRITE_ID, READ_GROUP, 'read topic T'], (topic) => ({
    ...{ transactionalId, groupId, topics: offsets(topic) },
  })),
  asks(api.EndTxn, [WRITE_ID], () => ({ transactionalId })),
  asks(api.WriteTxnMarkers, ['clusterAction cluster'], (topic) => ({
    markers: [{ producerId: 99, topics: numbered(topic) }],
  })),
  asks(api.DescribeTransactions, [DESCRIBE_ID], () => ({ transactionalIds: [transactionalId] })),
  asks(api.ListTransactions, [DESCRIBE_ID], () => ({}), true),
  asks(api.DescribeLogDirs, ['describe cluster'], (topic) => ({ topics: numbered(topic) })),
  asks(api.ListPartitionReassignments, ['describe cluster'], (topic) => ({ topics: numbered(topic) })),
  asks(api.AlterPartitionReassignments, ['alter cluster'], ({ name }) => ({ topics: [{ name, ...first }] })),
  asks(api.ElectLeaders, ['alter cluster'], (topic) => ({ topicPartitions: numbered(topic) })),
  asks(api.UpdateFeatures, ['alter cluster'], () => ({})),
  asks(api.DescribeAcls, ['describe cluster'], () => ANY_ACL),
  asks(api.CreateAcls, ['alter cluster'], ({ name }) => creations(`allow other read topic ${name}`)),
  asks(api.DeleteAcls, ['alter cluster'], () => ({ filters: [ANY_ACL] })),
  asks(api.DescribeUserScramCredentials, ['describe cluster'], () => ({ users: null })),
  asks(api.AlterUserScramCredentials, ['alter cluster'], () => ({ deletions: [{ name: 'other', mechanism: 1 }] })),
  asks(api.DescribeClientQuotas, ['describeConfigs cluster'], () => ({})),
  asks(api.AlterClientQuotas, ['alterConfigs cluster'], () => ({
    entries: [
      { entity: [{ entityType: 'user', entityName: 'other' }], ops: [{ key: 'producer_byte_rate', value: 9 }] },
    ],
  })),
]);
