import * as api from '../../../../src/protocol/generated/messages.ts';
import { TOPIC_RESOURCE } from '../settle.ts';
import type { Step, World } from '../world.ts';
import { anyChanges, CONFIG_NAMES, logChanges } from './config-values.ts';
import { anyName } from './topics.ts';

const BROKER_RESOURCE = 4;
export const GROUP_RESOURCE = 32;
const UNKNOWN_RESOURCE = 3;
const [SET, DELETE, APPEND, SUBTRACT] = [0, 1, 2, 3];
const BROKER_KEYS = ['log.cleanup.policy', 'message.max.bytes', 'num.partitions', 'auto.create.topics.enable'];
const GROUP_VALUES: Record<string, string[]> = {
  'consumer.session.timeout.ms': ['50000', '60000', '1', 'long'],
  'consumer.heartbeat.interval.ms': ['5000', '9000', '1'],
};

function groupChanges({ random }: World) {
  const name = random.pick(Object.keys(GROUP_VALUES));
  return [{ name: random.mostly(name, 'no.such.config'), value: random.pick(GROUP_VALUES[name]) }];
}

/** Brokers' configs are left alone, because other sequences share the broker. */
function changes(world: World, isIncremental: boolean) {
  const { random, prefix } = world;
  const topic = (resourceName: string, configs = anyChanges(world)) => ({
    resourceType: TOPIC_RESOURCE,
    resourceName,
    configs,
  });
  const spare = topic(random.pick(world.spareNames));
  const usual = [
    spare,
    { resourceType: GROUP_RESOURCE, resourceName: `${prefix}plain`, configs: groupChanges(world) },
    ...(isIncremental ? [topic(random.pick(world.logNames), logChanges(world))] : []),
  ];
  const odd = [topic(`${prefix}absent`), topic('', logChanges(world)), { ...spare, resourceType: UNKNOWN_RESOURCE }];
  const resources = random.some(usual, 3).map((resource) => {
    const { configs } = resource;
    return { ...resource, configs: random.nearlyAlways(configs, [...configs, ...configs], []) };
  });
  // Kafka never answers an AlterConfigs that names a resource twice.
  return random.mostly(resources, [...resources, random.pick(isIncremental ? [...odd, resources[0]] : odd)]);
}

export const configSteps: Record<string, Step> = {
  async DescribeConfigs(world, version) {
    const { random } = world;
    const topic = () => ({
      resourceType: TOPIC_RESOURCE,
      resourceName: anyName(world),
      // Kafka 3 has other configs, and other defaults for some.
      configurationKeys: world.isOld || random.flip() ? random.some(CONFIG_NAMES, 4) : random.mostly(null, []),
    });
    const others = [
      { resourceType: BROKER_RESOURCE, resourceName: random.mostly('1', '7', 'one'), configurationKeys: BROKER_KEYS },
      {
        resourceType: GROUP_RESOURCE,
        resourceName: `${world.prefix}plain`,
        configurationKeys: Object.keys(GROUP_VALUES),
      },
    ];
    const resources = [topic(), ...(random.flip() ? [random.pick(world.isOld ? others.slice(0, 1) : others)] : [])];
    const request = { resources, includeSynonyms: random.flip(), includeDocumentation: random.flip() };
    await world.pair.ask(api.DescribeConfigs, version, request);
  },

  async AlterConfigs(world, version) {
    await world.pair.ask(api.AlterConfigs, version, {
      resources: changes(world, false),
      validateOnly: world.random.percent(20),
    });
    await world.settle();
  },

  async IncrementalAlterConfigs(world, version) {
    const { random } = world;
    const resources = changes(world, true).map((resource) => ({
      ...resource,
      configs: resource.configs.map((config) => {
        const usual = random.pick(config.name === 'cleanup.policy' ? [SET, APPEND, SUBTRACT] : [SET, SET, DELETE]);
        return {
          ...config,
          configOperation: resource.resourceName ? random.nearlyAlways(usual, APPEND, SUBTRACT) : SET,
        };
      }),
    }));
    await world.pair.ask(api.IncrementalAlterConfigs, version, { resources, validateOnly: random.percent(20) });
    await world.settle();
    const described = resources.map((resource) => ({
      ...resource,
      configurationKeys: resource.configs.map(({ name }) => name),
    }));
    const changed = described.filter((each) => each.resourceType !== UNKNOWN_RESOURCE && each.configs.length > 0);
    await world.pair.ask(api.DescribeConfigs, 4, { resources: changed, includeSynonyms: true });
  },

  async ListConfigResources(world, version) {
    const resourceTypes = world.random.some([TOPIC_RESOURCE, BROKER_RESOURCE, GROUP_RESOURCE, 16], 3);
    const request = { resourceTypes: world.random.mostly(resourceTypes, [UNKNOWN_RESOURCE]) };
    await world.pair.ask(api.ListConfigResources, version, request, (reply) => {
      reply.configResources = reply.configResources.filter(
        ({ resourceName, resourceType }) => resourceType === BROKER_RESOURCE || world.owns(resourceName),
      );
    });
  },
};
