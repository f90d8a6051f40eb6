import { resolve } from 'node:path';
import { endpointsOf } from '../../../catalog/endpoints.ts';
import { MAIN_LISTENER, type Session } from '../../../security/session.ts';
import { BROKER_CONFIGS, type BrokerOverrides } from '../../../storage/broker-configs.ts';
import type { ConfigDefinition, ConfigOverrides } from '../../../storage/config-edits.ts';
import { GROUP_CONFIGS } from '../../../storage/group-configs.ts';
import { isInternalTopic, OFFSETS_TOPIC, TRANSACTIONS_TOPIC } from '../../../storage/internal-topics.ts';
import { TOPIC_CONFIGS } from '../../../storage/topic-config-table.ts';
import { ConfigType } from '../../../storage/topic-config-types.ts';
import type { TopicSpec } from '../../../storage/topics.ts';
import { formatAddress } from '../../../system/address.ts';
import type { Node, Services } from '../../handler.ts';

/** Where a value comes from, numbered as on the wire. */
const Source = { topic: 1, broker: 2, cluster: 3, brokerOption: 4, default: 5, group: 8 } as const;
const NOTHING_SET: BrokerOverrides = { cluster: {}, broker: {} };

interface Synonym {
  name: string;
  value: string;
  source: number;
}

/** A config as DescribeConfigs and CreateTopics report it. */
export interface ConfigEntry {
  name: string;
  value: string;
  readOnly: boolean;
  isDefault: boolean;
  configSource: number;
  configType: ConfigType;
  /** Every setting that bears on the value, strongest first. */
  synonyms: readonly Synonym[];
  documentation: null;
}

function setting(name: string, value: string | undefined, source: number): Synonym[] {
  return value === undefined ? [] : [{ name, value, source }];
}

/** What a broker contributes to a config. */
function inherited({ brokerName, defaultValue }: ConfigDefinition, { broker, cluster }: BrokerOverrides): Synonym[] {
  if (!brokerName) return [];
  return [
    ...setting(brokerName, broker[brokerName], Source.broker),
    ...setting(brokerName, cluster[brokerName], Source.cluster),
    ...setting(brokerName, defaultValue ?? undefined, Source.default),
  ];
}

function entry(name: string, configType: ConfigType, synonyms: Synonym[], fallback = ''): ConfigEntry {
  const { value, source: configSource } = synonyms[0] ?? { value: fallback, source: Source.default };
  const isDefault = configSource === Source.default;
  return { name, value, readOnly: false, isDefault, configSource, configType, synonyms, documentation: null };
}

/** Kafka has no source for a namespace. Its value must not pass for the topic's own, which tools would copy. */
function topicEntry(
  name: string,
  brokers: BrokerOverrides,
  override?: string,
  ofNamespace?: string,
): ConfigEntry | undefined {
  const config = TOPIC_CONFIGS.get(name)!;
  const value = override ?? config.defaultValue;
  if (value === null) return undefined;
  return entry(
    name,
    config.domain.type,
    [
      ...setting(name, override, Source.topic),
      ...setting(`namespace.${name}`, ofNamespace, Source.cluster),
      ...inherited(config, brokers),
    ],
    value,
  );
}

// Shared, so that a reply about many topics makes objects only for their overrides.
const defaultEntries = new WeakMap<BrokerOverrides, [name: string, entry: ConfigEntry | undefined][]>();

export function topicConfigEntries(topic: Omit<TopicSpec, 'partitionCount'>, services: Services): ConfigEntry[] {
  const { configs, namespace } = topic;
  const shares = (namespace && services.topics.defaults.ofNamespace(namespace)) || {};
  const brokers = isInternalTopic(topic.name) ? NOTHING_SET : services.brokerConfigs.overrides;
  const defaults =
    defaultEntries.get(brokers) ?? Array.from(TOPIC_CONFIGS.keys(), (name) => [name, topicEntry(name, brokers)]);
  defaultEntries.set(brokers, defaults);
  return defaults.flatMap(
    ([name, shared]) =>
      (name in configs || name in shares ? topicEntry(name, brokers, configs[name], shares[name]) : shared) ?? [],
  );
}

export function groupConfigEntries(overrides: ConfigOverrides): ConfigEntry[] {
  return Array.from(GROUP_CONFIGS, ([name, config]) =>
    entry(name, config.domain.type, [
      ...setting(name, overrides[name], Source.group),
      ...inherited(config, NOTHING_SET),
    ]),
  );
}

/** Only what has been set for every broker. */
export function clusterConfigEntries({ brokerConfigs }: Services): ConfigEntry[] {
  return Object.entries(brokerConfigs.overrides.cluster).map(([name, value]) =>
    entry(name, BROKER_CONFIGS.get(name)!.domain.type, setting(name, value, Source.cluster)),
  );
}

/** Only the client's own, since the others may be on networks that it is not to know of. */
function advertisedListener(self: Node, { entrance }: Session): string {
  const { name, protocol, host, port } = endpointsOf(self).find((each) => each.name === entrance.name)!;
  const shown = (name === MAIN_LISTENER ? protocol : name).toUpperCase();
  return `${shown}://${formatAddress(host, port)}`;
}

/** The Kafka broker configs that have a meaning here. */
export function brokerConfigEntries(services: Services, session: Session): ConfigEntry[] {
  const { node, settings, brokerConfigs, security } = services;
  const rows: [name: string, type: ConfigType, value: string | number | boolean, kafkaDefault?: string][] = [
    ['advertised.listeners', ConfigType.list, advertisedListener(node, session)],
    ['auto.create.topics.enable', ConfigType.boolean, settings.autoCreateTopics, 'true'],
    ['broker.id', ConfigType.int, node.id, '-1'],
    ['connections.max.reauth.ms', ConfigType.long, security.signIn.lifetimeMs, '0'],
    ['default.replication.factor', ConfigType.int, 1, '1'],
    ['delete.topic.enable', ConfigType.boolean, true, 'true'],
    ['group.initial.rebalance.delay.ms', ConfigType.int, settings.initialRebalanceDelayMs, '3000'],
    ['log.dirs', ConfigType.list, resolve(settings.dataDir)],
    ['node.id', ConfigType.int, node.id],
    ['num.partitions', ConfigType.int, settings.defaultPartitions, '1'],
    ['offsets.topic.num.partitions', ConfigType.int, OFFSETS_TOPIC.partitionCount, '50'],
    ['transaction.state.log.num.partitions', ConfigType.int, TRANSACTIONS_TOPIC.partitionCount, '50'],
  ];
  for (const { brokerName, domain, defaultValue } of GROUP_CONFIGS.values()) {
    rows.push([brokerName!, domain.type, defaultValue!, defaultValue!]);
  }
  const fixed = rows.map(([name, type, value, fallback]) => {
    const chosen = setting(name, String(value) === fallback ? undefined : String(value), Source.brokerOption);
    return { ...entry(name, type, [...chosen, ...setting(name, fallback, Source.default)]), readOnly: true };
  });
  const dynamic = Array.from(BROKER_CONFIGS, ([name, config]) =>
    entry(name, config.domain.type, inherited(config, brokerConfigs.overrides)),
  );
  return [...fixed, ...dynamic.filter(({ synonyms }) => synonyms.length > 0)];
}
