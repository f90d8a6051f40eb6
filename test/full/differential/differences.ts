// Every intended difference from Kafka that the sequences meet. Anything else that differs fails the test.
import { HURRIED_INTERVAL_MS } from '../../../src/coordinator/consumer/heartbeat.ts';
import { ErrorCode } from '../../../src/protocol/errors.ts';
import * as api from '../../../src/protocol/generated/messages.ts';
import { differ, fetched, lookedUp, twins, type Difference } from './allowance.ts';
import { batchesOf } from './normalise.ts';
import { show } from './tree.ts';

const INCONSISTENT_TOPIC_ID = 103;
const [CLUSTER_DEFAULT, BUILT_IN_DEFAULT] = [3, 5];

/** Whether every partition in the reply has an error. */
function isRefused(reply: { responses: object[] }) {
  return !/"errorCode":0/.test(show(reply.responses));
}

function unsetMinIsr(configs: { name: string; configSource: number; synonyms?: { source: number }[] }[] | null) {
  const config = configs?.find(({ name }) => name === 'min.insync.replicas');
  if (config?.configSource === CLUSTER_DEFAULT) config.configSource = BUILT_IN_DEFAULT;
  if (config?.synonyms) config.synonyms = config.synonyms.filter(({ source }) => source !== CLUSTER_DEFAULT);
}

function keepForever(configs: { name: string; value: string | null; configSource: number }[] | null) {
  for (const config of configs ?? [])
    if (config.name === 'retention.ms' && config.value === '604800000') config.value = '-1';
}

