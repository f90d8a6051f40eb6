import { LRUCache } from 'lru-cache';
import type { Catalog } from '../catalog/catalog.ts';
import { ErrorCode, KafkaError } from '../protocol/errors.ts';
import { EditQueue, invalidConfig, type ConfigEdit, type ConfigOverrides, type ConfigTable } from './config-edits.ts';
import { int } from './topic-config-types.ts';

const CACHE_BYTES = 8 * 1024 * 1024;
const ENTRY_BYTES = 200;
/** PostgreSQL cannot index a much longer one. */
const MAX_NAME_BYTES = 1024;
/** Configs never expire, and a right to a prefix of group ids is a right to any number of them. */
const MAX_GROUPS = 20_000;

const rows: [name: string, min: bigint, max: bigint, defaultValue: number][] = [
  ['consumer.assignment.interval.ms', 0n, 15_000n, 1000],
  ['consumer.heartbeat.interval.ms', 5000n, 15_000n, 5000],
  ['consumer.session.timeout.ms', 45_000n, 60_000n, 45_000],
];

/** Kafka 4.4's configs for groups of the consumer protocol, with the ranges that a stock broker allows. */
export const GROUP_CONFIGS: ConfigTable = new Map(
  rows.map(([name, min, max, value]) => [
    name,
    { domain: int(min, max), defaultValue: String(value), brokerName: `group.${name}` },
  ]),
);

export interface GroupSettings {
  readonly sessionTimeoutMs: number;
  readonly heartbeatIntervalMs: number;
}

/** As in Kafka, a group's configs may be set before it exists, and outlive it. */
export class GroupConfigs {
  readonly #catalog: Catalog;
  readonly #edits = new EditQueue();
  /** The catalog answers in order, so a read that began before a write never replaces what that write cached. */
  readonly #cache = new LRUCache<string, ConfigOverrides>({
    maxSize: CACHE_BYTES,
    sizeCalculation: (_, groupId) => ENTRY_BYTES + 2 * groupId.length,
  });
  readonly #maxGroups: number;
  /** The groups with configs at the last count, and those that have got some here since. */
  #groupCount = Infinity;
  #counting: Promise<unknown> | undefined;

  constructor(catalog: Catalog, maxGroups = MAX_GROUPS) {
    this.#catalog = catalog;
    this.#maxGroups = maxGroups;
  }

  async of(groupId: string): Promise<GroupSettings> {
    const overrides = await this.overrides(groupId);
    const value = (name: string): number => Number(overrides[name] ?? GROUP_CONFIGS.get(name)!.defaultValue);
    return {
      sessionTimeoutMs: value('consumer.session.timeout.ms'),
      heartbeatIntervalMs: value('consumer.heartbeat.interval.ms'),
    };
  }

  async overrides(groupId: string): Promise<ConfigOverrides> {
    let overrides = this.#cache.get(groupId);
    if (!overrides) {
      overrides = await this.#catalog.configsOf({ kind: 'group', name: groupId });
      this.#cache.set(groupId, overrides);
    }
    return overrides;
  }

  /** Says that another gateway may have changed a group's configs. */
  forget(groupId: string): void {
    this.#cache.delete(groupId);
  }

  /** The groups that have configs of their own. */
  groupIds(): Promise<string[]> {
    return this.#catalog.configuredNames('group');
  }

  alter(groupId: string, edit: ConfigEdit): Promise<void> {
    const owner = { kind: 'group', name: groupId } as const;
    return this.#edits.run(groupId, edit, {
      read: () => this.#catalog.configsOf(owner).finally(() => this.forget(groupId)),
      write: async (configs, expected) => {
        if (Buffer.byteLength(groupId) > MAX_NAME_BYTES && Object.keys(configs).length > 0) {
          throw invalidConfig(`Only a group whose id has at most ${MAX_NAME_BYTES} bytes can have configs.`);
        }
        if (Object.keys(expected).length === 0) await this.#admitGroup();
        const isWritten = await this.#catalog.replaceConfigs(owner, configs, expected);
        if (isWritten) this.#cache.set(groupId, configs);
        return isWritten;
      },
    });
  }

  async #admitGroup(): Promise<void> {
    if (this.#groupCount >= this.#maxGroups) {
      await (this.#counting ??= this.groupIds()
        .then(({ length }) => (this.#groupCount = length))
        .finally(() => (this.#counting = undefined)));
    }
    if (this.#groupCount++ < this.#maxGroups) return;
    const message = `At most ${this.#maxGroups} groups can have configs. Delete those of a group that is gone.`;
    throw new KafkaError(ErrorCode.POLICY_VIOLATION, message);
  }
}
