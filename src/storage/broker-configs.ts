import { isDeepStrictEqual } from 'node:util';
import type { Catalog } from '../catalog/catalog.ts';
import { EditQueue, type ConfigEdit, type ConfigOverrides, type ConfigTable } from './config-edits.ts';
import { INERT_BROKER_CONFIGS } from './inert-broker-configs.ts';
import { TOPIC_CONFIGS } from './topic-config-table.ts';
import type { Topics } from './topics.ts';

/** The broker configs that can change at run time: the defaults of topic configs, and some that do nothing. */
export const BROKER_CONFIGS: ConfigTable = new Map(
  [...TOPIC_CONFIGS.values(), ...INERT_BROKER_CONFIGS.values()].flatMap((config) =>
    config.brokerName ? [[config.brokerName, config]] : [],
  ),
);

/** A config is set for every broker, or for this one alone, which then wins. */
export type BrokerScope = 'cluster' | 'broker';
export type BrokerOverrides = Readonly<Record<BrokerScope, ConfigOverrides>>;

/** The same configs under the names that topics know them by. */
function asTopicConfigs(configs: ConfigOverrides): ConfigOverrides {
  const named = [...TOPIC_CONFIGS].map(([name, { brokerName }]) => [name, brokerName && configs[brokerName]] as const);
  return Object.fromEntries(named.filter((entry): entry is [string, string] => entry[1] !== undefined));
}

/** What clients have set on brokers. Keeps the topics' defaults in step with it. */
export class BrokerConfigs {
  readonly #catalog: Catalog;
  readonly #topics: Topics;
  readonly #names: Record<BrokerScope, string>;
  readonly #edits = new EditQueue();
  #overrides: BrokerOverrides = { cluster: {}, broker: {} };

  constructor(catalog: Catalog, topics: Topics, nodeId: number) {
    this.#catalog = catalog;
    this.#topics = topics;
    this.#names = { cluster: '', broker: String(nodeId) };
  }

  /** A new object after each change. */
  get overrides(): BrokerOverrides {
    return this.#overrides;
  }

  /** Must finish before any record is taken in or dropped. */
  async load(): Promise<void> {
    const read = (name: string): Promise<ConfigOverrides> => this.#catalog.configsOf({ kind: 'broker', name });
    const [cluster, broker] = await Promise.all([read(this.#names.cluster), read(this.#names.broker)]);
    this.#apply({ cluster, broker });
  }

  alter(scope: BrokerScope, edit: ConfigEdit): Promise<void> {
    const owner = { kind: 'broker', name: this.#names[scope] } as const;
    return this.#edits.run(scope, edit, {
      read: async () => {
        const configs = await this.#catalog.configsOf(owner);
        if (!isDeepStrictEqual(configs, this.#overrides[scope])) this.#apply({ ...this.#overrides, [scope]: configs });
        return configs;
      },
      write: async (configs, expected) => {
        await this.#topics.beforeDrop();
        const isWritten = await this.#catalog.replaceConfigs(owner, configs, expected);
        if (isWritten) this.#apply({ ...this.#overrides, [scope]: configs });
        return isWritten;
      },
    });
  }

  #apply(overrides: BrokerOverrides): void {
    this.#overrides = overrides;
    this.#topics.setDefaults(asTopicConfigs({ ...overrides.cluster, ...overrides.broker }));
  }
}
