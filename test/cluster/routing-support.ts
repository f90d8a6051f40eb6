import type { ExecutionContext } from 'ava';
import { AlterPartitionReassignments } from '../../src/protocol/generated/messages.ts';
import { startTestCluster } from '../support/cluster.ts';
import { createTopic, until } from '../support/records.ts';

/** Two gateways and the topic `t`, whose partition 0 `leader` leads and `other` does not. */
export async function startPair(t: ExecutionContext) {
  const cluster = await startTestCluster(t, 2);
  const topicId = await createTopic(cluster.gateways[0].wire, 't', 4);
  const otherThan = (gateway) => cluster.gateways.find((each) => each !== gateway);
  const asker = await cluster.gateways[0].connect();

  async function reassign(name: string, partitionIndex: number, replicas: number[] | null) {
    const topics = [{ name, partitions: [{ partitionIndex, replicas }] }];
    return (await asker.call(AlterPartitionReassignments, 1, { topics })).responses[0].partitions[0].errorCode;
  }

  async function move(name: string, index: number, to) {
    t.is(await reassign(name, index, [to.nodeId]), 0);
    await until(async () => (await cluster.leaderOf(name, index, asker)) === to);
  }

  const leader = await cluster.leaderOf('t');
  return { ...cluster, topicId, leader, other: otherThan(leader), otherThan, reassign, move };
}
