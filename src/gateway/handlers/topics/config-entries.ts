import { OFFSETS_TOPIC } from '../../../storage/internal-topics.ts';
import { TOPIC_CONFIGS } from '../../../storage/topic-config-table.ts';
import { ConfigType } from '../../../storage/topic-config-types.ts';
import type { ConfigOverrides } from '../../../storage/config-edits.ts';
import { formatAddress } from '../../../system/address.ts';
import type { Services } from '../../handler.ts';

/** Where a value comes from, numbered as on the wire. */
const Source = { topic: 1, brokerOption: 4, default: 5 } as const;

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

function entry(own: Synonym, configType: ConfigType, readOnly: boolean, synonyms: Synonym[]): ConfigEntry {
  const { name, value, source } = own;
  const isDefault = source === Source.default;
  return { name, value, readOnly, isDefault, configSource: source, configType, synonyms, documentation: null };
}

function topicEntry(name: string, override?: string): ConfigEntry | undefined {
  const { domain, defaultValue, brokerName } = TOPIC_CONFIGS.get(name)!;
  const value = override ?? defaultValue;
  if (value === null) return undefined;
  const inherited = brokerName ? [{ name: brokerName, value: defaultValue!, source: Source.default }] : [];
  const own = { name, value, source: override === undefined ? Source.default : Source.topic };
  return entry(own, domain.type, false, override === undefined ? inherited : [own, ...inherited]);
}

// Shared, so that a reply about many topics makes objects only for their overrides.
const DEFAULT_ENTRIES = Array.from(TOPIC_CONFIGS.keys(), (name) => [name, topicEntry(name)] as const);

export function topicConfigEntries(overrides: ConfigOverrides): ConfigEntry[] {
  return DEFAULT_ENTRIES.flatMap(
    ([name, shared]) => (name in overrides ? topicEntry(name, overrides[name]) : shared) ?? [],
  );
}

/** The Kafka broker configs that have a meaning here. None can be changed through the protocol. */
export function brokerConfigEntries({ node, settings }: Services): ConfigEntry[] {
  const rows: [name: string, type: ConfigType, value: string | number | boolean, kafkaDefault?: string][] = [
    ['advertised.listeners', ConfigType.list, `PLAINTEXT://${formatAddress(node.host, node.port)}`],
    ['auto.create.topics.enable', ConfigType.boolean, settings.autoCreateTopics, 'true'],
    ['broker.id', ConfigType.int, node.id, '-1'],
    ['default.replication.factor', ConfigType.int, 1, '1'],
    ['delete.topic.enable', ConfigType.boolean, true, 'true'],
    ['group.initial.rebalance.delay.ms', ConfigType.int, settings.initialRebalanceDelayMs, '3000'],
    ['node.id', ConfigType.int, node.id],
    ['num.partitions', ConfigType.int, settings.defaultPartitions, '1'],
    ['offsets.topic.num.partitions', ConfigType.int, OFFSETS_TOPIC.partitionCount, '50'],
  ];
  for (const { brokerName, domain, defaultValue } of TOPIC_CONFIGS.values()) {
    if (brokerName) rows.push([brokerName, domain.type, defaultValue!, defaultValue!]);
  }
  return rows.map(([name, type, value, fallback]) => {
    const synonyms: Synonym[] = fallback === undefined ? [] : [{ name, value: fallback, source: Source.default }];
    if (String(value) !== fallback) synonyms.unshift({ name, value: String(value), source: Source.brokerOption });
    return entry(synonyms[0]!, type, true, synonyms);
  });
}
