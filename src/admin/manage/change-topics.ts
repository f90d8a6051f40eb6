// Changes to topics. The Kafka handlers make them, so their rules, ACLs and quotas hold here too.
import { Operation } from '../../gateway/handlers/configs/edits.ts';
import { ResourceType } from '../../gateway/handlers/configs/resources.ts';
import { ErrorCode } from '../../protocol/errors.ts';
import * as api from '../../protocol/generated/messages.ts';
import { TOPIC_CONFIGS } from '../../storage/topic-config-table.ts';
import { VarveError } from '../../system/errors.ts';
import { excerpt } from '../../system/format.ts';
import type { RouteCall } from '../route.ts';
import { noSuchTopic, topicNamed } from './describe-topic.ts';
import { checkOutcome, type Outcome } from './gateways.ts';
import { askAsCaller } from './local-call.ts';

const USE_DEFAULT = -1;

export interface TopicChange {
  name: string;
  partitionCount: number;
}

function check({ services, caller }: RouteCall, outcome: Outcome, name: string, [verb, done]: [string, string]): void {
  if (outcome.errorCode === ErrorCode.UNKNOWN_TOPIC_OR_PARTITION) throw noSuchTopic(name);
  checkOutcome(outcome, `${verb} the topic`);
  services.logger.info({ by: caller.principal }, `The topic ${excerpt(name)} ${done}`);
}

export type Creation = { name: string; isNew: false } | (TopicChange & { isNew: true });

interface NewTopic {
  name: string;
  partitions?: number;
  configs: Record<string, string>;
  ifNotExists?: boolean;
}

export async function createTopic(call: RouteCall, wanted: NewTopic): Promise<Creation> {
  const { name, partitions = USE_DEFAULT, configs, ifNotExists } = wanted;
  const entries = Object.entries(configs).map(([name, value]) => ({ name, value }));
  const topics = [{ name, numPartitions: partitions, replicationFactor: USE_DEFAULT, configs: entries }];
  const created = (await askAsCaller(call.services.kafka, call.caller)(api.CreateTopics, 7, { topics })).topics[0]!;
  if (ifNotExists && created.errorCode === ErrorCode.TOPIC_ALREADY_EXISTS) return { name, isNew: false };
  check(call, created, name, ['create', 'was created']);
  const { defaultPartitions } = call.services.kafka.services.settings;
  return { name, isNew: true, partitionCount: wanted.partitions ?? defaultPartitions };
}

export async function deleteTopic(call: RouteCall, name: string): Promise<{ name: string }> {
  const { responses } = await askAsCaller(call.services.kafka, call.caller)(api.DeleteTopics, 5, {
    topicNames: [name],
  });
  check(call, responses[0]!, name, ['delete', 'was deleted']);
  return { name };
}

/** Null takes a config away. */
export async function configureTopic(
  call: RouteCall,
  name: string,
  changes: Record<string, string | null>,
): Promise<{ name: string; configs: typeof changes }> {
  // Kafka lets any name be unset, and a typing error would then pass for a change.
  const unknown = Object.keys(changes).find((key) => !TOPIC_CONFIGS.has(key));
  if (unknown !== undefined) {
    const cure = 'See "varve topics describe TOPIC --all-configs".';
    throw new VarveError('usage', `There is no topic config ${excerpt(unknown)}. ${cure}`);
  }
  const configs = Object.entries(changes).map(([name, value]) => ({
    ...{ name, value },
    configOperation: value === null ? Operation.delete : Operation.set,
  }));
  const resources = [{ resourceType: ResourceType.topic, resourceName: name, configs }];
  const { responses } = await askAsCaller(call.services.kafka, call.caller)(api.IncrementalAlterConfigs, 1, {
    resources,
  });
  check(call, responses[0]!, name, ['configure', 'has new configs']);
  return { name, configs: changes };
}

export async function growTopic(
  call: RouteCall,
  name: string,
  growth: { add: number } | { total: number },
): Promise<TopicChange> {
  const count = 'total' in growth ? growth.total : (await topicNamed(call.services, name)).partitionCount + growth.add;
  const topics = [{ name, count, assignments: null }];
  const { results } = await askAsCaller(call.services.kafka, call.caller)(api.CreatePartitions, 3, { topics });
  check(call, results[0]!, name, ['add partitions to', `has grown to ${count} partitions`]);
  return { name, partitionCount: count };
}
