import type { TopicRow } from '../catalog/rows.ts';
import type { ConfigOverrides } from './config-edits.ts';
import { isInternalTopic } from './internal-topics.ts';
import { topicSettings, type TopicSettings } from './topic-config.ts';

/** For a namespace that this broker has not heard of yet, whose retention may be longer than the broker's. */
const KEEP_ALL: ConfigOverrides = { 'retention.ms': '-1', 'retention.bytes': '-1' };

export type Limits = Pick<TopicSettings, 'retentionMs' | 'retentionBytes'>;

/** A default limit also counts under a default policy without `delete`, since a topic may set that policy itself. */
function limitsOf(defaults: ConfigOverrides): TopicSettings {
  return topicSettings({ ...defaults, 'cleanup.policy': 'delete' });
}

function isLimited({ retentionMs, retentionBytes }: Limits): boolean {
  return Math.min(retentionMs, retentionBytes) < Infinity;
}

/** What holds where a topic sets nothing itself: its namespace's defaults, and then the broker's. */
export class TopicDefaults {
  /** Grows with each change. */
  revision = 0;
  #broker: ConfigOverrides = {};
  readonly #namespaces = new Map<string, ConfigOverrides>();
  /** By namespace. Topics without configs of their own share these. */
  readonly #shared = new Map<string | undefined, TopicSettings>();

  /** Whether the broker's defaults ask for compaction. */
  get compactAll(): boolean {
    return topicSettings(this.#broker).compacted;
  }

  /** The lowest limits among all the defaults, if there are some. */
  get strictest(): Limits | undefined {
    const all = [this.#broker, ...this.#namespaces.values()].map(limitsOf);
    const lowest = (limit: keyof Limits): number => all.reduce((least, each) => Math.min(least, each[limit]), Infinity);
    return [{ retentionMs: lowest('retentionMs'), retentionBytes: lowest('retentionBytes') }].find(isLimited);
  }

  ofNamespace(name: string): ConfigOverrides | undefined {
    return this.#namespaces.get(name);
  }

  setForBroker(defaults: ConfigOverrides): void {
    this.#broker = defaults;
    this.#shared.clear();
    this.revision++;
  }

  setForNamespace(name: string, defaults: ConfigOverrides | undefined): void {
    if (defaults) this.#namespaces.set(name, defaults);
    else this.#namespaces.delete(name);
    this.#shared.delete(name);
    this.revision++;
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
