import type { OffsetCommitKey, OffsetCommitValue } from '../../protocol/generated/messages.ts';
import { tombstone, type OffsetRecord } from './offset-record.ts';
import { OffsetTable, type ByPartition } from './offset-table.ts';

export type CommittedOffset = OffsetCommitValue;

/** One partition's offsets in open transactions, by producer id and in log order. Null once a later write has won. */
type Pending = Map<number, CommittedOffset | null>;

/**
 * The offsets of a shard's groups. Among plain and committed writes, the last in the log wins, whatever the order of
 * the markers. That is also the one that compaction keeps.
 */
export class OffsetStore {
  readonly #committed = new OffsetTable<CommittedOffset>();
  readonly #pending = new OffsetTable<Pending>();
  /** Where each producer's open transaction has written. */
  readonly #written = new Map<number, OffsetCommitKey[]>();

  of(groupId: string): ByPartition<CommittedOffset> {
    return this.#committed.of(groupId);
  }

  /** The partitions for which an open transaction holds an offset. */
  pendingOf(groupId: string): ByPartition<unknown> {
    return this.#pending.of(groupId);
  }

  /** Whether the group has an offset, be it only in an open transaction. */
  has(groupId: string): boolean {
    return this.of(groupId).size + this.pendingOf(groupId).size > 0;
  }

  /** With a producer id, the record waits for that producer's marker. */
  replay({ key, value }: OffsetRecord, producerId?: number): void {
    if (!value) {
      this.#committed.delete(key);
      this.#pending.delete(key);
    } else if (producerId === undefined) {
      this.#commit(key, value);
    } else {
      const pending = this.#pending.get(key) ?? new Map<number, CommittedOffset | null>();
      const isNew = !pending.delete(producerId);
      this.#pending.set(key, pending.set(producerId, value));
      if (isNew && !this.#written.get(producerId)?.push(key)) this.#written.set(producerId, [key]);
    }
  }

  replayMarker(producerId: number, commits: boolean): void {
    for (const key of this.#written.get(producerId) ?? []) {
      const pending = this.#pending.get(key);
      const value = pending?.get(producerId);
      if (commits && value) this.#commit(key, value, producerId);
      if (pending?.delete(producerId) && pending.size === 0) this.#pending.delete(key);
    }
    this.#written.delete(producerId);
  }

  /** The name of each topic that has offsets here, by the id that it had when they were committed. */
  topicNames(): Map<string, string> {
    const names = new Map<string, string>();
    for (const group of this.#committed.groupIds) {
      for (const [name, partitions] of this.of(group)) {
        for (const { topicId } of partitions.values()) names.set(topicId, name);
      }
    }
    return names;
  }

  /** Each is to be replayed before the next is asked for. */
  *groupTombstones(group: string): Generator<OffsetRecord> {
    for (const table of [this.#committed, this.#pending]) {
      for (const [topic, partitions] of table.of(group)) {
        for (const partition of partitions.keys()) yield tombstone({ group, topic, partition });
      }
    }
  }

  /** Spares the offsets of a newer topic of the same name, pending ones too. */
  *topicTombstones(topics: { id: string; name: string }[]): Generator<OffsetRecord> {
    const [ids, names] = [new Set(topics.map(({ id }) => id)), new Set(topics.map(({ name }) => name))];
    for (const table of [this.#committed, this.#pending]) {
      for (const group of table.groupIds) {
        const byTopic = table.of(group);
        for (const topic of byTopic.size < names.size ? byTopic.keys() : names) {
          for (const partition of (names.has(topic) && byTopic.get(topic)?.keys()) || []) {
            const key = { group, topic, partition };
            const offsets = [this.#committed.get(key), ...(this.#pending.get(key)?.values() ?? [])];
            if (offsets.every((offset) => !offset || ids.has(offset.topicId))) yield tombstone(key);
          }
        }
      }
    }
  }

  /** Outdoes the pending offsets that are earlier in the log, which for a plain commit is all of them. */
  #commit(key: OffsetCommitKey, value: CommittedOffset, producerId?: number): void {
    this.#committed.set(key, value);
    const pending = this.#pending.get(key);
    for (const other of pending?.keys() ?? []) {
      if (other === producerId) break;
      pending!.set(other, null);
    }
  }
}
