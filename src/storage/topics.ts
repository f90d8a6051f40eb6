import { isDeepStrictEqual } from 'node:util';
import { LRUCache } from 'lru-cache';
import type { Catalog } from '../catalog/catalog.ts';
import type { CleanupPage, Reach } from '../catalog/queries/cleanup.ts';
import { prefixOf, type Refused } from '../catalog/namespace-rules.ts';
import type { TopicRow, Usage } from '../catalog/rows.ts';
import { foldName } from '../catalog/plain.ts';
import type { SealedSize } from '../catalog/queries/topic.ts';
import { ErrorCode, KafkaError } from '../protocol/errors.ts';
import { neighbouringUuids } from '../protocol/uuid.ts';
import { BATCH_SIZE, batched } from '../system/batches.ts';
import { EditQueue, type ConfigEdit, type ConfigOverrides } from './config-edits.ts';
import { HeldTopic } from './held-topic.ts';
import { isInternalTopic } from './internal-topics.ts';
import type { TopicSettings } from './topic-config.ts';
import { TopicDefaults, type Limits } from './topic-defaults.ts';
import { TopicListing, type ListedTopic } from './topic-listing.ts';
import { topicNameFault } from './topic-name.ts';

const CACHED_TOPICS = 100_000;
/** Topics that come in greater numbers are not about to be used, and would only push others out of memory. */
const FEW_TOPICS = 100;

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
  /** Grows with each change that a listing could show, if this broker has made it or heard of it. */
  revision = 0;
  readonly #catalog: Catalog;
  readonly #listing: TopicListing;
  readonly #byName = new LRUCache<string, Topic>({ maxSize: CACHED_TOPICS, sizeCalculation: () => 1 });
  /** Also finds a topic that has left the cache but is still held elsewhere. */
  readonly #byId = new Map<string, WeakRef<Topic>>();
  readonly #collected = new FinalizationRegistry<string>((id) => this.cachedById(id) ?? this.#byId.delete(id));
  readonly #deletionListeners: ((topic: Topic) => void)[] = [];
  readonly #changeListeners: ((topic: Topic) => void)[] = [];
  readonly #edits = new EditQueue();
  // Each batch takes in the catalog's answer at once, since a later answer may overtake what its callers make of it.
  readonly #findLike = batched((names: string[]) => this.#readLike(names));
  readonly #findById = batched((ids: string[]) => this.#readByIds(ids));
  readonly #create = batched((specs: TopicSpec[]) => this.#createAll(specs, true));
  readonly #add = batched((specs: TopicSpec[]) => this.#createAll(specs, specs.length <= FEW_TOPICS));
  readonly #delete = batched((topics: Topic[]) => this.#deleteAll(topics));

  constructor(catalog: Catalog) {
    this.#catalog = catalog;
    this.#listing = new TopicListing(catalog);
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
    const topic = await this.like(name);
    return topic?.name === name ? topic : undefined;
  }

  /** The topic that has this name, or one that differs from it only in `.` and `_`. */
  like(name: string): Topic | undefined | Promise<Topic | undefined> {
    return this.cached(name) ?? (topicNameFault(name) ? undefined : this.#findLike(name));
  }

  async byId(id: string): Promise<Topic | undefined> {
    const cached = this.cachedById(id);
    return cached ? this.#adopt(cached) : this.#findById(id);
  }

  pages(): AsyncIterable<readonly ListedTopic[]> {
    return this.#listing.pages();
  }

  /** The first topics, in the order of their names, from this name on. They may be copies. */
  async from(name: string, limit: number): Promise<Topic[]> {
    return (await this.#catalog.topicsFrom(name, limit)).map((row) => this.#meet(row, false));
  }

  sealedSizes(topics: readonly ListedTopic[]): Promise<SealedSize[]> {
    return this.#catalog.sealedSizes(topics.map(({ id }) => id));
  }

  /** The topics with sealed records that may be compacted, or with a time those that may have something to expire. */
  async *withCleanup(nowMs?: number): AsyncGenerator<Topic> {
    const reachOf = ({ retentionMs, retentionBytes }: Limits): Reach => ({
      oldestMs: Math.max(nowMs! - retentionMs, 0),
      largestBytes: retentionBytes,
    });
    const isDue = ({ topic, oldestMs, largestBytes }: CleanupPage['found'][number]): boolean => {
      const limits = reachOf(this.defaults.settingsOf(topic));
      return oldestMs < limits.oldestMs || largestBytes > limits.largestBytes;
    };
    const { compactAll, strictest } = this.defaults;
    const wanted = nowMs === undefined ? { compactAll } : { limits: strictest && reachOf(strictest) };
    for (let after: string | undefined = ''; after !== undefined;) {
      const { found, next } = await this.#catalog.topicsWithCleanup(after, BATCH_SIZE, wanted);
      after = next;
      yield* (nowMs === undefined ? found : found.filter(isDue)).map(({ topic }) => this.#adopt(topic));
    }
  }

  /** The name of a topic that differs from `name` only in `.` and `_`. */
  async colliding(name: string): Promise<string | undefined> {
    const topic = await this.like(name);
    return topic?.name === name ? undefined : topic?.name;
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
  create(spec: TopicSpec): Promise<Topic> {
    return this.#admit(spec, this.#create);
  }

  /** As `create`, for a caller that does not keep the topic: what it returns may not follow later changes. */
  add(spec: TopicSpec): Promise<Topic> {
    return this.#admit(spec, this.#add);
  }

  async grow(topic: Topic, partitionCount: number): Promise<void> {
    if (partitionCount > topic.partitionCount) await this.beforeGrowth?.(partitionCount - topic.partitionCount);
    const query = prefixOf(topic.name) === undefined ? 'growTopic' : 'growTopicUnder';
    const before = unlessRefused(await this.#change(this.#catalog[query](topic.id, partitionCount)));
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
  }

  /** A namespace's defaults win over the broker's. None means that there is no such namespace. */
  setNamespaceDefaults(name: string, defaults: ConfigOverrides | undefined): void {
    if (isDeepStrictEqual(defaults, this.defaults.ofNamespace(name))) return;
    this.defaults.setForNamespace(name, defaults);
  }

  async delete(topic: Topic): Promise<void> {
    if (!(await this.#delete(topic))) throw new KafkaError(ErrorCode.UNKNOWN_TOPIC_OR_PARTITION);
  }

  /** Learns what another broker's manifests have done to the catalog. */
  takeIn({ changed, deleted }: Record<'changed' | 'deleted', TopicRow[]>): void {
    this.revision++;
    for (const row of deleted) this.#drop(this.#adopt(row));
    for (const row of changed) {
      // A source that has been restored may no longer have the topic in its namespace.
      const { namespace } = row;
      this.#announce(
        Object.assign(this.#meet(row, changed.length <= FEW_TOPICS), row, {
          namespace,
          settings: this.defaults.settingsOf(row),
        }),
      );
    }
  }

  onDeleted(listener: (topic: Topic) => void): void {
    this.#deletionListeners.push(listener);
  }

  /** Tells of each topic that has been created or has grown, once that is durable. The object may be a copy. */
  onChanged(listener: (topic: Topic) => void): void {
    this.#changeListeners.push(listener);
  }

  async #readLike(names: string[]): Promise<(Topic | undefined)[]> {
    const rows = await this.#catalog.topicsLike(names);
    const found = new Map(rows.map((row) => [foldName(row.name), this.#adopt(row)]));
    return found.size === 0 ? [] : names.map((name) => found.get(foldName(name)));
  }

  async #readByIds(ids: string[]): Promise<(Topic | undefined)[]> {
    const found = new Map((await this.#catalog.topicsByIds(ids)).map((row) => [row.id, this.#adopt(row)]));
    return ids.map((id) => found.get(id));
  }

  async #admit(spec: TopicSpec, create: (spec: TopicSpec) => Promise<Topic | KafkaError>): Promise<Topic> {
    if (!isInternalTopic(spec.name)) await this.beforeGrowth?.(spec.partitionCount);
    const outcome = await create(spec);
    if (outcome instanceof KafkaError) throw outcome;
    return outcome;
  }

  async #createAll(specs: TopicSpec[], keeps: boolean): Promise<(Topic | KafkaError)[]> {
    const ids = neighbouringUuids(specs.length);
    const rows = specs.map(({ name, partitionCount, namespace, configs }, at): TopicRow => {
      return { id: ids[at]!, name, partitionCount, namespace, configs };
    });
    return (await this.#change(this.#catalog.createTopics(rows))).map((result, at) => {
      if (result && 'refusal' in result) return new KafkaError(ErrorCode.POLICY_VIOLATION, result.refusal);
      const { id, name } = rows[at]!;
      const holder = this.#meet(result ?? rows[at]!, keeps);
      if (holder.id === id) return this.#announce(holder);
      if (holder.name === name)
        return new KafkaError(ErrorCode.TOPIC_ALREADY_EXISTS, `Topic '${name}' already exists.`);
      return new KafkaError(ErrorCode.INVALID_TOPIC_EXCEPTION, `Topic '${name}' collides with topic '${holder.name}'.`);
    });
  }

  /** Returns for each whether it was there. */
  async #deleteAll(topics: Topic[]): Promise<boolean[]> {
    await this.beforeDrop();
    const deleted = new Set(await this.#change(this.#catalog.deleteTopics(topics.map(({ id }) => id))));
    // An earlier try may have been committed although it failed.
    for (const topic of topics) if (!topic.deleted) this.#drop(topic);
    return topics.map(({ id }) => deleted.delete(id));
  }

  /** One that fails may have been committed all the same, so it counts either way. */
  #change<Result>(changing: Promise<Result>): Promise<Result> {
    const count = (): number => this.revision++;
    changing.then(count, count);
    return changing;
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

  #meet(row: TopicRow, keeps: boolean): Topic {
    return keeps ? this.#adopt(row) : (this.cachedById(row.id) ?? new HeldTopic(row, this.defaults));
  }

  #adopt(row: TopicRow): Topic {
    let topic = this.cachedById(row.id);
    if (!topic) {
      topic = new HeldTopic(row, this.defaults);
      this.#byId.set(row.id, new WeakRef(topic));
      this.#collected.register(topic, row.id);
    }
    this.#byName.set(row.name, topic);
    return topic;
  }
}
