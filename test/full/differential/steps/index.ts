import type { Api } from '../../../../src/protocol/codec.ts';
import * as api from '../../../../src/protocol/generated/messages.ts';
import type { Step } from '../world.ts';
import { classicSteps } from './classic-groups.ts';
import { clusterSteps } from './cluster.ts';
import { configSteps } from './configs.ts';
import { consumerSteps } from './consumer-groups.ts';
import { fetchSteps } from './fetch.ts';
import { groupAdminSteps } from './group-admin.ts';
import { logSteps } from './logs.ts';
import { offsetSteps } from './offsets.ts';
import { produceSteps } from './produce.ts';
import { quotaSteps } from './quotas.ts';
import { signInSteps } from './sign-in.ts';
import { topicSteps } from './topics.ts';
import { transactionSteps } from './transactions.ts';

/** By the name of the API. */
export const steps: Record<string, Step> = {
  ...topicSteps,
  ...configSteps,
  ...clusterSteps,
  ...produceSteps,
  ...fetchSteps,
  ...logSteps,
  ...offsetSteps,
  ...classicSteps,
  ...consumerSteps,
  ...groupAdminSteps,
  ...transactionSteps,
  ...signInSteps,
  ...quotaSteps,
};

export function extraTurns(isOld: boolean): [api: Api, turns: number, lowestVersion?: number][] {
  if (isOld) return [[api.Produce, 25, 3]];
  return [
    [api.Produce, 70, 3],
    [api.Fetch, 25, 4],
    [api.DeleteRecords, 2],
    [api.JoinGroup, 8],
    [api.SyncGroup, 8],
    [api.OffsetCommit, 8],
    [api.OffsetDelete, 3],
    [api.ConsumerGroupHeartbeat, 35],
    [api.ConsumerGroupDescribe, 4],
    [api.TxnOffsetCommit, 5],
    [api.EndTxn, 10],
    [api.DescribeProducers, 5],
    [api.DescribeTransactions, 4],
    [api.IncrementalAlterConfigs, 4],
    [api.DescribeTopicPartitions, 2],
    [api.AlterUserScramCredentials, 2],
    [api.AlterClientQuotas, 1],
  ];
}
