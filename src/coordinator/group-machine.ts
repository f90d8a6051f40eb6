import { ErrorCode } from '../protocol/errors.ts';
import { recordGroup, replayGroup } from './classic/group-metadata.ts';
import { ClassicGroup } from './classic/group.ts';
import { classicOwner } from './classic/offset-owner.ts';
import { keepAlive } from './classic/rebalance.ts';
import { ConsumerGroup, type GroupHost } from './consumer/group.ts';
import { resumeMembers } from './consumer/membership.ts';
import { consumerOwner } from './consumer/offset-owner.ts';
import type { ConsumerRecord } from './consumer/records.ts';
import type { TopicDirectory } from './consumer/topic-directory.ts';
import type { GroupContext, GroupRecord } from './group-records.ts';
import { OffsetStore } from './offsets/offset-store.ts';
import type { OffsetHost, OffsetOwner } from './offsets/owner.ts';
import { expireOffsets } from './offsets/removal.ts';
import type { Machine } from './runtime/machine.ts';

/** How often old offsets, and then groups with neither members nor offsets, are deleted, as in Kafka. */
export const SWEEP_INTERVAL_MS = 10 * 60_000;
/** Groups and offsets. Few, because all shards may sweep in the same turn of the loop. */
const SWEPT_PER_STEP = 200;

export type Group = ClassicGroup | ConsumerGroup;

/**
 * The groups and offsets of one partition of `__consumer_offsets`. Compaction may drop the tombstones with which a
 * group changed its kind, so a record of one kind displaces a group of the other, and a tombstone leaves it alone.
 */
export class GroupMachine implements Machine<GroupRecord>, OffsetHost, GroupHost {
  readonly context: GroupContext;
  readonly directory: TopicDirectory;
  readonly offsets = new OffsetStore();
  readonly #groups = new Map<string, Group>();

  constructor(context: GroupContext, directory: TopicDirectory) {
    this.context = context;
    this.directory = directory;
  }

  get groups(): ReadonlyMap<string, Group> {
    return this.#groups;
  }

  ownerOf(groupId: string): OffsetOwner | undefined {
    const group = this.#groups.get(groupId);
    return group instanceof ConsumerGroup ? consumerOwner(group) : group && classicOwner(group);
  }

  replay(record: GroupRecord, producerId?: number): void {
    if (record.type === 'consumer') return this.#replayConsumer(record);
    const groupId = record.key.group;
    const group = this.#groups.get(groupId);
    if (record.type === 'offset') {
      // A consumer that assigns its own partitions has a group by its offsets alone.
      if (record.value && !group) this.#ensureClassic(groupId);
      this.offsets.replay(record, producerId);
    } else if (record.value) {
      replayGroup(this.#ensureClassic(groupId), record.value);
    } else if (group instanceof ClassicGroup) {
      group.close();
      this.#groups.delete(groupId);
    }
  }

  replayMarker(producerId: number, commits: boolean): void {
    this.offsets.replayMarker(producerId, commits);
  }

  /** Recovered members get a whole session in which to find the coordinator again. */
  start(): void {
    for (const group of this.#groups.values()) {
      if (group instanceof ConsumerGroup) resumeMembers(group);
      else for (const member of group.members) keepAlive(group, member);
    }
    this.#sweepLater();
  }

  /** It takes the place of an empty consumer group, and keeps the offsets. */
  createClassic(groupId: string): ClassicGroup {
    const former = this.#groups.get(groupId);
    if (former instanceof ConsumerGroup) this.context.emit(former.tombstones());
    const group = this.#ensureClassic(groupId);
    recordGroup(group);
    return group;
  }

  delete(groupId: string): ErrorCode {
    const group = this.#groups.get(groupId);
    if (!group) return ErrorCode.GROUP_ID_NOT_FOUND;
    if (group.state !== 'Empty') return ErrorCode.NON_EMPTY_GROUP;
    // Tombstones need not be stored together, so any number of them fits.
    for (const tombstone of this.offsets.groupTombstones(groupId)) this.context.emit([tombstone]);
    if (group instanceof ConsumerGroup) this.context.emit(group.tombstones());
    else this.context.emit([{ type: 'group', key: { group: groupId }, value: null }]);
    return ErrorCode.NONE;
  }

  #replayConsumer(record: ConsumerRecord): void {
    const { groupId } = record.key;
    let group = this.#groups.get(groupId);
    if (!(group instanceof ConsumerGroup)) {
      if (!record.value) return;
      this.#groups.set(groupId, (group = new ConsumerGroup(groupId, this)));
    }
    if (record.part === 'epoch' && !record.value) this.#groups.delete(groupId);
    else group.replay(record);
  }

  #ensureClassic(groupId: string): ClassicGroup {
    let group = this.#groups.get(groupId);
    if (!(group instanceof ClassicGroup)) this.#groups.set(groupId, (group = new ClassicGroup(groupId, this.context)));
    return group;
  }

  #sweepLater(): void {
    this.context.after(SWEEP_INTERVAL_MS, () => this.#sweep(this.#groups.entries()));
  }

  /** The iterator follows the groups that come and go between two steps. */
  #sweep(rest: IterableIterator<[string, Group]>): void {
    let count = 0;
    for (const [id, group] of rest) {
      count += 1 + expireOffsets(this, id);
      const awaitsJoins = group instanceof ClassicGroup && group.pending.size > 0;
      if (group.state === 'Empty' && !awaitsJoins && !this.offsets.has(id)) this.delete(id);
      if (count >= SWEPT_PER_STEP) return void this.context.after(1, () => this.#sweep(rest));
    }
    this.#sweepLater();
  }
}
