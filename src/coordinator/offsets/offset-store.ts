import type { OffsetCommitValue } from '../../protocol/generated/messages.ts';
import type { OffsetRecord } from '../group-records.ts';

export type CommittedOffset = OffsetCommitValue;
/** By topic name, then by partition. */
export type GroupOffsets = ReadonlyMap<string, ReadonlyMap<number, CommittedOffset>>;

const NO_OFFSETS: GroupOffsets = new Map();

/** The committed offsets of a shard's groups, whatever protocol the groups use. It keeps no empty map. */
export class OffsetStore {
  readonly #byGroup = new Map<string, Map<string, Map<number, CommittedOffset>>>();

  of(groupId: string): GroupOffsets {
    return this.#byGroup.get(groupId) ?? NO_OFFSETS;
  }

  replay({ key: { group, topic, partition }, value }: OffsetRecord): void {
    let topics = this.#byGroup.get(group);
    let partitions = topics?.get(topic);
    if (value) {
      if (!topics) this.#byGroup.set(group, (topics = new Map<string, Map<number, CommittedOffset>>()));
      if (!partitions) topics.set(topic, (partitions = new Map<number, CommittedOffset>()));
      partitions.set(partition, value);
    } else if (topics && partitions) {
      partitions.delete(partition);
      if (partitions.size === 0) topics.delete(topic);
      if (topics.size === 0) this.#byGroup.delete(group);
    }
  }

  /** The name of each topic that has offsets here, by the id that it had when they were committed. */
  topicNames(): Map<string, string> {
    const names = new Map<string, string>();
    for (const topics of this.#byGroup.values()) {
      for (const [name, partitions] of topics) for (const { topicId } of partitions.values()) names.set(topicId, name);
    }
    return names;
  }

  *groupTombstones(group: string): Generator<OffsetRecord> {
    for (const [topic, partitions] of this.of(group)) {
      for (const partition of partitions.keys()) yield tombstone(group, topic, partition);
    }
  }

  /** Spares the offsets of a newer topic of the same name. */
  *topicTombstones(topic: { id: string; name: string }): Generator<OffsetRecord> {
    for (const [group, topics] of this.#byGroup) {
      for (const [partition, { topicId }] of topics.get(topic.name) ?? []) {
        if (topicId === topic.id) yield tombstone(group, topic.name, partition);
      }
    }
  }
}

function tombstone(group: string, topic: string, partition: number): OffsetRecord {
  return { type: 'offset', key: { group, topic, partition }, value: null };
}
