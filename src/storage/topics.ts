import { isDeepStrictEqual } from 'node:util';
import { LRUCache } from 'lru-cache';
import type { Catalog } from '../catalog/catalog.ts';
import { prefixOf, type Refused } from '../catalog/namespace-rules.ts';
import type { TopicRow, Usage } from '../catalog/rows.ts';
import type { SealedSize } from '../catalog/topic-queries.ts';
import { ErrorCode, KafkaError } from '../protocol/errors.ts';
import { randomUuid } from '../protocol/uuid.ts';
import { coalesce } from '../system/coalesce.ts';
import { EditQueue, type ConfigEdit, type ConfigOverrides } from './config-edits.ts';
import { isInternalTopic } from './internal-topics.ts';
import type { TopicSettings } from './topic-config.ts';
import { TopicDefaults } from './topic-defaults.ts';

const CACHED_TOPICS = 100_000;

export type TopicSpec = Omit<TopicRow, 'id'>;

/** There is one such object for each topic, so whoever holds it sees it change. */
export interface Topic extends TopicRow {
  readonly internal: boolean;
  /** A new object whenever its configs or their defaults change. */
  settings: TopicSettings;
  deleted: boolean;
}

export function hasPartition(topic: Topic | undefined, index: number): topic is Topic {
  return topic !== undefined && !topic.deleted && index >= 0 && index < topic.partitionCount;
}

function unlessRefused<Result>(result: Result | Refused): Result {
  if (typeof result !== 'object' || result === null || !('refusal' in result)) return result;
  throw new KafkaError(ErrorCode.POLICY_VIOLATION, result.refusal);
}

/** The catalog's topics, loaded on first use. */
export class Topics {
  /**
   * Comes before a change that can drop records. It seals, so that the archive never holds such a change without all
   * that was acknowledged before it, such as the copy for whose sake a topic is deleted.
   */
  beforeDrop: () => Promise<unknown> = () => Promise.resolve();
  /** Rejects if the broker may not have this many more partitions. The internal topics do not ask. */
  beforeGrowth: ((partitionCount: number) => Promise<void>) | undefined;
  readonly defaults = new TopicDefaults();
  readonly #catalog: Catalog;
  readonly #byName = new LRUCache<string, Topic>({ maxSize: CACHED_TOPICS, sizeCalculation: () => 1 });
  /** Also finds a topic that has left the cache but is still held elsewhere. */
  readonly #byId = new Map<string, WeakRef<Topic>>();
  readonly #collected = new FinalizationRegistry<string>((id) => this.cachedById(id) ?? this.#byId.delete(id));
  readonly #deletionListeners: ((topic: Topic) => void)[] = [];
  readonly #changeListeners: ((topic: Topic) => void)[] = [];
  readonly #edits = new EditQueue();
  readonly #listAll = coalesce(async () => (await this.#catalog.allTopics()).map((row) => this.#adopt(row)));

  constructor(catalog: Catalog) {
    this.#catalog = catalog;
  }

