import type { TopicRow } from '../catalog/rows.ts';
import type { ConfigOverrides } from './config-edits.ts';
import { isInternalTopic } from './internal-topics.ts';
import { topicSettings, type TopicSettings } from './topic-config.ts';

/** For a namespace that this broker has not heard of yet, whose retention may be longer than the broker's. */
const KEEP_ALL: ConfigOverrides = { 'retention.ms': '-1', 'retention.bytes': '-1' };

/** A default limit also counts under a default policy without `delete`, since a topic may set that policy itself. */
function limitsOf(defaults: ConfigOverrides): TopicSettings {
  return topicSettings({ ...defaults, 'cleanup.policy': 'delete' });
}

function isLimited({ retentionMs, retentionBytes }: TopicSettings): boolean {
  return Math.min(retentionMs, retentionBytes) < Infinity;
}

/** What holds where a topic sets nothing itself: its namespace's defaults, and then the broker's. */
export class TopicDefaults {
  #broker: ConfigOverrides = {};
  readonly #namespaces = new Map<string, ConfigOverrides>();
  /** By namespace. Topics without configs of their own share these. */
  readonly #shared = new Map<string | undefined, TopicSettings>();

  /** Whether the broker's defaults ask for retention or compaction. */
  get cleanAll(): boolean {
    return topicSettings(this.#broker).compacted || isLimited(limitsOf(this.#broker));
  }

  get expiringNamespaces(): (readonly [name: string, limits: TopicSettings])[] {
    const all = Array.from(this.#namespaces, ([name, defaults]) => [name, limitsOf(defaults)] as const);
    return all.filter(([, limits]) => isLimited(limits));
  }

  ofNamespace(name: string): ConfigOverrides | undefined {
    return this.#namespaces.get(name);
  }

  setForBroker(defaults: ConfigOverrides): void {
    this.#broker = defaults;
    this.#shared.clear();
  }

  setForNamespace(name: string, defaults: ConfigOverrides | undefined): void {
    if (defaults) this.#namespaces.set(name, defaults);
    else this.#namespaces.delete(name);
    this.#shared.delete(name);
  }

  /** The internal topics take no defaults, so that nothing meant for clients' records can touch the broker's state. */
  settingsOf({ name, namespace, configs }: TopicRow): TopicSettings {
    if (isInternalTopic(name)) return topicSettings(configs);
    const isPlain = Object.keys(configs).length === 0;
    let settings = isPlain ? this.#shared.get(namespace) : undefined;
    if (settings) return settings;
    const inherited = namespace === undefined ? {} : (this.#namespaces.get(namespace) ?? KEEP_ALL);
    settings = topicSettings({ ...this.#broker, ...inherited, ...configs });
    if (isPlain) this.#shared.set(namespace, settings);
    return settings;
  }
}
