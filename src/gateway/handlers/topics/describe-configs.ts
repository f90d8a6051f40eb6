import { ErrorCode, KafkaError } from '../../../protocol/errors.ts';
import {
  DescribeConfigs,
  type DescribeConfigsRequestResources as Resource,
} from '../../../protocol/generated/messages.ts';
import { defineHandler, type Services } from '../../handler.ts';
import { brokerConfigEntries, topicConfigEntries, type ConfigEntry } from './config-entries.ts';
import { refused } from './outcome.ts';
import { checkTopicName, unknownTopic } from './rules.ts';

const ResourceType = { topic: 2, broker: 4, brokerLogger: 8, clientMetrics: 16, group: 32 } as const;
const RESOURCE_TYPES = new Set<number>(Object.values(ResourceType));

/** A few bytes of request yield kilobytes of reply. This keeps a reply in proportion to the topics that exist. */
export const MAX_REPEATED_RESOURCES = 1000;

export const describeConfigs = defineHandler(DescribeConfigs, [0, 4], async (request, services) => {
  const fault = requestFault(request.resources);
  const results = request.resources.map(async (resource) => {
    const { resourceType, resourceName, configurationKeys } = resource;
    try {
      if (fault) throw fault;
      let configs = await entriesOf(resource, services);
      const keys = new Set(configurationKeys);
      if (keys.size > 0) configs = configs.filter(({ name }) => keys.has(name));
      if (!request.includeSynonyms) configs = configs.map(withoutSynonyms);
      return { resourceType, resourceName, configs };
    } catch (error) {
      return { resourceType, resourceName, ...refused(error) };
    }
  });
  return { results: await Promise.all(results) };
});

/** What fails every resource of a request, as an unknown type does in Kafka. */
function requestFault(resources: Resource[]): KafkaError | undefined {
  const unknown = resources.find(({ resourceType }) => !RESOURCE_TYPES.has(resourceType));
  if (unknown) return invalid(`There is no resource type ${unknown.resourceType}.`);
  const distinct = new Set(resources.map(({ resourceType, resourceName }) => `${resourceType}:${resourceName}`));
  if (resources.length - distinct.size <= MAX_REPEATED_RESOURCES) return undefined;
  return invalid(`A request may repeat resources at most ${MAX_REPEATED_RESOURCES} times.`);
}

async function entriesOf({ resourceType, resourceName }: Resource, services: Services): Promise<ConfigEntry[]> {
  if (resourceType === ResourceType.topic) {
    checkTopicName(resourceName);
    const topic = await services.topics.byName(resourceName);
    if (!topic) throw unknownTopic();
    return topicConfigEntries(topic.configs);
  }
  if (resourceName === '') {
    // A broker without a name stands for the defaults set on the whole cluster at run time.
    if (resourceType === ResourceType.broker) return [];
    throw invalid('The resource needs a name.');
  }
  const isBroker = resourceType === ResourceType.broker;
  if ((isBroker || resourceType === ResourceType.brokerLogger) && resourceName !== String(services.node.id)) {
    throw invalid(`This is broker ${services.node.id}, and it describes only itself.`);
  }
  return isBroker ? brokerConfigEntries(services) : [];
}

const bareEntries = new WeakMap<ConfigEntry, ConfigEntry>();

/** Remembered, so that entries which topics share stay shared. */
function withoutSynonyms(entry: ConfigEntry): ConfigEntry {
  if (!bareEntries.has(entry)) bareEntries.set(entry, { ...entry, synonyms: [] });
  return bareEntries.get(entry)!;
}

function invalid(message: string): KafkaError {
  return new KafkaError(ErrorCode.INVALID_REQUEST, message);
}
