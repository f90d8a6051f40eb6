import { ErrorCode } from '../protocol/errors.ts';
import { recordGroup, replayGroup } from './classic/group-metadata.ts';
import { ClassicGroup } from './classic/group.ts';
import { classicOwner } from './classic/offset-owner.ts';
import { keepAlive } from './classic/rebalance.ts';
import type { GroupContext, GroupRecord } from './group-records.ts';
import { OffsetStore } from './offsets/offset-store.ts';
import type { OffsetHost, OffsetOwner } from './offsets/owner.ts';
import { expireOffsets } from './offsets/removal.ts';
import type { Machine } from './runtime/machine.ts';

/** How often old offsets, and then groups with neither members nor offsets, are deleted, as in Kafka. */
export const SWEEP_INTERVAL_MS = 10 * 60_000;

/** The groups and offsets of one partition of `__consumer_offsets`. */
export class GroupMachine implements Machine<GroupRecord>, OffsetHost {
  readonly context: GroupContext;
  readonly offsets = new OffsetStore();
  readonly #groups = new Map<string, ClassicGroup>();

  constructor(context: GroupContext) {
    this.context = context;
  }

  get groups(): ReadonlyMap<string, ClassicGroup> {
    return this.#groups;
  }

  ownerOf(groupId: string): OffsetOwner | undefined {
    const group = this.#groups.get(groupId);
    return group && classicOwner(group);
  }

  replay(record: GroupRecord, producerId?: number): void {
    const groupId = record.key.group;
    if (record.type === 'offset') {
      // A consumer that assigns its own partitions has a group by its offsets alone.
      if (record.value) this.#ensure(groupId);
      this.offsets.replay(record, producerId);
    } else if (record.value) {
      replayGroup(this.#ensure(groupId), record.value);
    } else {
      this.#groups.delete(groupId);
    }
  }

  replayMarker(producerId: number, commits: boolean): void {
    this.offsets.replayMarker(producerId, commits);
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
    // Tombstones need not be stored together, so any number of them fits.
    for (const tombstone of this.offsets.groupTombstones(groupId)) this.context.emit([tombstone]);
    this.context.emit([{ type: 'group', key: { group: groupId }, value: null }]);
    return ErrorCode.NONE;
  }

  #ensure(groupId: string): ClassicGroup {
    let group = this.#groups.get(groupId);
    if (!group) this.#groups.set(groupId, (group = new ClassicGroup(groupId, this.context)));
    return group;
  }

  #sweepLater(): void {
    this.context.after(SWEEP_INTERVAL_MS, () => {
      for (const { id, state, pending } of this.#groups.values()) {
        expireOffsets(this, id);
        if (state === 'Empty' && pending.size === 0 && !this.offsets.has(id)) this.delete(id);
      }
      this.#sweepLater();
    });
  }
}