  get inMemory(): Topic[] {
    return [...this.#byId.values()].flatMap((reference) => reference.deref() ?? []);
  }

  cached(name: string): Topic | undefined {
    return this.#byName.get(name);
  }

  cachedById(id: string): Topic | undefined {
    return this.#byId.get(id)?.deref();
  }

  async byName(name: string): Promise<Topic | undefined> {
    const cached = this.cached(name);
    if (cached) return cached;
    const row = await this.#catalog.topicLike(name);
    return row?.name === name ? this.#adopt(row) : undefined;
  }

  async byId(id: string): Promise<Topic | undefined> {
    const row = this.cachedById(id) ?? (await this.#catalog.topicById(id));
    return row && this.#adopt(row);
  }

  /** Callers that ask at about the same time share one listing. */
  all(): Promise<readonly Topic[]> {
    return this.#listAll();
  }

  /** The first topics, in the order of their names, from this name on. */
  async from(name: string, limit: number): Promise<Topic[]> {
    return (await this.#catalog.topicsFrom(name, limit)).map((row) => this.#adopt(row));
  }

  sealedSizes(topics: Topic[]): Promise<SealedSize[]> {
    return this.#catalog.sealedSizes(topics.map(({ id }) => id));
  }

  /** The topics that may ask for retention or compaction. A namespace's retention counts only if the time is given. */
  async withCleanup(nowMs?: number): Promise<Topic[]> {
    if (this.defaults.cleanAll) return [...(await this.all())];
    const found = new Set((await this.#catalog.topicsWithCleanup()).map((row) => this.#adopt(row)));
    if (nowMs === undefined) return [...found];
    for (const [name, { retentionMs, retentionBytes }] of this.defaults.expiringNamespaces) {
      const rows = await this.#catalog.expiringTopicsIn(name, nowMs - retentionMs, retentionBytes);
      for (const row of rows) found.add(this.#adopt(row));
    }
    return [...found];
  }

  /** The name of a topic that differs from `name` only in `.` and `_`. */
  async colliding(name: string): Promise<string | undefined> {
    const row = await this.#catalog.topicLike(name);
    return row?.name === name ? undefined : row?.name;
  }

  /** The namespace that a new topic of this name would join, as far as this broker has heard. */
  namespaceFor(name: string): string | undefined {
    const prefix = prefixOf(name);
    return prefix !== undefined && this.defaults.ofNamespace(prefix) ? prefix : undefined;
  }

  /** Throws if a namespace could not take this much more. `create` and `grow` check for themselves. */
  async checkRoom(namespace: string | undefined, growth: Partial<Usage>): Promise<void> {
    if (namespace !== undefined) unlessRefused(await this.#catalog.namespaceRefusal(namespace, growth));
  }

  /**
   * The caller has checked the name and the configs. `namespace` is the one that the name was in when the client was
   * allowed it, and which must still be there.
   */
  async create({ name, partitionCount, namespace, configs }: TopicSpec): Promise<Topic> {
    if (!isInternalTopic(name)) await this.beforeGrowth?.(partitionCount);
    const id = randomUuid();
    const row = { id, name, partitionCount, configs };
    const creating =
      prefixOf(name) === undefined
        ? this.#catalog.createTopic(row)
        : this.#catalog.createTopicUnder(row, namespace !== undefined);
    const holder = this.#adopt(unlessRefused(await creating));
    if (holder.id === id) return this.#announce(holder);
    if (holder.name === name) throw new KafkaError(ErrorCode.TOPIC_ALREADY_EXISTS, `Topic '${name}' already exists.`);
    throw new KafkaError(ErrorCode.INVALID_TOPIC_EXCEPTION, `Topic '${name}' collides with topic '${holder.name}'.`);
  }

  async grow(topic: Topic, partitionCount: number): Promise<void> {
    if (partitionCount > topic.partitionCount) await this.beforeGrowth?.(partitionCount - topic.partitionCount);
    const query = prefixOf(topic.name) === undefined ? 'growTopic' : 'growTopicUnder';
    const before = unlessRefused(await this.#catalog[query](topic.id, partitionCount));
    if (before === undefined) throw new KafkaError(ErrorCode.UNKNOWN_TOPIC_OR_PARTITION);
    if (before >= partitionCount) {
      // An earlier try may have been committed although it failed.
      if (before > topic.partitionCount) this.#announce(Object.assign(topic, { partitionCount: before }));
      throw new KafkaError(ErrorCode.INVALID_PARTITIONS, `Topic '${topic.name}' already has ${before} partitions.`);
    }
    topic.partitionCount = partitionCount;
    this.#announce(topic);
  }

  /** The new configs are in force when this resolves. */
  alter(topic: Topic, edit: ConfigEdit): Promise<void> {
    return this.#edits.run(topic.id, edit, {
      read: async () => {
        const row = await this.#catalog.topicById(topic.id);
        if (!row) throw new KafkaError(ErrorCode.UNKNOWN_TOPIC_OR_PARTITION);
        if (!isDeepStrictEqual(row.configs, topic.configs)) this.takeIn({ changed: [row], deleted: [] });
        return row.configs;
      },
      write: async (configs, expected) => {
        await this.beforeDrop();
        if (!(await this.#catalog.configureTopic(topic.id, configs, expected))) return false;
        topic.configs = configs;
        topic.settings = this.defaults.settingsOf(topic);
        return true;
      },
    });
  }

  /** Sets what holds where a topic sets nothing itself. */
  setDefaults(defaults: ConfigOverrides): void {
    this.defaults.setForBroker(defaults);
    for (const topic of this.inMemory) topic.settings = this.defaults.settingsOf(topic);
  }

  /** A namespace's defaults win over the broker's. None means that there is no such namespace. */
  setNamespaceDefaults(name: string, defaults: ConfigOverrides | undefined): void {
    if (isDeepStrictEqual(defaults, this.defaults.ofNamespace(name))) return;
    this.defaults.setForNamespace(name, defaults);
    for (const reference of this.#byId.values()) {
      const topic = reference.deref();
      if (topic?.namespace === name) topic.settings = this.defaults.settingsOf(topic);
    }
  }

  async delete(topic: Topic): Promise<void> {
    await this.beforeDrop();
    const wasThere = await this.#catalog.deleteTopic(topic.id);
    // An earlier try may have been committed although it failed.
    if (!topic.deleted) this.#drop(topic);
    if (!wasThere) throw new KafkaError(ErrorCode.UNKNOWN_TOPIC_OR_PARTITION);
  }

  /** Learns what another broker's manifests have done to the catalog. */
  takeIn({ changed, deleted }: Record<'changed' | 'deleted', TopicRow[]>): void {
    for (const row of deleted) this.#drop(this.#adopt(row));
    for (const row of changed) {
      // A source that has been restored may no longer have the topic in its namespace.
      const { namespace } = row;
      this.#announce(Object.assign(this.#adopt(row), row, { namespace, settings: this.defaults.settingsOf(row) }));
    }
  }

  onDeleted(listener: (topic: Topic) => void): void {
    this.#deletionListeners.push(listener);
  }

  /** Tells of each topic that has been created or has grown, once that is durable. */
  onChanged(listener: (topic: Topic) => void): void {
    this.#changeListeners.push(listener);
  }

  #drop(topic: Topic): void {
    topic.deleted = true;
    this.#byName.delete(topic.name);
    this.#byId.delete(topic.id);
    for (const listener of this.#deletionListeners) listener(topic);
  }

  #announce(topic: Topic): Topic {
    for (const listener of this.#changeListeners) listener(topic);
    return topic;
  }

  #adopt(row: TopicRow): Topic {
    let topic = this.cachedById(row.id);
    if (!topic) {
      // With the same fields, all topics have one shape.
      const { id, name, partitionCount, namespace, configs } = row;
      topic = {
        id,
        name,
        partitionCount,
        namespace,
        configs,
        internal: isInternalTopic(name),
        settings: this.defaults.settingsOf(row),
        deleted: false,
      };
      this.#byId.set(row.id, new WeakRef(topic));
      this.#collected.register(topic, row.id);
    }
    this.#byName.set(row.name, topic);
    return topic;
  }
}
