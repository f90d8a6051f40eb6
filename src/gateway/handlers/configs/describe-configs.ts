import type { KafkaError } from '../../../protocol/errors.ts';
import { DescribeConfigs } from '../../../protocol/generated/messages.ts';
import { defineHandler, type Call, type Services } from '../../handler.ts';
import { refused } from '../outcome.ts';
import { checkTopicName, unknownTopic } from '../topics/rules.ts';
import { brokerConfigEntries, clusterConfigEntries, groupConfigEntries } from './config-entries.ts';
import { topicConfigEntries, type ConfigEntry } from './config-entries.ts';
import { checkResourceName, invalidRequest, keyOf, RESOURCE_TYPES, ResourceType } from './resources.ts';
import { scopeOf, unknownType, type Resource } from './resources.ts';

/** A few bytes of request yield kilobytes of reply. This keeps a reply in proportion to the topics that exist. */
const MAX_REPEATED_RESOURCES = 1000;

export const describeConfigs = defineHandler(DescribeConfigs, [0, 4], async (request, services, call) => {
  const fault = requestFault(request.resources);
  const results = request.resources.map(async (resource) => {
    const { resourceType, resourceName, configurationKeys } = resource;
    try {
      if (fault) throw fault;
      let configs = await entriesOf(resource, services, call);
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
  if (unknown) return unknownType(unknown);
  const distinct = new Set(resources.map(keyOf));
  if (resources.length - distinct.size <= MAX_REPEATED_RESOURCES) return undefined;
  return invalidRequest(`A request may repeat resources at most ${MAX_REPEATED_RESOURCES} times.`);
}

async function entriesOf(resource: Resource, services: Services, call: Call): Promise<ConfigEntry[]> {
  const { resourceType, resourceName } = resource;
  if (resourceType === ResourceType.topic) {
    checkTopicName(resourceName);
    const topic = await services.topics.byName(resourceName);
    if (!topic) throw unknownTopic();
    return topicConfigEntries(topic, services);
  }
  checkResourceName(resource, services.node);
  if (resourceType === ResourceType.group)
    return groupConfigEntries(await services.groupConfigs.overrides(resourceName));
  if (resourceType !== ResourceType.broker) return [];
  return scopeOf(resource) === 'cluster' ? clusterConfigEntries(services) : brokerConfigEntries(services, call.session);
}

const bareEntries = new WeakMap<ConfigEntry, ConfigEntry>();

/** Remembered, so that entries which topics share stay shared. */
function withoutSynonyms(entry: ConfigEntry): ConfigEntry {
  if (!bareEntries.has(entry)) bareEntries.set(entry, { ...entry, synonyms: [] });
  return bareEntries.get(entry)!;
}
