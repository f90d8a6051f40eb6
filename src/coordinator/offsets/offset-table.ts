import type { OffsetCommitKey } from '../../protocol/generated/messages.ts';

/** By topic name, then by partition. */
export type ByPartition<Value> = ReadonlyMap<string, ReadonlyMap<number, Value>>;

const NOTHING: ByPartition<never> = new Map();

/** A value for each group, topic and partition. It keeps no empty map. */
export class OffsetTable<Value> {
  readonly #byGroup = new Map<string, Map<string, Map<number, Value>>>();

  get groupIds(): Iterable<string> {
    return this.#byGroup.keys();
  }

  of(groupId: string): ByPartition<Value> {
    return this.#byGroup.get(groupId) ?? NOTHING;
  }

  get({ group, topic, partition }: OffsetCommitKey): Value | undefined {
    return this.#byGroup.get(group)?.get(topic)?.get(partition);
  }

  set({ group, topic, partition }: OffsetCommitKey, value: Value): void {
    let topics = this.#byGroup.get(group);
    if (!topics) this.#byGroup.set(group, (topics = new Map<string, Map<number, Value>>()));
    let partitions = topics.get(topic);
    if (!partitions) topics.set(topic, (partitions = new Map<number, Value>()));
    partitions.set(partition, value);
  }

  delete({ group, topic, partition }: OffsetCommitKey): void {
    const topics = this.#byGroup.get(group);
    const partitions = topics?.get(topic);
    partitions?.delete(partition);
    if (partitions?.size === 0) topics!.delete(topic);
    if (topics?.size === 0) this.#byGroup.delete(group);
  }
}
