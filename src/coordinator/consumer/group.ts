import { ErrorCode, KafkaError } from '../../protocol/errors.ts';
import type { ClassicGroup } from '../classic/group.ts';
import type { GroupContext, GroupRecord } from '../group-records.ts';
import { MemberTimers } from './member-timers.ts';
import { Members } from './members.ts';
import { Ownership } from './ownership.ts';
import { fromList, NO_PARTITIONS, type Partitions } from './partitions.ts';
import { RecordsOf } from './records-of.ts';
import type { ConsumerRecord } from './records.ts';
import { SubscribedTopics } from './subscribed-topics.ts';
import type { TopicDirectory } from './topic-directory.ts';

/**
 * - `Empty`: no members, though it may have offsets.
 * - `Assigning`: the group's epoch has moved on, because members or topics changed, and the target has yet to follow.
 * - `Reconciling`: some members have not reached the target.
 * - `Stable`: all have.
 */
export type ConsumerState = 'Empty' | 'Assigning' | 'Reconciling' | 'Stable';

/** The shard, as its consumer groups see it. */
export interface GroupHost {
  readonly context: GroupContext;
  readonly directory: TopicDirectory;
  readonly groups: ReadonlyMap<string, ClassicGroup | ConsumerGroup>;
}

/**
 * A group on the consumer protocol, in which the coordinator computes a target and moves each member towards it.
 * Each record sets one part of the state and relies on no other, so a compacted log replays to the same group.
 */
export class ConsumerGroup {
  readonly id: string;
  readonly host: GroupHost;
  readonly records: RecordsOf;
  epoch = 0;
  /** Of the subscribed topics, as they were when the epoch began. */
  topicsHash = 0;
  targetEpoch = 0;
  targetTimestamp = 0;
  targetPartitionCount = 0;
  readonly members = new Members();
  readonly ownership = new Ownership();
  /** The names that each pattern matched when it was last recorded. */
  readonly matches = new Map<string, readonly string[]>();
  readonly #targets = new Map<string, Partitions>();

  // The rest is not recorded.
  readonly topics: SubscribedTopics;
  readonly sessions: MemberTimers;
  /** For a member to revoke partitions or, on the classic protocol, to join or to sync. */
  readonly deadlines: MemberTimers;
  /** When each member has been told to send its next heartbeat. */
  readonly dueAtMs = new Map<string, number>();
  /** The earliest time for the next target. */
  restUntil = 0;

  constructor(id: string, host: GroupHost) {
    this.id = id;
    this.host = host;
    this.records = new RecordsOf(id);
    this.topics = new SubscribedTopics(this.members, host.directory);
    this.sessions = new MemberTimers(host.context);
    this.deadlines = new MemberTimers(host.context);
  }

  get state(): ConsumerState {
    if (this.members.size === 0) return 'Empty';
    if (this.epoch > this.targetEpoch) return 'Assigning';
    return this.ownership.stableIn(this.targetEpoch) === this.members.size ? 'Stable' : 'Reconciling';
  }

  targetOf(memberId: string): Partitions {
    return this.#targets.get(memberId) ?? NO_PARTITIONS;
  }

  /** Emits the records, all or none. */
  store(...records: GroupRecord[]): void {
    if (this.host.context.emit(records)) return;
    throw new KafkaError(ErrorCode.UNKNOWN_SERVER_ERROR, 'The subscription or its assignment is too large to store.');
  }

  /** The records that delete the group. Its epoch goes last, and the group with it. */
  tombstones(): ConsumerRecord[] {
    const { records } = this;
    return [
      ...[...this.members].flatMap(({ id }) => records.removal(id)),
      ...Array.from(this.matches.keys(), (source) => records.pattern(source, null)),
      records.targetEpoch(null),
      records.epoch(null),
    ];
  }

  replay({ part, key, value }: ConsumerRecord): void {
    switch (part) {
      case 'epoch':
        this.epoch = value?.epoch ?? 0;
        this.topicsHash = value?.metadataHash ?? 0;
        break;
      case 'member':
        this.members.replay(key.memberId, value);
        if (!value) for (const timers of [this.sessions, this.deadlines]) timers.cancel(key.memberId);
        if (!value) this.topics.viewers.set(key.memberId);
        if (!value) this.dueAtMs.delete(key.memberId);
        break;
      case 'targetEpoch':
        this.targetEpoch = value?.assignmentEpoch ?? 0;
        this.targetTimestamp = value?.assignmentTimestamp ?? 0;
        break;
      case 'target':
        for (const { size } of this.targetOf(key.memberId).values()) this.targetPartitionCount -= size;
        if (value) this.#targets.set(key.memberId, fromList(value.topicPartitions));
        else this.#targets.delete(key.memberId);
        for (const { size } of this.targetOf(key.memberId).values()) this.targetPartitionCount += size;
        break;
      case 'progress':
        this.ownership.replay(key.memberId, value);
        break;
      case 'pattern':
        if (value) this.matches.set(key.regularExpression, value.topics);
        else this.matches.delete(key.regularExpression);
    }
  }
}
