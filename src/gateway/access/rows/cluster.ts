import * as api from '../../../protocol/generated/messages.ts';
import { Operation } from '../../../security/access.ts';
import * as refuse from '../../refusals.ts';
import type { Gate } from '../gate.ts';
import { edited, onCluster, OPEN, row, screened, type Row } from '../row.ts';

const { alter, describe } = Operation;

/** Kafka lists every topic to whoever may describe the cluster. */
function seen<Topic extends { name?: string }>(topics: readonly Topic[] = [], gate: Gate): Topic[] {
  return topics.filter(({ name }) => gate.sees(name!));
}

export const CLUSTER_ROWS: readonly Row[] = [
  row(api.ApiVersions, OPEN),
  row(api.SaslHandshake, OPEN),
  row(api.SaslAuthenticate, OPEN),
  row(
    api.DescribeCluster,
    edited((reply, gate) =>
      reply.clusterAuthorizedOperations === undefined ? {} : { clusterAuthorizedOperations: gate.clusterOperations },
    ),
  ),
  row(
    api.DescribeLogDirs,
    onCluster(
      describe,
      refuse.outright,
      screened((name, gate) => gate.sees(name)),
    ),
  ),
  row(
    api.ListPartitionReassignments,
    onCluster(
      describe,
      ({ topics }, why) => ({ ...why, ...refuse.eachIndex({ topics: topics ?? [] }, why) }),
      edited(({ topics }, gate) => ({ topics: seen(topics, gate) })),
    ),
  ),
  row(api.AlterPartitionReassignments, onCluster(alter, refuse.alterReassignments)),
  row(api.ElectLeaders, onCluster(alter, refuse.electLeaders)),
  row(api.UpdateFeatures, onCluster(alter, refuse.outright)),
  row(api.DescribeAcls, onCluster(describe, refuse.outright)),
  row(api.CreateAcls, onCluster(alter, refuse.createAcls)),
  row(api.DeleteAcls, onCluster(alter, refuse.deleteAcls)),
  row(
    api.DescribeUserScramCredentials,
    onCluster(describe, ({ users }, why) => ({ ...why, results: users?.map(({ name }) => ({ user: name, ...why })) })),
  ),
  row(api.AlterUserScramCredentials, onCluster(alter, refuse.alterCredentials)),
  row(
    api.DescribeClientQuotas,
    onCluster(Operation.describeConfigs, (_, why) => ({ ...why, entries: null })),
  ),
  row(api.AlterClientQuotas, onCluster(Operation.alterConfigs, refuse.alterQuotas)),
];
