import type { TopicRow } from '../catalog/rows.ts';
import { isInternalTopic } from './internal-topics.ts';
import type { TopicSettings } from './topic-config.ts';
import type { TopicDefaults } from './topic-defaults.ts';

/** A topic in memory. It works out its settings when they are asked for, so a change of defaults visits no topic. */
export class HeldTopic implements TopicRow {
  readonly id: string;
  readonly name: string;
  readonly internal: boolean;
  partitionCount: number;
  namespace: string | undefined;
  configs: TopicRow['configs'];
  deleted = false;
  readonly #defaults: TopicDefaults;
  #settings: TopicSettings | undefined;
  #revision = 0;

  constructor({ id, name, partitionCount, namespace, configs }: TopicRow, defaults: TopicDefaults) {
    this.id = id;
    this.name = name;
    this.internal = isInternalTopic(name);
    this.partitionCount = partitionCount;
    this.namespace = namespace;
    this.configs = configs;
    this.#defaults = defaults;
  }

  get settings(): TopicSettings {
    if (this.#revision !== this.#defaults.revision) this.#settings = undefined;
    this.#revision = this.#defaults.revision;
    return (this.#settings ??= this.#defaults.settingsOf(this));
  }

  set settings(settings: TopicSettings) {
    this.#settings = settings;
    this.#revision = this.#defaults.revision;
  }
}
