import { EncodedList } from '../../../protocol/encoded-list.ts';
import { ErrorCode, KafkaError } from '../../../protocol/errors.ts';
import {
  CreateTopics,
  CreateTopicsResponseTopicsConfigsItem,
  type CreateTopicsResponseTopicsConfigsInput as ConfigEntry,
  type CreateTopicsRequestTopics as Wanted,
  type CreateTopicsResponseTopicsInput as TopicReply,
} from '../../../protocol/generated/messages.ts';
import { randomUuid } from '../../../protocol/uuid.ts';
import { validateTopicConfigs } from '../../../storage/topic-config.ts';
import type { TopicSpec } from '../../../storage/topics.ts';
import { defineHandler, type Services } from '../../handler.ts';
import { topicConfigEntries } from '../configs/config-entries.ts';
import { forEachDistinct, refused } from '../outcome.ts';
import { assign } from './assign.ts';
import { mutator, type Mutate } from './mutation.ts';
import {
  checkNewTopicName,
  checkReplicas,
  collision,
  MAX_NEW_PARTITIONS_PER_REQUEST,
  repeatedTopic,
  tooManyPartitions,
} from './rules.ts';

const USE_DEFAULT = -1;
const FIRST_WITH_CONFIGS = 5;
const FIRST_WITH_QUOTA_ERROR = 6;

type Report = (topic: Omit<TopicSpec, 'partitionCount'>) => Pick<TopicReply, 'configs' | 'encodedConfigs'>;

/** Accepts any replication factor, so that scripts written for a cluster run, and reports the one replica there is. */
export const createTopics = defineHandler(CreateTopics, [0, 7], async ({ topics, validateOnly }, services, call) => {
  const mutate = mutator(call, FIRST_WITH_QUOTA_ERROR);
  const report = reporter(services, call.version);
  // A topic with a bad count still costs a lookup, so it counts as one.
  const total = topics.reduce((sum, wanted) => sum + Math.max(partitionCountOf(wanted, services), 1), 0);
  if (total > MAX_NEW_PARTITIONS_PER_REQUEST) {
    const outcome = refused(tooManyPartitions());
    return { topics: topics.map(({ name }) => ({ name, ...outcome })) };
  }
  return {
    topics: await forEachDistinct(
      topics,
      ({ name }) => name,
      async (wanted, isRepeated) => ({
        name: wanted.name,
        ...(isRepeated
          ? refused(repeatedTopic())
          : await create(wanted, validateOnly, services, mutate, report).catch(refused)),
      }),
    ),
  };
});

/** The checks come in Kafka's order, which decides the code when several would fail. */
async function create(
  wanted: Wanted,
  validateOnly: boolean,
  services: Services,
  mutate: Mutate,
  report: Report,
): Promise<TopicReply> {
  const { name } = wanted;
  const { topics } = services;
  const namespace = topics.namespaceFor(name);
  const holder = await topics.like(name);
  if (holder?.name === name) throw new KafkaError(ErrorCode.TOPIC_ALREADY_EXISTS, `Topic '${name}' already exists.`);
  checkNewTopicName(name);
  if (holder) throw collision(name, holder.name);
  // Only the last value of a repeated config counts.
  const configs = validateTopicConfigs(new Map(wanted.configs.map((config) => [config.name, config])).values());
  if (wanted.assignments.length > 0) checkAssignments(wanted, services);
  else checkCounts(wanted);

  const partitionCount = partitionCountOf(wanted, services);
  await mutate(partitionCount);
  if (validateOnly) await topics.checkRoom(namespace, { topicCount: 1, partitionCount });
  const topic = validateOnly ? undefined : await topics.add({ name, partitionCount, namespace, configs });
  if (topic && wanted.assignments.length > 0) await assign(topic, wanted.assignments, services);
  return {
    topicId: topic?.id ?? randomUuid(),
    errorMessage: null,
    numPartitions: partitionCount,
    replicationFactor: 1,
    ...report(topic ?? { name, namespace, configs }),
  };
}

/** A topic's configs take a kilobyte of the reply, so topics that have the same share one encoding. */
function reporter(services: Services, version: number): Report {
  const lists = new Map<string, EncodedList<ConfigEntry>>();
  return (topic) => {
    if (version < FIRST_WITH_CONFIGS) return { configs: [] };
    const key = JSON.stringify([topic.namespace, topic.configs]);
    let list = lists.get(key);
    if (!list) {
      lists.set(key, (list = new EncodedList<ConfigEntry>(CreateTopicsResponseTopicsConfigsItem, version)));
      for (const entry of topicConfigEntries(topic, services)) list.push(entry);
    }
    return { configs: [], encodedConfigs: list };
  };
}

function partitionCountOf({ assignments, numPartitions }: Wanted, { settings }: Services): number {
  return assignments.length || (numPartitions === USE_DEFAULT ? settings.defaultPartitions : numPartitions);
}

function checkCounts({ numPartitions, replicationFactor }: Wanted): void {
  const rule = 'must be at least 1, or -1 for the default';
  if (replicationFactor < 1 && replicationFactor !== USE_DEFAULT) {
    throw new KafkaError(ErrorCode.INVALID_REPLICATION_FACTOR, `The replication factor ${rule}.`);
  }
  if (numPartitions < 1 && numPartitions !== USE_DEFAULT) {
    throw new KafkaError(ErrorCode.INVALID_PARTITIONS, `The number of partitions ${rule}.`);
  }
}

function checkAssignments({ assignments, numPartitions, replicationFactor }: Wanted, { log }: Services): void {
  if (numPartitions !== USE_DEFAULT || replicationFactor !== USE_DEFAULT) {
    const message = 'With assignments, the number of partitions and the replication factor must both be -1.';
    throw new KafkaError(ErrorCode.INVALID_REQUEST, message);
  }
  for (const { brokerIds } of assignments) checkReplicas(brokerIds, log.placement);
  const indexes = new Set(assignments.map(({ partitionIndex }) => partitionIndex));
  if (!assignments.every((_, index) => indexes.has(index))) {
    const message = `The assignments must name each partition from 0 to ${assignments.length - 1} once.`;
    throw new KafkaError(ErrorCode.INVALID_REPLICA_ASSIGNMENT, message);
  }
}
