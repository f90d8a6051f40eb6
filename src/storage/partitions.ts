import type { Catalog } from '../catalog/catalog.ts';
import type { PartitionId } from '../catalog/rows.ts';
import { batched } from '../system/batches.ts';
import type { Clock } from '../system/clock.ts';
import { Partition } from './partition.ts';
import type { Placement } from './placement.ts';
import { PRODUCER_EXPIRY_MS } from './producer-state.ts';
import type { ListedTopic } from './topic-listing.ts';
import type { Topic } from './topics.ts';

/** A partition's present leader epoch. */
export type EpochOf = (topic: ListedTopic, index: number) => number;

export type Leadership = Pick<Placement, 'leads' | 'settle'>;

/** Partitions and their producers. */
const SWEPT_PER_STEP = 2000;

const LEADS_ALL: Leadership = { leads: () => true, settle: () => Promise.resolve() };

interface Group {
  loaded: Map<number, Partition>;
  loading: Map<number, Promise<void>>;
}

/**
 * The partitions in memory. One is loaded on first use and dropped when idle and sealed, so look it up again after an
 * await, before appending to it or watching it.
 */
export class Partitions {
  producerExpiryMs = PRODUCER_EXPIRY_MS;
  readonly epochOf: EpochOf;
  readonly #catalog: Catalog;
  /** Partitions that are loaded together share their queries, whichever topics they are of. */
  readonly #stateOf = batched((ids: PartitionId[]) => this.#catalog.statesOf(ids));
  readonly #clock: Clock;
  readonly #leadership: Leadership;
  readonly #groups = new Map<Topic, Group>();

  constructor(catalog: Catalog, clock: Clock, epochOf: EpochOf, leadership = LEADS_ALL) {
    this.#leadership = leadership;
    this.epochOf = epochOf;
    this.#catalog = catalog;
    this.#clock = clock;
  }

  loaded(topic: Topic, index: number): Partition | undefined {
    const partition = this.#groups.get(topic)?.loaded.get(index);
    if (!partition?.isLed) return undefined;
    partition.used = true;
    return partition;
  }

  /** Resolves once `loaded` finds those of these that exist and are led here, unless that changes meanwhile. */
  async load(topic: Topic, indexes: number[]): Promise<void> {
    const exists = (index: number): boolean => index >= 0 && index < topic.partitionCount;
    const isLed = (index: number): boolean => this.#leadership.leads(topic, index);
    if (indexes.some((index) => exists(index) && !isLed(index))) await this.#leadership.settle();
    if (topic.deleted) return;
    const group = this.#groups.get(topic) ?? { loaded: new Map(), loading: new Map() };
    this.#groups.set(topic, group);
    const absent = [...new Set(indexes)].filter((index) => exists(index) && isLed(index) && !this.loaded(topic, index));
    const unasked = absent.filter((index) => !group.loading.has(index));
    if (unasked.length > 0) {
      const epochs = unasked.map((index) => this.epochOf(topic, index));
      const loading = Promise.all(unasked.map((partition) => this.#stateOf({ topicId: topic.id, partition })))
        .then((states) => {
          unasked.forEach((index, position) => {
            const epoch = this.epochOf(topic, index);
            // Another gateway may have written to it since the catalog was asked.
            if (this.#leadership !== LEADS_ALL && (!isLed(index) || epoch !== epochs[position])) return;
            const partition = new Partition(topic, index, states[position]!, epoch);
            this.#expireProducers(partition);
            group.loaded.set(index, partition);
          });
        })
        .finally(() => unasked.forEach((index) => group.loading.delete(index)));
      for (const index of unasked) group.loading.set(index, loading);
    }
    await Promise.all(new Set(absent.map((index) => group.loading.get(index) as Promise<void>)));
  }

  async get(topic: Topic, index: number): Promise<Partition | undefined> {
    await this.load(topic, [index]);
    return this.loaded(topic, index);
  }

  /** For work on sealed state, which may also concern a partition that another gateway leads. */
  async getSealed(topic: Topic, index: number): Promise<Partition | undefined> {
    if (this.#leadership.leads(topic, index)) return this.get(topic, index);
    const [state] = await this.#catalog.partitionStates(topic.id, [index]);
    return Object.assign(new Partition(topic, index, state!, -1), { isLed: false });
  }

  /** Those in memory, led or not. */
  *all(): Generator<Partition> {
    for (const { loaded } of this.#groups.values()) yield* loaded.values();
  }

  /** The one in memory, led or not. It does not count as a use. */
  held(topic: Topic, index: number): Partition | undefined {
    return this.#groups.get(topic)?.loaded.get(index);
  }

  /**
   * Follows a change of placement. A partition that is not led stays for as long as its epoch does, since the catalog
   * may lack its tail and it may be led again.
   */
  review(): void {
    for (const partition of this.all()) {
      const { topic, id } = partition;
      const isCurrent = this.epochOf(topic, id.partition) === partition.leaderEpoch;
      if (!isCurrent) this.#groups.get(topic)!.loaded.delete(id.partition);
      partition.isLed = isCurrent && this.#leadership.leads(topic, id.partition);
      if (!partition.isLed) partition.wake(Infinity);
    }
  }

  /** The topics that have partitions in memory. */
  get topics(): Topic[] {
    return [...this.#groups.keys()];
  }

  /**
   * Reads partitions again that another broker writes, and wakes their fetches. `arrivals` gives each one's new bytes,
   * and without it all are read. The catalog is asked at once, so no later answer of its finds them out of date.
   */
  async reload(topic: Topic, arrivals?: ReadonlyMap<number, number>): Promise<void> {
    const group = this.#groups.get(topic);
    if (!group) return;
    const { loaded, loading } = group;
    const named = arrivals?.keys() ?? new Set([...loaded.keys(), ...loading.keys()]);
    const indexes = [...named].filter((index) => loaded.has(index) || loading.has(index));
    if (indexes.length === 0) return;
    const states = await this.#catalog.partitionStates(topic.id, indexes);
    indexes.forEach((index, position) => {
      loaded.get(index)?.reset(states[position]!, this.epochOf(topic, index));
      loaded.get(index)?.wake(arrivals?.get(index) ?? Infinity);
    });
  }

  /** Drops a deleted topic, and ends the fetches that wait on it. */
  forget(topic: Topic): void {
    const group = this.#groups.get(topic);
    this.#groups.delete(topic);
    for (const partition of group?.loaded.values() ?? []) partition.wake(0);
  }

  /**
   * Drops the partitions that no one has used since the last sweep and that have nothing left to seal. It yields after
   * each step's worth of work, and follows the partitions that come and go meanwhile.
   */
  *sweep(): Generator<void> {
    let count = 0;
    for (const [topic, { loaded, loading }] of this.#groups) {
      for (const [index, partition] of loaded) {
        count += 1 + (partition.knownProducers?.all.size ?? 0);
        const isSealed = partition.lastRun?.generation.sealed ?? true;
        if (isSealed && !partition.used && !partition.isWatched) loaded.delete(index);
        else this.#expireProducers(partition);
        partition.used = false;
        if (count < SWEPT_PER_STEP) continue;
        count = 0;
        yield;
      }
      if (loaded.size + loading.size === 0) this.#groups.delete(topic);
    }
  }

  #expireProducers(partition: Partition): void {
    partition.knownProducers?.expire(this.#clock.now() - this.producerExpiryMs);
  }
}
