import type { Catalog } from '../catalog/catalog.ts';
import type { Clock } from '../system/clock.ts';
import { Partition } from './partition.ts';
import type { Topic } from './topics.ts';

/** A partition's present leader epoch. */
export type EpochOf = (topic: Topic, index: number) => number;

interface Group {
  loaded: Map<number, Partition>;
  loading: Map<number, Promise<void>>;
}

/**
 * The partitions in memory. One is loaded on first use and dropped when idle and sealed, so look it up again after an
 * await, before appending to it or watching it.
 */
export class Partitions {
  readonly epochOf: EpochOf;
  readonly #catalog: Catalog;
  readonly #clock: Clock;
  readonly #groups = new Map<Topic, Group>();

  constructor(catalog: Catalog, clock: Clock, epochOf: EpochOf) {
    this.epochOf = epochOf;
    this.#catalog = catalog;
    this.#clock = clock;
  }

  loaded(topic: Topic, index: number): Partition | undefined {
    const partition = this.#groups.get(topic)?.loaded.get(index);
    if (partition) partition.used = true;
    return partition;
  }

  /** Resolves once `loaded` finds those of these that exist, unless the topic is deleted meanwhile. */
  async load(topic: Topic, indexes: number[]): Promise<void> {
    if (topic.deleted) return;
    const group = this.#groups.get(topic) ?? { loaded: new Map(), loading: new Map() };
    this.#groups.set(topic, group);
    const absent = [...new Set(indexes)].filter((i) => i >= 0 && i < topic.partitionCount && !this.loaded(topic, i));
    const unasked = absent.filter((index) => !group.loading.has(index));
    if (unasked.length > 0) {
      const loading = this.#catalog
        .partitionStates(topic.id, unasked)
        .then((states) => {
          unasked.forEach((index, position) => {
            const partition = new Partition(topic, index, states[position]!, this.epochOf(topic, index));
            partition.knownProducers?.expire(this.#clock.now());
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

  /** Drops the partitions that no one has used since the last sweep and that have nothing left to seal. */
  sweep(): void {
    for (const [topic, { loaded, loading }] of this.#groups) {
      for (const [index, partition] of loaded) {
        const isSealed = partition.runs.at(-1)?.generation.sealed ?? true;
        if (isSealed && !partition.used && !partition.isWatched) loaded.delete(index);
        else partition.knownProducers?.expire(this.#clock.now());
        partition.used = false;
      }
      if (loaded.size + loading.size === 0) this.#groups.delete(topic);
    }
  }
}
