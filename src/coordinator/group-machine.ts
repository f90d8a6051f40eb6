import { ErrorCode } from '../protocol/errors.ts';
import { recordGroup, replayGroup } from './classic/group-metadata.ts';
import { ClassicGroup } from './classic/group.ts';
import { keepAlive } from './classic/rebalance.ts';
import type { GroupContext, GroupRecord } from './group-records.ts';
import { OffsetStore } from './offsets/offset-store.ts';
import type { Machine } from './runtime/machine.ts';

/** How often groups with neither members nor offsets are deleted, as in Kafka. */
export const SWEEP_INTERVAL_MS = 10 * 60_000;

/** The groups and offsets of one partition of `__consumer_offsets`. */
export class GroupMachine implements Machine<GroupRecord> {
  readonly context: GroupContext;
  readonly offsets = new OffsetStore();
  readonly #groups = new Map<string, ClassicGroup>();

  constructor(context: GroupContext) {
    this.context = context;
  }

  get groups(): ReadonlyMap<string, ClassicGroup> {
    return this.#groups;
  }

  replay(record: GroupRecord): void {
    const groupId = record.key.group;
    if (record.type === 'offset') {
      // A consumer that assigns its own partitions has a group by its offsets alone.
      if (record.value) this.#ensure(groupId);
      this.offsets.replay(record);
    } else if (record.value) {
      replayGroup(this.#ensure(groupId), record.value);
    } else {
      this.#groups.delete(groupId);
    }
  }

  /** Recovered members get a whole session in which to find the coordinator again. */
  start(): void {
    for (const group of this.#groups.values()) for (const member of group.members) keepAlive(group, member);
    this.#sweepLater();
  }

  create(groupId: string): ClassicGroup {
    const group = this.#ensure(groupId);
    recordGroup(group);
    return group;
  }

  delete(groupId: string): ErrorCode {
    const group = this.#groups.get(groupId);
    if (!group) return ErrorCode.GROUP_ID_NOT_FOUND;
    if (group.state !== 'Empty') return ErrorCode.NON_EMPTY_GROUP;
    for (const memberId of group.pending.keys()) group.removePending(memberId);
    this.#emitEach(this.offsets.groupTombstones(groupId));
    this.context.emit([{ type: 'group', key: { group: groupId }, value: null }]);
    return ErrorCode.NONE;
  }

  forgetTopic(topic: { id: string; name: string }): void {
    this.#emitEach(this.offsets.topicTombstones(topic));
  }

  /** Tombstones need not be stored together, so any number of them fits. */
  #emitEach(tombstones: Iterable<GroupRecord>): void {
    for (const tombstone of tombstones) this.context.emit([tombstone]);
  }

  #ensure(groupId: string): ClassicGroup {
    let group = this.#groups.get(groupId);
    if (!group) this.#groups.set(groupId, (group = new ClassicGroup(groupId, this.context)));
    return group;
  }

  #sweepLater(): void {
    this.context.after(SWEEP_INTERVAL_MS, () => {
      for (const { id, state, pending } of this.#groups.values()) {
        if (state === 'Empty' && pending.size === 0 && this.offsets.of(id).size === 0) this.delete(id);
      }
      this.#sweepLater();
    });
  }
}
