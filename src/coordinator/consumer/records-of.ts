import type * as messages from '../../protocol/generated/messages.ts';
import type { Profile, Progress } from './member.ts';
import { toHeldList, toList, type Partitions } from './partitions.ts';
import type { ConsumerRecord } from './records.ts';

/** Makes the records of one consumer group. Null makes a tombstone. */
export class RecordsOf {
  readonly #groupId: string;

  constructor(groupId: string) {
    this.#groupId = groupId;
  }

  epoch(value: messages.ConsumerGroupMetadataValue | null): ConsumerRecord {
    return { type: 'consumer', part: 'epoch', key: { groupId: this.#groupId }, value };
  }

  targetEpoch(value: messages.ConsumerGroupTargetAssignmentMetadataValue | null): ConsumerRecord {
    return { type: 'consumer', part: 'targetEpoch', key: { groupId: this.#groupId }, value };
  }

  pattern(regularExpression: string, value: messages.ConsumerGroupRegularExpressionValue | null): ConsumerRecord {
    return { type: 'consumer', part: 'pattern', key: { groupId: this.#groupId, regularExpression }, value };
  }

  member(memberId: string, value: Profile | null): ConsumerRecord {
    return { type: 'consumer', part: 'member', key: { groupId: this.#groupId, memberId }, value };
  }

  target(memberId: string, target: Partitions | null): ConsumerRecord {
    const value = target && { topicPartitions: toList(target) };
    return { type: 'consumer', part: 'target', key: { groupId: this.#groupId, memberId }, value };
  }

  progress(memberId: string, progress: Progress | null): ConsumerRecord {
    const value = progress && {
      memberEpoch: progress.epoch,
      previousMemberEpoch: progress.previousEpoch,
      state: progress.state,
      assignedPartitions: toHeldList(progress.assigned),
      partitionsPendingRevocation: toHeldList(progress.revoking),
    };
    return { type: 'consumer', part: 'progress', key: { groupId: this.#groupId, memberId }, value };
  }

  /** In the order that Kafka's own replay insists on. */
  removal(memberId: string): ConsumerRecord[] {
    return [this.progress(memberId, null), this.target(memberId, null), this.member(memberId, null)];
  }
}
