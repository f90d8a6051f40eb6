import { ErrorCode, KafkaError, refusal } from '../../../protocol/errors.ts';
import { AlterConfigs, IncrementalAlterConfigs } from '../../../protocol/generated/messages.ts';
import { BROKER_CONFIGS } from '../../../storage/broker-configs.ts';
import { normalizeConfigs } from '../../../storage/config-edits.ts';
import type { ConfigEdit, ConfigOverrides, ConfigTable } from '../../../storage/config-edits.ts';
import { GROUP_CONFIGS } from '../../../storage/group-configs.ts';
import { TOPIC_CONFIGS } from '../../../storage/topic-config-table.ts';
import { checkKeepsState, validateTopicConfigs } from '../../../storage/topic-config.ts';
import { excerpt } from '../../../system/format.ts';
import { defineHandler, type Services } from '../../handler.ts';
import { refused, type Outcome } from '../outcome.ts';
import { checkTopicName, unknownTopic } from '../topics/rules.ts';
import { applyChanges, checkChanges, Operation, type ConfigChange } from './edits.ts';
import { checkResourceName, invalidRequest, keyOf, RESOURCE_TYPES, ResourceType } from './resources.ts';
import { scopeOf, unknownType, type Resource } from './resources.ts';

const MAX_RESOURCES = 10_000;
const NO_CONFIGS: ConfigTable = new Map();

interface Alteration extends Resource {
  configs: ConfigChange[];
}

interface Manner {
  validateOnly: boolean;
  /** Whether the configs that a request leaves out go back to their defaults. */
  replaces: boolean;
}

export const alterConfigs = defineHandler(AlterConfigs, [0, 2], ({ resources, validateOnly }, services) => {
  const alterations = resources.map((resource) => ({
    ...resource,
    configs: resource.configs.map((config) => ({ ...config, configOperation: Operation.set })),
  }));
  return alterAll(alterations, { validateOnly, replaces: true }, services);
});

export const incrementalAlterConfigs = defineHandler(IncrementalAlterConfigs, [0, 1], (request, services) =>
  alterAll(request.resources, { validateOnly: request.validateOnly, replaces: false }, services),
);

async function alterAll(
  alterations: Alteration[],
  manner: Manner,
  services: Services,
): Promise<{ responses: (Resource & Outcome)[] }> {
  if (alterations.length > MAX_RESOURCES) {
    const message = `One request may alter at most ${MAX_RESOURCES} resources.`;
    const outcome = refused(new KafkaError(ErrorCode.POLICY_VIOLATION, message));
    return { responses: alterations.map((each) => ({ ...each, ...outcome })) };
  }
  const isRepeated = new Map<string, boolean>();
  for (const key of alterations.map(keyOf)) isRepeated.set(key, isRepeated.has(key));
  const responses = alterations.map(async (each) => {
    try {
      if (isRepeated.get(keyOf(each))) throw invalidRequest('The request names this resource more than once.');
      await alter(each, manner, services);
      return { ...each, errorMessage: null };
    } catch (error) {
      return { ...each, ...refused(error) };
    }
  });
  return { responses: await Promise.all(responses) };
}

/** All of a resource's changes take effect, or none. */
async function alter(alteration: Alteration, { validateOnly, replaces }: Manner, services: Services): Promise<void> {
  const { resourceType, resourceName, configs: changes } = alteration;
  checkChanges(changes);
  if (!RESOURCE_TYPES.has(resourceType) || (replaces && resourceType === ResourceType.brokerLogger)) {
    throw unknownType(alteration);
  }
  checkResourceName(alteration, services.node);

  const edit =
    (table: ConfigTable, check: (values: ReturnType<typeof applyChanges>) => ConfigOverrides): ConfigEdit =>
    (current) => {
      const next = check(applyChanges(table, replaces ? {} : current, changes));
      return validateOnly ? current : next;
    };

  if (resourceType === ResourceType.broker) {
    return services.brokerConfigs.alter(scopeOf(alteration), edit(BROKER_CONFIGS, checkBrokerConfigs));
  }
  if (resourceType === ResourceType.group) {
    const editGroup = edit(GROUP_CONFIGS, (values) => normalizeConfigs(GROUP_CONFIGS, 'group', values));
    return services.groupConfigs.alter(resourceName, editGroup);
  }
  if (resourceType === ResourceType.topic) {
    checkTopicName(resourceName);
    const editTopic = edit(TOPIC_CONFIGS, (values) => checkKeepsState(resourceName, validateTopicConfigs(values)));
    const topic = await services.topics.byName(resourceName);
    if (topic) return services.topics.alter(topic, editTopic);
    // Kafka reports a bad config before a missing topic.
    editTopic({});
    throw unknownTopic();
  }
  // Loggers and client metrics have no configs here, so only a change that sets nothing passes.
  const kind = resourceType === ResourceType.brokerLogger ? 'logger' : 'client metrics';
  normalizeConfigs(NO_CONFIGS, kind, applyChanges(NO_CONFIGS, {}, changes));
}

/** Kafka has another code for a broker's bad config than for a topic's. */
function checkBrokerConfigs(values: { name: string; value: string }[]): ConfigOverrides {
  const fixed = values.find(({ name }) => !BROKER_CONFIGS.has(name));
  if (fixed) {
    const rule = "The defaults of topic configs can, such as log.retention.ms. See 'varve serve --help' for the rest.";
    throw invalidRequest(`${excerpt(fixed.name)} cannot be set on a running broker. ${rule}`);
  }
  try {
    return normalizeConfigs(BROKER_CONFIGS, 'broker', values);
  } catch (error) {
    throw invalidRequest(refusal(error).message);
  }
}
