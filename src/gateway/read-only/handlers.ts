// The one place that decides what a read-only broker serves. An API that is not named here is not served at all.
import * as api from '../../protocol/generated/messages.ts';
import { LogRation } from '../../system/log-ration.ts';
import type { Handler } from '../handler.ts';
import { metadata } from '../handlers/topics/metadata.ts';
import { metadataWithoutCreation, READ_ONLY, REFUSALS } from './refusals.ts';

/** These change nothing but the broker's own groups. */
const HARMLESS: ReadonlySet<number> = new Set(
  [
    ...[api.ApiVersions, api.Fetch, api.ListOffsets, api.OffsetForLeaderEpoch, api.DescribeTopicPartitions],
    ...[api.OffsetCommit, api.OffsetFetch, api.OffsetDelete, api.JoinGroup, api.SyncGroup, api.Heartbeat],
    ...[api.LeaveGroup, api.DescribeGroups, api.ListGroups, api.DeleteGroups],
    ...[api.ConsumerGroupHeartbeat, api.ConsumerGroupDescribe],
    ...[api.DescribeProducers, api.DescribeTransactions, api.ListTransactions],
    ...[api.SaslHandshake, api.SaslAuthenticate, api.DescribeUserScramCredentials],
    ...[api.DescribeConfigs, api.ListConfigResources, api.DescribeCluster, api.DescribeLogDirs],
    api.DescribeClientQuotas,
    ...[api.UpdateFeatures, api.ElectLeaders, api.AlterPartitionReassignments, api.ListPartitionReassignments],
    api.DescribeAcls,
  ].map(({ key }) => key),
);

export function readOnlyHandlers(handlers: readonly Handler[]): Handler[] {
  // Some replies have no room for a message, so the log has it too.
  const warnings = new LogRation({ periodMs: 60_000, lines: REFUSALS.size });
  return handlers.flatMap((handler): Handler | [] => {
    const { key, name } = handler.api;
    if (HARMLESS.has(key)) return handler;
    if (handler === metadata) {
      const handle: typeof metadata.handle = (...call) => metadataWithoutCreation(metadata, ...call);
      return { ...metadata, handle };
    }
    const refuse = REFUSALS.get(key);
    if (!refuse) return [];
    return {
      ...handler,
      handle(request, services, call) {
        const refusal = refuse(request, services);
        if (!refusal) return handler.handle(request, services, call);
        warnings.offer(services.clock, { subject: name }, () =>
          services.logger.warn({ clientId: call.clientId }, `Refused ${name}. ${READ_ONLY}`),
        );
        return refusal;
      },
    };
  });
}