export const differences: Difference[] = [
  differ('Produce below v3, Fetch below v4', api.Produce, {
    kafkaHangsUp: ({ version, varve }) => version < 3 && isRefused(varve),
  }),
  differ('Produce below v3, Fetch below v4', api.Fetch, {
    kafkaHangsUp: ({ version, varve }) => version < 4 && isRefused(varve),
  }),
  differ('Default `retention.ms`', api.CreateTopics, {
    reconcile: ({ kafka }) => kafka.topics.forEach(({ configs }) => keepForever(configs)),
  }),
  differ('Default `retention.ms`', api.DescribeConfigs, {
    reconcile: ({ kafka }) => kafka.results.forEach(({ configs }) => keepForever(configs)),
  }),
  differ('A replication factor above the number of brokers', api.CreateTopics, {
    askKafka: ({ request }) => ({
      request: {
        ...request,
        topics: request.topics!.map((topic) => ({
          ...topic,
          replicationFactor: Math.min(topic.replicationFactor!, 1),
        })),
      },
    }),
  }),
  differ('Auto-creation', api.Metadata, {
    askAgain: ({ request, kafka }) =>
      request.allowAutoTopicCreation === true &&
      kafka.topics.some(
        ({ errorCode }) =>
          errorCode === ErrorCode.UNKNOWN_TOPIC_OR_PARTITION || errorCode === ErrorCode.LEADER_NOT_AVAILABLE,
      ),
  }),
  differ('OffsetCommit and OffsetFetch v0', api.OffsetCommit, {
    askKafka: ({ version, request: { groupId, topics } }) =>
      version === 0 ? { version: 1, request: { groupId, topics } } : undefined,
  }),
  differ('OffsetCommit and OffsetFetch v0', api.OffsetFetch, {
    askKafka: ({ version }) => ({ version: Math.max(version, 1) }),
  }),
  differ('The append time of a retried batch, on a `CreateTime` topic', api.Produce, {
    reconcile({ request, kafka, varve }) {
      for (const [a, b] of twins(kafka.responses, varve.responses, 'name', 'topicId')) {
        const sent = request.topicData!.find(({ name, topicId }) => name === a.name || topicId === a.topicId)!;
        for (const [x, y] of twins(a.partitionResponses, b.partitionResponses, 'index')) {
          // The batch has a time of the broker's only if the topic stamped it, and has stopped stamping since.
          const isRetry = sent.partitionData!.some((each) => each.index === x.index && 'isRetry' in each);
          if ((typeof x.logAppendTimeMs === 'number' || isRetry) && y.logAppendTimeMs === -1) x.logAppendTimeMs = -1;
        }
      }
    },
  }),
  differ('How far a Fetch reads', api.Fetch, {
    reconcile(exchange) {
      for (const [kafka, varve] of fetched(exchange)) {
        const [all, some] = [batchesOf(kafka), batchesOf(varve)];
        if (some.length === 0 || some.length >= all.length) continue;
        all.length = some.length;
      }
    },
  }),
  differ('The aborted transactions in a Fetch reply', api.Fetch, {
    reconcile(exchange) {
      for (const [kafka, varve] of fetched(exchange)) {
        const endOffset = batchesOf(kafka).at(-1)?.endOffset ?? 0;
        kafka.abortedTransactions &&= kafka.abortedTransactions.filter(({ firstOffset }) => firstOffset < endOffset);
        if (endOffset === 0 && kafka.errorCode === ErrorCode.NONE && exchange.request.isolationLevel === 1)
          kafka.abortedTransactions = varve.abortedTransactions ?? [];
      }
    },
  }),
  differ('A deleted topic in a fetch session, by id', api.Fetch, {
    reconcile(exchange) {
      if (!(exchange.request.sessionEpoch! > 0)) return;
      for (const [kafka, varve] of fetched(exchange)) {
        const isGone =
          kafka.errorCode === ErrorCode.UNKNOWN_TOPIC_OR_PARTITION || kafka.errorCode === INCONSISTENT_TOPIC_ID;
        if (isGone && varve.errorCode === ErrorCode.UNKNOWN_TOPIC_ID) Object.assign(kafka, varve);
      }
    },
  }),
  differ('ListOffsets v0', api.ListOffsets, {
    reconcile(exchange) {
      if (exchange.version > 0) return;
      for (const [kafka, varve, timestamp] of lookedUp(exchange))
        if (timestamp >= 0) kafka.oldStyleOffsets = varve.oldStyleOffsets;
    },
  }),
  differ('ListOffsets for the local and tiered offsets', api.ListOffsets, {
    reconcile(exchange) {
      for (const [kafka, varve, timestamp] of lookedUp(exchange)) {
        if (timestamp <= -4 && varve.offset > kafka.offset) Object.assign(kafka, varve);
      }
    },
  }),
  differ('DescribeConfigs', api.DescribeConfigs, {
    reconcile({ kafka, varve, version }) {
      for (const config of kafka.results.flatMap(({ configs }) => configs)) config.documentation &&= null;
      if (version === 0) for (const config of varve.results.flatMap(({ configs }) => configs)) config.isDefault = false;
    },
  }),
  differ("A partition's size in DescribeLogDirs", api.DescribeLogDirs, {
    reconcile({ kafka, varve }) {
      const partitions = [...kafka.results, ...varve.results]
        .flatMap(({ topics }) => topics)
        .flatMap(({ partitions }) => partitions);
      for (const partition of partitions) partition.partitionSize = 0;
    },
  }),
  differ('Advertised APIs', api.ApiVersions, {
    reconcile({ kafka, varve }) {
      kafka.apiKeys = kafka.apiKeys.filter(({ apiKey }) => varve.apiKeys.some((each) => each.apiKey === apiKey));
      for (const [a, b] of twins(kafka.apiKeys, varve.apiKeys, 'apiKey'))
        a.minVersion = Math.min(a.minVersion, b.minVersion);
    },
  }),
  differ('Features', api.ApiVersions, {
    reconcile({ kafka, varve, version }) {
      const isKept = ({ name }: { name: string }) =>
        !/^(eligible\.leader\.replicas|kraft|share|streams)\.version$/.test(name);
      kafka.finalizedFeatures = kafka.finalizedFeatures.filter(isKept);
      kafka.finalizedFeaturesEpoch = varve.finalizedFeaturesEpoch;
      kafka.supportedFeatures = kafka.supportedFeatures.filter(isKept);
      // Below v4, Kafka leaves out the features that can be turned off.
      if (version < 4)
        varve.supportedFeatures = varve.supportedFeatures.filter(({ name }) => name === 'metadata.version');
      for (const [a, b] of twins(kafka.supportedFeatures, varve.supportedFeatures, 'name')) a.minVersion = b.minVersion;
    },
  }),
  differ('The source of `min.insync.replicas`', api.CreateTopics, {
    reconcile: ({ kafka }) => kafka.topics.forEach(({ configs }) => unsetMinIsr(configs)),
  }),
  differ('The source of `min.insync.replicas`', api.DescribeConfigs, {
    reconcile: ({ kafka }) => kafka.results.forEach(({ configs }) => unsetMinIsr(configs)),
  }),
  differ('The newest record, after DeleteRecords', api.ListOffsets, {
    reconcile(exchange) {
      for (const [kafka, varve, timestamp, startOffset] of lookedUp(exchange)) {
        if (timestamp === -3 && kafka.offset < startOffset) Object.assign(kafka, varve);
      }
    },
  }),
  differ('Default `retention.ms`', api.DescribeConfigs, {
    reconcile({ varve }) {
      const config = varve.results.flatMap(({ configs }) => configs).filter(({ name }) => name === 'retention.ms');
      for (const each of config) each.synonyms = each.synonyms.filter(({ source }) => source !== BUILT_IN_DEFAULT);
    },
  }),
  differ('Two changes to one user, of which the first is refused', api.AlterUserScramCredentials, {
    reconcile({ kafka, varve }) {
      for (const [a, b] of twins(kafka.results, varve.results, 'user'))
        if (a.errorCode !== ErrorCode.NONE && b.errorCode === ErrorCode.DUPLICATE_RESOURCE) a.errorCode = b.errorCode;
    },
  }),
  differ('The heartbeat interval during a KIP-848 rebalance', api.ConsumerGroupHeartbeat, {
    reconcile({ kafka, varve }) {
      if (varve.heartbeatIntervalMs === HURRIED_INTERVAL_MS) kafka.heartbeatIntervalMs = HURRIED_INTERVAL_MS;
    },
  }),
];
